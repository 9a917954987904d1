#include "codegen/fft/convolution.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "codegen/core/limits.hpp"
#include "codegen/fft/candidates.hpp"
#include "codegen/fft/codecs.hpp"
#include "codegen/fft/plan.hpp"
#include "codegen/fft/scratch_layout.hpp"

namespace inlay::codegen::fft {
namespace {

constexpr int largest_size = 1 << 18;  // Twice the longest transform.
constexpr int least_cluster_points = 128;

/// A transform that can hold the convolution. With pairs, its size counts reals.
struct Way {
  Embedding embedding;
  int size;
};

std::vector<Way> ways(const Filter& filter, Scope scope) {
  // A mirror would cost a cluster more exchanges than half of the points save.
  const bool has_pairs =
      filter.is_circular && filter.is_real && filter.size % 2 == 0 && scope != Scope::cluster;
  require(has_pairs || !filter.folded,
          "real_mode folded needs a real, circular convolution of an even size, and no cluster");
  std::vector<Way> list;
  if (filter.is_circular &&
      (filter.folded || largest_prime_factor(filter.size) <= max_smooth_prime)) {
    list.push_back({has_pairs ? Embedding::pairs : Embedding::plain, filter.size});
  }
  if (filter.folded) return list;
  const int lags =
      std::max(filter.size, filter.given + (filter.is_circular ? filter.size : filter.taps) - 1);
  const int least = std::max(filter.is_real ? ceil_div(lags, 2) : lags,
                             scope == Scope::cluster ? least_cluster_points : 2);
  for (const int points : padded_lengths(least)) {
    list.push_back({filter.is_real ? Embedding::twisted : Embedding::plain, points});
  }
  return list;
}

struct Trial {
  Way way;
  Problem problem;
  Plan planned;

  [[nodiscard]] double time() const { return planned.time * problem.form.points(way.size); }
};

Trial attempt(const Convolution& request, const Target& target, const Way& way) {
  const bool is_paired = way.embedding == Embedding::pairs;
  const Fft fft{.size = way.size,
                .precision = wide_precision(request.precision),
                .fft_type = is_paired ? FftType::r2c : FftType::c2c,
                .complex_layout = is_paired ? ComplexLayout::packed : ComplexLayout::natural,
                .real_mode = request.real_mode,
                .execution = request.execution,
                .ffts_per_block = request.ffts_per_block,
                .block_dim = request.block_dim,
                .cluster_size = request.cluster_size,
                .plan_for = request.plan_for};
  Problem problem = checked_problem(fft, target);
  problem.is_convolution = true;
  const Plan planned = plan(fft, problem, target);
  // One thread must hold both reals of a point.
  require(way.size >= request.size || way.size % planned.traits.stride == 0,
          "block_dim is {}; x must divide {}", spell(request.block_dim), way.size);
  return {way, problem, planned};
}

Trial best_trial(const Convolution& request, const Target& target, const std::vector<Way>& list) {
  std::optional<Trial> best;
  std::string objection;
  for (const Way& way : list) {
    try {
      Trial trial = attempt(request, target, way);
      if (!best || trial.time() < best->time()) best = std::move(trial);
    } catch (const Error& error) {
      if (objection.empty())
        objection = formatted("a transform of {}. For a transform, {}", way.size, error.what());
    }
  }
  if (!best) refuse("size {} needs {}", request.size, objection);
  return *best;
}

/// The inverse starts with the pass that the forward transform ends with. Returns its axis.
int add_inverse(Config& config, const Problem& problem) {
  const int index = config.axes[0].blocks > 1 ? 1 : 0;
  const Axis& forward = config.axes[index];
  if (forward.fits_registers(forward.pass_count - 1)) return index;
  Axis& inverse = config.axes[index + 1] = forward;
  for (int i = 0, span = 1; i < inverse.pass_count; span *= inverse.passes[i++].radix) {
    inverse.passes[i] = {.radix = forward.passes[forward.pass_count - 1 - i].radix, .span = span};
  }
  lay_out_scratch(problem.alone(inverse.size), inverse, config.rows,
                  problem.shared_limit_bytes / config.rows / problem.value_bytes);
  config.axes[0].scratch_stride = std::max(config.axes[0].scratch_stride, inverse.scratch_stride);
  return index + 1;
}

}  // namespace

ConvolutionPlan plan_convolution(const Convolution& request, const Target& target) {
  using enum ConvolutionType;
  wide_precision(request.precision);  // Refuses it here, and not as the fault of each way.
  const ConvolutionType type = request.convolution_type;
  const int size = checked_range("size", request.size, 2, largest_size);
  require(!request.input_size || type == causal, "input_size needs convolution_type causal");
  Filter filter{.size = size,
                .given = checked_range("input_size", request.input_size.value_or(size), 1, size),
                .taps = checked_range("filter_size", request.filter_size.value_or(size), 1, size),
                .is_real = request.data_type == DataType::real,
                .folded = request.real_mode == RealMode::folded,
                .is_circular = type == circular || type == circular_correlation,
                .is_reversed = type == correlation || type == circular_correlation};
  const auto [way, problem, planned] = best_trial(request, target, ways(filter, request.execution));
  Config config = planned.config;
  filter.embedding = way.embedding;
  if (filter.keeps_last_pass(config.axes[0])) filter.inverse_axis = add_inverse(config, problem);
  const std::int64_t length = filter.folded ? size / 2 : size;
  return {config,
          filter,
          {.block_dim = planned.traits.block_dim,
           .cluster_size = planned.traits.cluster_size,
           .shared_memory_size =
               std::int64_t{config.axes[0].scratch_stride} * problem.value_bytes * config.rows,
           .length = length,
           .storage_size = ceil_div(length, planned.traits.stride),
           .stride = planned.traits.stride,
           .spectrum_size = way.size}};
}

}  // namespace inlay::codegen::fft
