// The functions of inlay.signal. A row of a block, or a cluster, has one signal.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/format.hpp"
#include "codegen/standard/kernels.hpp"
#include "codegen/standard/recipe.hpp"
#include "inlay/convolution.hpp"
#include "kernels/core/integer.hpp"

namespace inlay::standard {
namespace {

constexpr double cluster_cost = 1.4;  // Over a block's, for each point: its instructions.
constexpr double spilling_cost = 2;
constexpr std::int64_t unspilled_bytes = 128 << 10;

/// With `is_brief`, ptxas does not spill for the sake of more resident blocks.
std::string opening(const Task& task, const Pass& pass, bool is_brief = false) {
  return task.preamble() + formatted(R"(
extern "C" __global__ void {3}__launch_bounds__({0}{4}) kernel(const __grid_constant__ ArrayArguments given) {{
  extern __shared__ __align__(16) char chip[];
  const long long problem = blockIdx.x / {1} * {2}LL + threadIdx.y;
  const int rank = blockIdx.x % {1} * blockDim.x + threadIdx.x;
  const char* const start = start_of(given, 0, problem);
  const long long step = given.inputs[0].row_stride;
  const auto input = [&](int i) {{ return *(const Value*)(start + i * step); }};
)",
                                     pass.block.count(), pass.cluster, pass.problems,
                                     cluster_attribute(pass.cluster), is_brief ? ", 1" : "");
}

/// Elements of the signal, and of the work's result.
struct Window {
  std::int64_t given;
  std::int64_t first;
  std::int64_t kept;
  double first_input_factor = 1;
  double first_output_factor = 1;
  double factor = 1;
};

std::string through(const Window& window, std::int64_t slots, std::int64_t stride,
                    const std::string& call) {
  return formatted(R"(  __align__(16) Value data[{0} + 1];
#pragma unroll
  for (int i = 0, at = rank; i < {0}; ++i, at += {1}) data[i] = at < {2} ? input(at) : 0;
  if ({5} != 1 && rank == 0) data[0] = data[0] * Real({5});
  {8};
  if ({6} != 1 && rank == 0) data[0] = data[0] * Real({6});
  if (problem >= given.count) return;
  if (rank == 0) given.info[problem] = 0;
  Value* const result = (Value*)in_global(given.results[0]) + problem * {4};
#pragma unroll
  for (int i = 0, at = rank - {3}; i < {0}; ++i, at += {1}) {{
    if (at >= 0 && at < {4}) result[at] = {7} != 1 ? data[i] * Real({7}) : data[i];
  }}
}}
)",
                   slots, stride, window.given, window.first, window.kept,
                   window.first_input_factor, window.first_output_factor, window.factor, call);
}

/// The part of the full convolution that the mode keeps.
Window window_of(const Task& task, std::int64_t n, std::int64_t k) {
  task.allow({"full", "same", "valid", "causal", "circular"});
  require(task.options.size() <= 1, "it takes one mode");
  if (task.has("same")) return {n, (k - 1) / 2, n};
  if (task.has("valid")) return {n, std::min(n, k) - 1, std::abs(n - k) + 1};
  return {n, 0, task.has("causal") || task.has("circular") ? n : n + k - 1};
}

/// The cheapest that gives the window: causal up to its end, or circular with no wrap into it.
Convolution convolution_for(const Task& task, const Window& window, std::int64_t k) {
  const std::int64_t end = std::max<std::int64_t>(window.first + window.kept, 2);
  std::vector<Convolution> ways{{.size = end,
                                 .filter_size = std::min(k, end),
                                 .input_size = std::min(window.given, end),
                                 .convolution_type = ConvolutionType::causal}};
  if (task.has("circular")) {
    require(k <= window.given,
            "the filter has {} taps; in mode circular, the limit is the signal's {}", k,
            window.given);
    if (window.given > 1) ways[0] = {.size = end, .filter_size = k};
  } else {
    const std::uint64_t least =
        std::max({end, k, window.given, window.given + k - 1 - window.first});
    for (const std::uint64_t odd : {1, 3, 5}) {
      ways.push_back(
          {.size = static_cast<std::int64_t>(odd * std::bit_ceil(kernels::ceil_div(least, odd))),
           .filter_size = k});
    }
  }
  std::optional<Convolution> best;
  double lowest = INFINITY;
  std::string objection;
  for (const Scope scope : {Scope::block, Scope::cluster}) {
    for (Convolution way : ways) {
      way.precision = task.inputs[0].precision;
      way.data_type = task.inputs[0].data_type;
      way.execution = scope;
      way.symbol = "convolve";
      try {
        const Description planned = describe(way, task.target);
        const bool is_paired = planned.algorithm.starts_with("half.");
        const std::int64_t points = planned.traits.integer("spectrum_size") / (is_paired ? 2 : 1);
        const bool spills = points * 2 * size_of(way.precision) > unspilled_bytes;
        const double cost = static_cast<double>(points) * (scope == Scope::cluster ? cluster_cost
                                                           : spills                ? spilling_cost
                                                                                   : 1);
        if (cost < lowest) best = way;
        lowest = std::min(cost, lowest);
      } catch (const Error& error) {
        if (way.size == ways[0].size) objection = error.what();
      }
    }
  }
  if (!best) refuse("{}", objection);
  return *best;
}

