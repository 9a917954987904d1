#include "src/tune/staging.hpp"

#include <numeric>

#include "src/base/format.hpp"

namespace inlay::tuning {
namespace {

constexpr const char* staging_source = R"(
template <int Bytes> struct Word { using Type = unsigned char; };
template <> struct Word<2> { using Type = unsigned short; };
template <> struct Word<4> { using Type = unsigned; };
template <> struct Word<8> { using Type = uint2; };
template <> struct Word<16> { using Type = uint4; };

// Global memory is accessed Width bytes at a time, and shared memory in the pieces that its padding
// allows.
template <bool Loads, int Total, int Width, int Piece, int Item, int ItemPitch, int Line, int Pitch>
__device__ __forceinline__ void move(char* global, char* staged) {
  using Part = typename Word<Piece>::Type;
  struct __align__(Width) Chunk { Part at[Width / Piece]; };
  const unsigned rank = threadIdx.y * block_width + threadIdx.x;
#pragma unroll 8
  for (unsigned first = 0; first < Total; first += threads * Width) {
    const unsigned start = first + rank * Width;
    if (Total % (threads * Width) != 0 && start >= Total) continue;
    Chunk& far = *reinterpret_cast<Chunk*>(global + start);
    Chunk chunk;
    if (Loads) chunk = far;
#pragma unroll
    for (int i = 0; i < Width / Piece; ++i) {
      const unsigned byte = start + (Line % Width == 0 ? 0 : i * Piece);
      const unsigned padding = byte / Line * (Pitch - Line) + byte / Item * (ItemPitch - Item / Line * Pitch);
      Part& near = *reinterpret_cast<Part*>(staged + start + padding + i * Piece);
      if (Loads) near = chunk.at[i]; else chunk.at[i] = near;
    }
    if (!Loads) far = chunk;
  }
}
)";

std::string move_call(bool loads, const std::string& global, Staged operand, std::int64_t items) {
  const std::int64_t item = operand.lines * operand.line;
  if (item == 0) return "";
  if (operand.pitch == operand.line) operand.line = operand.pitch = item;
  if (items == 1) operand.item_pitch = item / operand.line * operand.pitch;
  const std::int64_t width = std::gcd(item * items, 16);
  const bool is_dense = operand.pitch == operand.line && operand.item_pitch == item;
  const std::int64_t piece =
      is_dense ? width
               : std::gcd(std::gcd(width, operand.line), std::gcd(operand.pitch, operand.item_pitch));
  return formatted("  move<{}, {}, {}, {}, {}, {}, {}, {}>({}, shared + {});\n", loads, item * items,
                   width, piece, item, operand.item_pitch, operand.line, operand.pitch, global,
                   operand.offset);
}

std::string own_part(const std::string& array, const Staged& operand, std::int64_t items) {
  return formatted("{} + size_t{{blockIdx.x}} * {}", array, operand.lines * operand.line * items);
}

}  // namespace

std::string kernel_head(const Dim3& block, const std::string& parameters) {
  return formatted(R"(constexpr int block_width = {0}, threads = {0} * {1};{2}
extern "C" __global__ void __launch_bounds__(threads) kernel({3}, int calls) {{
  extern __shared__ __align__(16) char shared[];
#ifdef __CUDA_ARCH__
  __builtin_assume(threadIdx.x < block_width && threadIdx.y < {1} && threadIdx.z == 0);
#endif
)",
                   block.x, block.y, staging_source, parameters);
}

std::string load_statement(const std::string& array, const Staged& operand, std::int64_t items) {
  return move_call(true, own_part(array, operand, items), operand, items);
}

std::string store_statement(const std::string& array, const Staged& operand, std::int64_t items) {
  return move_call(false, own_part(array, operand, items), operand, items);
}

std::string copy_statement(std::int64_t from, std::int64_t to, std::int64_t bytes) {
  return move_call(true, formatted("shared + {}", from), {.line = bytes, .offset = to}, 1);
}

}  // namespace inlay::tuning
