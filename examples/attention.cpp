// Attention forward, softmax(Q K^T / sqrt(d)) V, plain or causal, for sequences of any lengths.
// Two products chain in registers, and the softmax of one warpgroup overlaps the products of the
// others. docs/tiles.md explains the roles.

#include <numeric>

#include "check.hpp"
#include "inlay/inlay.hpp"

namespace {

// Q, K, V and the result are [head][token][d]. Sequence s has the tokens from starts[s] on.
constexpr const char* source = R"(
using BFloat16 = unsigned short;
struct alignas(64) Source { char bytes[score_traits::arguments_size]; };
constexpr int queries = score_traits::c_dim[0], keys = score_traits::c_dim[1], d = mix_traits::c_dim[1];
constexpr int scores = score_traits::fragment_size, sums = mix_traits::fragment_size;
constexpr int rows = score_traits::row_slots, query_bytes = 2 * score_traits::a_size;
constexpr int key_bytes = score_traits::b_ring_size, threads = score_traits::block_dim[0];

// With a small head the softmax takes longest, so at least three warpgroups should be resident.
extern "C" __global__ void __launch_bounds__(threads, d <= 64 ? 1 + 256 / threads : 1)
kernel(const BFloat16* q, const __grid_constant__ Source k, const __grid_constant__ Source v,
       BFloat16* result, const int* starts, int tokens, int causal) {
  extern __shared__ __align__(1024) char shared[];
  const int start = starts[blockIdx.z], length = starts[blockIdx.z + 1] - start, head = blockIdx.y;
  const int first = (gridDim.x - 1 - blockIdx.x) * queries;  // The longest causal rows go first.
  if (first >= length) return;
  const int steps = ((causal ? min(first + queries, length) : length) + keys - 1) / keys;
  const size_t offset = (size_t(head) * tokens + start + first) * d;
  const float scale = 1.44269504f / sqrtf(d);

  auto* const key_ring = score_open_b(shared + query_bytes);
  auto* const value_ring = mix_open_b(shared + query_bytes + key_bytes);
  score_load_b(&k, key_ring, 0, 0, start, head);
  score_copy_a(q + offset, d, length - first, d, shared);
  mix_load_b(&v, value_ring, 0, start, 0, head);
  score_copy_wait();
  auto* const query = score_tile_a(shared);

  float s[scores], o[sums], top[rows], total[rows], factor[rows];
  unsigned storage[score_traits::operand_size];
  for (int i = 0; i < rows; ++i) top[i] = -3e38f, total[i] = 0;
  const auto softmax = [&](int step) {  // Leaves in `factor` what the earlier sums shrink by.
    if ((step + 1) * keys > (causal ? first + 1 : length)) {
#pragma unroll
      for (int i = 0, row, column; i < scores; ++i) {
        score_coordinate(i, &row, &column);
        if (step * keys + column >= (causal ? min(first + row + 1, length) : length)) s[i] = -3e38f;
      }
    }
    float part[rows], wide[scores];
    score_row_max(s, part, nullptr);
    for (int i = 0; i < rows; ++i) {
      part[i] = fmaxf(top[i], part[i] * scale);
      factor[i] = exp2f(top[i] - part[i]);
      top[i] = part[i];
    }
    score_broadcast_rows(top, wide);
#pragma unroll
    for (int i = 0; i < scores; ++i) s[i] = exp2f(s[i] * scale - wide[i]);
    score_row_sum(s, part, nullptr);
    for (int i = 0; i < rows; ++i) total[i] = total[i] * factor[i] + part[i];
  };
  const auto rescale = [&] {
    float wide[sums];
    mix_broadcast_rows(factor, wide);
#pragma unroll
    for (int i = 0; i < sums; ++i) o[i] *= wide[i];
  };

  mix_clear(o);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    const int next = step + 1;  // Its loads start where this warp would wait for a product anyway.
    score_issue(query, score_wait_b(key_ring, step), 0, s);
    if (next < steps) score_load_b(&k, key_ring, next, 0, start + next * keys, head);
    score_wait(0, s);
    score_release_b(key_ring, step);
    softmax(step);
    rescale();
    mix_issue(score_to_operand(s, storage), mix_wait_b(value_ring, step), 1, o);
    if (next < steps) mix_load_b(&v, value_ring, next, start + next * keys, 0, head);
    mix_wait(0, o);
    mix_release_b(value_ring, step);
  }
  for (int i = 0; i < rows; ++i) factor[i] = 1 / total[i];
  rescale();
  mix_store_fragment(o, result + offset, d, length - first, d);
})";