Recipe fftconv(const Task& task) {
  const std::int64_t k = task.inputs[1].shape[0];
  Window window = window_of(task, task.inputs[0].shape[0], k);
  const Convolution convolution = convolution_for(task, window, k);
  const ConvolutionTraits shape = traits(convolution, task.target);
  const Pass pass{.functions = {convolution},
                  .block = shape.block_dim,
                  .shared_bytes = shape.shared_memory_size,
                  .problems = shape.block_dim.y,
                  .cluster = shape.cluster_size};
  // After each spectrum comes a dense copy of its taps. The blocks of a cluster, and the rows
  // beyond the last filter, store the same values again.
  const std::int64_t taps = convolution.filter_size.value_or(k);
  const std::int64_t value_bytes = size_of(convolution.precision, DataType::complex);
  Recipe recipe{.main = pass,
                .results = {task.form({window.kept})},
                .preparation = pass,
                .prepared_bytes = (shape.spectrum_size + taps) * value_bytes};
  recipe.main.source =
      opening(task, pass) + through(window, shape.storage_size, shape.stride,
                                    "convolve(data, start_of(given, 1, problem), chip)");
  recipe.preparation->source =
      opening(task, pass, true) +
      formatted(
          R"(  char* const spectrum = in_global(given.workspace) + min(problem, given.count - 1) * {0};
  Value* const taps = (Value*)(spectrum + {1});
  for (int first = threadIdx.x; first < {2}; first += 16 * blockDim.x) {{
    Value values[16];
#pragma unroll
    for (int i = 0; i < 16; ++i) values[i] = input(min(first + i * int(blockDim.x), {2} - 1));
#pragma unroll
    for (int i = 0, at = first; i < 16; ++i, at += blockDim.x) if (at < {2}) taps[at] = values[i];
  }}
  __syncthreads();
  convolve_prepare(taps, spectrum, chip);
}}
)",
          recipe.prepared_bytes, shape.spectrum_size * value_bytes, taps);
  return recipe;
}

Recipe cosine(const Task& task) {
  task.allow({"ortho", "by_size"});
  require(task.inputs[0].data_type == DataType::real, "x is complex; it must be real");
  const std::int64_t n = task.inputs[0].shape[0];
  const bool is_second = task.name == "dct2";
  Window window{n, 0, n};
  if (task.has("by_size")) window.factor = 0.5 / static_cast<double>(n);
  if (task.has("ortho")) {
    window.factor = std::sqrt(0.5 / static_cast<double>(n));
    (is_second ? window.first_output_factor : window.first_input_factor) =
        std::sqrt(is_second ? 0.5 : 2);
  }
  Pass pass{.block = {1, 128}, .problems = 128};
  std::string body = through(window, 1, 1, is_second ? "data[0] *= 2" : "");
  if (n > 1) {
    const Fft fft{.size = n,
                  .precision = task.inputs[0].precision,
                  .fft_type = is_second ? FftType::dct2 : FftType::dct3,
                  .symbol = "transform"};
    const FftTraits shape = traits(fft, task.target);
    pass = {.functions = {fft},
            .block = shape.block_dim,
            .shared_bytes = shape.shared_memory_size,
            .problems = shape.block_dim.y};
    body = through(window, shape.elements_per_thread, shape.stride, "transform(data, chip)");
  }
  pass.source = opening(task, pass) + body;
  return {pass, {task.inputs[0]}};
}

}  // namespace

std::vector<ArrayFunction> signal_functions() {
  return {{"fftconv", {1, 1}, fftconv}, {"dct2", {1}, cosine}, {"dct3", {1}, cosine}};
}

}  // namespace inlay::standard
