#include "inlay/compress.hpp"

#include <lz4.h>

#include <algorithm>

#include "src/reference/numbers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/device.hpp"

namespace inlay::test {
namespace {

using reference::Random;

// The input ends where shared memory does, so that the emulator faults on a read beyond it.
constexpr const char* source = R"(
extern "C" __global__ void kernel(const char* input, int size, char* output, int capacity, int* results) {
  extern __shared__ __align__(16) char shared[];
  char* const staged = shared + 8192 + (size + 15) / 16 * 16 - size;
  for (int i = threadIdx.x; i < size; i += blockDim.x) staged[i] = input[i];
  results[threadIdx.x] = lz4(staged, size, output, capacity, shared);
})";

struct Result {
  int status;
  std::string bytes;
};

class Runner {
 public:
  Runner(CompressDirection direction, bool is_block)
      : threads_(is_block ? 80 : 32),
        kernel_(device().build({source,
                                {Compress{.direction = direction,
                                          .max_chunk_size = 90'000,
                                          .execution = is_block ? Scope::block : Scope::warp,
                                          .block_dim = {threads_},
                                          .symbol = "lz4"}}})) {}

  /// Checks that all threads agree, and that nothing around the output changed.
  Result operator()(const std::string& input, int capacity, bool measures = false) const {
    constexpr int guard = 33;
    std::vector<char> padded(input.begin(), input.end());
    padded.push_back(0);
    const DeviceArray from(padded);
    const DeviceArray to(std::vector<char>(capacity + 2 * guard, '#'));
    const DeviceArray<int> statuses(threads_);
    kernel_({{1}, {threads_}, 8192 + (std::ssize(input) + 15) / 16 * 16}, from,
            static_cast<int>(input.size()), measures ? nullptr : to.data() + guard, capacity,
            statuses);
    const auto all = statuses.download();
    CHECK(std::ranges::count(all, all[0]) == threads_);
    const auto bytes = to.download();
    const std::string text(bytes.begin(), bytes.end());
    CHECK(text.substr(0, guard) + text.substr(guard + capacity) == std::string(2 * guard, '#'));
    return {all[0], text.substr(guard, std::max(all[0], 0))};
  }

 private:
  std::int64_t threads_;
  Kernel kernel_;
};

std::string by_liblz4(const std::string& chunk) {
  std::string packed(LZ4_compressBound(static_cast<int>(chunk.size())), 0);
  packed.resize(LZ4_compress_default(chunk.data(), packed.data(), static_cast<int>(chunk.size()),
                                     static_cast<int>(packed.size())));
  return packed;
}

/// Empty if liblz4 refuses it.
std::string back_by_liblz4(const std::string& packed, int capacity) {
  std::string chunk(capacity, 0);
  chunk.resize(std::max(
      LZ4_decompress_safe(packed.data(), chunk.data(), static_cast<int>(packed.size()), capacity),
      0));
  return chunk;
}

/// Words, a column of integers, runs, or noise.
std::string chunk_of(int kind, int size, Random& random) {
  std::vector<std::string> words(300);
  for (auto& word : words)
    word = std::to_string(random.integer(0, 1 << random.integer(4, 30))) + " ";
  std::string chunk;
  for (int value = 0; std::ssize(chunk) < size; value += random.integer(0, 3) / 2) {
    if (kind == 0) chunk += words[random.integer(0, random.integer(0, 299))];
    if (kind == 1) chunk.append(reinterpret_cast<const char*>(&value), sizeof value);
    if (kind >= 2)
      chunk.append(kind == 2 ? random.integer(1, 900) : 1,
                   static_cast<char>(random.integer(0, 255)));
  }
  return chunk.substr(0, size);
}

TEST_CASE("liblz4 reads what Inlay writes, and the reverse") {
  const bool is_block = GENERATE(false, true);
  const Runner pack(CompressDirection::compress, is_block);
  const Runner unpack(CompressDirection::decompress, is_block);
  Random random(1);
  for (const int size : {0, 1, 12, 13, 15, 47, 270, 274, 4099, is_block ? 525 : 90'000}) {
    for (int kind = 0; kind < 4; ++kind) {
      CAPTURE(size, kind);
      const std::string chunk = chunk_of(kind, size, random);
      const std::string theirs = by_liblz4(chunk);
      const auto check = [&] {
        const auto [bytes, ours] = pack(chunk, size + size / 255 + 16);
        CHECK((back_by_liblz4(ours, size) == chunk));
        CHECK((bytes > 0 && bytes <= 1.1 * std::ssize(theirs) + 8));
        CHECK((unpack(theirs, size).bytes == chunk));
      };
      size < 1000 ? in_every_order(check) : check();
      if (size != 4099) continue;
      CHECK(unpack(theirs, size, true).status == size);
      CHECK(unpack(theirs, size - 1).status == -2);
      CHECK(pack(chunk, 10).status == -2);
    }
  }
  CHECK(pack(std::string(90'001, 0), 1000).status == -3);
}

TEST_CASE("a damaged chunk gives a status, and no access outside its buffers") {
  const Runner unpack(CompressDirection::decompress, false);
  Random random(2);
  for (const std::string& each :
       {std::string(), std::string("\x10"), std::string("\x10x\0\0\0", 5),
        std::string("\x10x\2\0\0", 5), std::string("\x1fx\1\0", 4), std::string(3000, '\xff')}) {
    CHECK(unpack(each, 90'000).status < 0);
  }
  for (int trial = 0; trial < 400; ++trial) {
    std::string packed = by_liblz4(chunk_of(trial % 3, 600, random));
    const auto place = [&] { return random.integer(0, static_cast<int>(packed.size()) - 1); };
    for (int i = trial % 4; i > 0; --i)
      packed[place()] = static_cast<char>(random.pick({0, 255, random.integer(0, 255)}));
    if (trial % 4 == 0) packed.resize(place());
    const auto [status, bytes] = unpack(packed, 700);
    const std::string theirs = back_by_liblz4(packed, 700);
    // liblz4 also wants a chunk to end as a writer's does, and lets a distance of 0 pass.
    if (status >= 0 && !theirs.empty()) CHECK((bytes == theirs));
    CHECK(status <= 700);
  }
}

TEST_CASE("by pointers, one thread may store the size just before the call") {
  const Kernel kernel = device().build(
      {R"(
extern "C" __global__ void kernel(const char* input, int size, char* output, unsigned long long* sizes) {
  extern __shared__ __align__(16) unsigned char shared[];
  if (threadIdx.x == 7) sizes[0] = size;
  lz4(input, output, sizes, sizes + 1, shared, nullptr);
})",
       {Compress{
           .max_chunk_size = 4096, .execute_api = CompressApi::by_pointers, .symbol = "lz4"}}});
  Random random(3);
  const std::string chunk = chunk_of(0, 3000, random);
  const DeviceArray input(std::vector(chunk.begin(), chunk.end()));
  in_every_order([&] {
    const DeviceArray<char> output(8192);
    const DeviceArray sizes(std::vector<unsigned long long>(2));
    kernel({{1}, {32}, 8192}, input, 3000, output, sizes);
    CHECK((back_by_liblz4({output.download().data(), sizes.download()[1]}, 3000) == chunk));
  });
}

TEST_CASE("ANS is refused with the reason") {
  check_mentions(
      error_from([] { describe(Compress{.algorithm = CompressAlgorithm::ans}, Target("sm_90")); }),
      {"not public", "lz4"});
}

}  // namespace
}  // namespace inlay::test