constexpr int d = 64;

/// One query's result, for keys and values that start at these elements.
std::vector<double> attend(const float* q, const float* k, const float* v, int keys) {
  std::vector<double> result(d);
  double total = 0;
  for (int key = 0; key < keys; ++key) {
    const double weight = std::exp(std::inner_product(q, q + d, k + key * d, 0.0) / std::sqrt(d));
    for (int i = 0; i < d; ++i) result[i] += weight * v[key * d + i];
    total += weight;
  }
  for (double& each : result) each /= total;
  return result;
}

bool run(bool small) {
  using namespace inlay;
  using enum Arrangement;
  const std::vector<int> starts = small ? std::vector{0, 5, 205} : std::vector{0, 5, 705, 961};
  const int tokens = starts.back();
  const int heads = small ? 1 : 3;
  const int queries = d;  // For a head size of 64 or 128.
  const int keys = small ? 64 : 128;
  const Matmul score{.size = {queries, keys, d},
                     .precision = Precision::bf16,
                     .arrangement = PerOperand{row_major, col_major, row_major},
                     .execute_api = MatmulApi::tensors,
                     .shared_layout = SharedLayout::suggested,
                     .pipeline_depth = 2,
                     .symbol = "score",
                     .fragment_rows = FragmentRows::warp};
  Matmul mix = score;
  mix.size = {queries, d, keys};
  mix.arrangement = PerOperand{row_major};
  mix.a_memory = FactorMemory::registers;
  mix.symbol = "mix";

  const Target target = Target::current();
  const int count = heads * tokens * d;
  auto q = example::numbers(count, 64);
  for (float& each : q) each *= 8;  // So that a few keys stand out.
  const auto k = example::numbers(count, 64);
  const auto v = example::numbers(count, 64);
  const DeviceArray device_q(example::bfloats(q));
  const DeviceArray device_k(example::bfloats(k));
  const DeviceArray device_v(example::bfloats(v));
  const DeviceArray device_starts(starts);
  const auto source_of = [&](const Matmul& product, MatmulSize size, const void* b) {
    return prepare_pipeline(product, target,
                            {.size = size, .b = b, .batches = heads, .b_batch_stride = tokens * d});
  };
  const Description first = describe(score, target);
  const std::int64_t shared_bytes = 2 * queries * d + first.traits.integer("b_ring_size") +
                                    describe(mix, target).traits.integer("b_ring_size");
  // Without this option, each exp2f tests for a subnormal result.
  const Kernel kernel = compile_kernel(
      source, {score, mix}, {.compile_options = {"-ftz=true"}, .link_options = {"-ftz=1"}});

  double error = 0;
  for (const int causal : {0, 1}) {
    const DeviceArray device_result(std::vector<std::uint16_t>(count, 0xffff));
    kernel({{(tokens + queries - 1) / queries, heads, std::ssize(starts) - 1},
            traits(score, target).block_dim,
            shared_bytes},
           device_q, source_of(score, {tokens, tokens, d}, device_k.data()),
           source_of(mix, {tokens, d, tokens}, device_v.data()), device_result, device_starts,
           tokens, causal);
    const auto result = device_result.download();
    for (int row = 0; row < heads * tokens; ++row) {
      const int token = row % tokens;
      const auto end = std::ranges::upper_bound(starts, token);
      const int base = (row - token + end[-1]) * d;
      const auto expected =
          attend(&q[row * d], &k[base], &v[base], (causal != 0 ? token + 1 : *end) - end[-1]);
      for (int i = 0; i < d; ++i) {
        error =
            example::worse(error, std::bit_cast<float>(result[row * d + i] << 16) - expected[i]);
      }
    }
  }
  std::cout << first.algorithm << ": largest error " << error << "\n";
  return error < 8e-3;  // The weights and the result each round to 8 bits.
}

}  // namespace

int main(int argc, char** argv) {
  return example::main(argc, argv, run);
}
