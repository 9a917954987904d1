#include "codegen/matmul/plan.hpp"

#include <cmath>
#include <functional>

#include "codegen/core/blueprint.hpp"
#include "codegen/core/limits.hpp"
#include "codegen/matmul/access.hpp"
#include "codegen/matmul/codecs.hpp"
#include "codegen/matmul/ring.hpp"
#include "codegen/matmul/tiling.hpp"
#include "codegen/matmul/wgmma.hpp"

namespace inlay::codegen::matmul {
namespace {

template <typename Read>
PerOperand<std::int64_t> per_operand(const Problem& problem, Read read) {
  return {std::invoke(read, problem.operands[0]), std::invoke(read, problem.operands[1]),
          std::invoke(read, problem.operands[2])};
}

/// At thread and warp scope the callers are fixed, and block_dim only has to hold whole warps.
kernels::Callers choose_callers(const Matmul& request, const Dim3& block) {
  const int threads = checked_block_threads(block);
  require(request.execution != Scope::warp || threads % warp_size == 0,
          "block_dim {} has {} threads; at warp scope that must be a multiple of 32", spell(block),
          threads);
  if (request.execution == Scope::block) return callers_of(Scope::block, block);
  return callers_of(request.execution, {request.execution == Scope::warp ? warp_size : 1});
}

/// With an accumulator, C need not be in shared memory.
int shared_operands(const Problem& problem) {
  return problem.has_accumulator ? 2 : 3;
}

bool fits(const Problem& problem, const Target& target) {
  return !problem.shared ||
         problem.bytes_of_first(shared_operands(problem)) <= target.max_shared_bytes();
}

/// With layouts free of bank conflicts; dense where those do not fit or do not matter.
Problem without_conflicts(Problem problem, Engine engine, bool may_swizzle, const Target& target) {
  for (Storage& each : problem.operands) each.leading = each.length;
  if (!problem.shared || !fits(problem, target)) return problem;
  Problem result = problem;
  for (Storage& each : result.operands) {
    each.swizzle_bytes = may_swizzle ? conflict_free_swizzle(problem, each, engine) : 0;
    if (each.swizzle_bytes == 0) each.leading = conflict_free_leading(each, engine);
  }
  return fits(result, target) ? result : problem;
}

void require_fit(const Problem& problem, const Matmul& request, const Target& target) {
  if (fits(problem, target)) return;
  int bytes = 0;
  for (int i = 0; i < shared_operands(problem); ++i) bytes += problem.operands[i].element_bytes;
  const auto side = static_cast<int>(std::sqrt((target.max_shared_bytes() - 32) / bytes));
  refuse(
      "size {0} with leading_dimension {1} needs {2} B of shared memory; {3} has {4} B, enough for "
      "size {5},{5},{5}. Larger products need operand_memory global, or a pipeline of smaller "
      "tiles",
      spell(request.size), spell(per_operand(problem, &Storage::leading)),
      problem.bytes_of_first(shared_operands(problem)), target.name(), target.max_shared_bytes(),
      side);
}

/// Gives each operand the layout that it asks for, or with `all_as_c` the kind that C asks for.
Problem laid_out(const Problem& given, const Matmul& request, Engine engine, const Target& target,
                 bool all_as_c = false) {
  const Problem padded = without_conflicts(given, engine, false, target);
  const Problem suggested = without_conflicts(given, engine, true, target);
  Problem problem = request.leading_dimension.is_suggested() ? padded : given;
  for (int i = 0; i < 3; ++i) {
    if (given.operands[all_as_c ? 2 : i].is_suggested) problem.operands[i] = suggested.operands[i];
  }
  return problem;
}

/// Fewer warps than suggested_threads gives have larger tiles, or ones that divide the result, and
/// so read less shared memory in all. That is weighed against the warps that stay resident.
Dim3 suggested_block(const Plan& plan, const Target& target) {
  // With 2 resident warps, a product on chip takes twice as long on Hopper. A kernel that streams
  // needs more of them, to hide its loads.
  constexpr double stalling_warps = 3;
  constexpr double idle_scheduler_share = 0.15;  // Of its time, that other blocks do not fill.
  const Problem& problem = plan.problem;
  if (problem.scope != Scope::block) return {problem.scope == Scope::warp ? warp_size : 1};
  const int most = suggested_threads(problem, target);
  if (problem.has_accumulator || !problem.shared || most == warp_size ||
      is_matrix_vector(problem)) {
    return {most};
  }
  const Engine engine = choose_engine(problem, most, target);
  const Problem padded = without_conflicts(problem, engine, false, target);
  const auto blocks = std::clamp<std::int64_t>(
      target.max_shared_bytes() / (padded.bytes_of_first(3) + 1024), 1, max_resident_blocks);
  std::pair<double, int> best{INFINITY, most};
  for (int threads = most; 4 * threads >= most; threads -= warp_size) {
    Config config = plan.config;
    config.callers = callers_of(Scope::block, {threads});
    const auto warps = std::min<std::int64_t>(blocks * threads, max_resident_threads) / warp_size;
    // More than two warps take the four schedulers in whole turns.
    const int taken = threads > 2 * warp_size ? kernels::round_up(threads, 4 * warp_size) : threads;
    const double cost = choose_tiling(config, padded, engine).value_or(INFINITY) *
                        std::lerp(threads, taken, idle_scheduler_share) *
                        (1 + stalling_warps / static_cast<double>(warps));
    best = std::min(best, {cost, threads});
  }
  return {best.second};
}

/// Sets the callers, the layouts and the tiling for the fma or the mma engine.
void plan_for_warps(Plan& plan, const Matmul& request, const Target& target) {
  MatmulTraits& traits = plan.traits;
  Config& config = plan.config;
  traits.suggested_block_dim = suggested_block(plan, target);
  traits.block_dim = request.block_dim.given().value_or(traits.suggested_block_dim);
  config.callers = choose_callers(request, traits.block_dim);
  config.ring.has_feeder = request.loading_warp.value_or(false);
  const Engine engine = choose_engine(plan.problem, config.callers.threads(), target);
  require(!plan.problem.has_whole_rows || engine == Engine::mma,
          "fragment_rows warp and a_memory registers need the tensor cores, which {} lacks for "
          "precision {}, compute {}, size {} and block_dim {}",
          target.name(), spell(request.precision), spell(request.compute), spell(request.size),
          spell(traits.block_dim));
  traits.suggested_leading_dimension =
      per_operand(without_conflicts(plan.problem, engine, false, target), &Storage::leading);
  // C's layout alone decides the tile, so that one accumulator serves any mix of A's and B's.
  const Problem uniform = laid_out(plan.problem, request, engine, target, true);
  plan.problem = laid_out(plan.problem, request, engine, target);
  require_fit(plan.problem, request, target);
  require(choose_tiling(config, uniform, engine) &&
              choose_tiling(config, plan.problem, engine, config.tiling),
          "size {} has too large an accumulator for the registers of {} threads; use a smaller "
          "tile, or more threads",
          spell(request.size), config.callers.threads());
}

void plan_with_accumulator(Plan& plan, const Matmul& request, const Target& target) {
  MatmulTraits& traits = plan.traits;
  Config& config = plan.config;
  const Warpgroups warpgroups = choose_warpgroups(request, plan.problem, target);
  plan.wgmma_obstacle = warpgroups.obstacle;
  if (warpgroups.obstacle.empty()) {
    if (!plan.is_pipeline) plan.problem = laid_out(plan.problem, request, Engine::mma, target);
    plan_for_wgmma(config, plan.problem, warpgroups);
    traits.block_dim = traits.suggested_block_dim = {config.callers.x};
    traits.suggested_leading_dimension = per_operand(plan.problem, &Storage::leading);
  } else {
    plan_for_warps(plan, request, target);
  }
  if (plan.is_pipeline) {
    traits.shared_memory_size = plan_pipeline_ring(config, plan.problem, request, target);
    traits.cluster_size = config.ring.left_sharers * config.ring.right_sharers;
  } else {
    plan_tile_rings(config, plan.problem, request, target);
  }
  if (plan.is_pipeline || has_tile_fields(request)) traits.pipeline_depth = config.ring.stages;
  if (config.ring.has_feeder) {
    traits.block_dim.x += warp_size;
    require(traits.block_dim.x <= max_block_threads,
            "block_dim {} leaves no room for the loading warp; a block has at most {} threads",
            config.callers.x, max_block_threads);
  }
  const Tiling& tiling = config.tiling;
  traits.fragment_size =
      tiling.rows * tiling.columns / (tiling.engine == Engine::fma ? 1 : warp_size);
  traits.accumulator_precision = plan.problem.visible_sum();
}

/// A tile that wgmma may read starts where its swizzle does.
void align_for_wgmma(Problem& problem) {
  for (Storage& each : problem.operands) {
    each.alignment = std::max(each.alignment, 8 * each.swizzle_bytes);
  }
}

}  // namespace

bool has_tile_fields(const Matmul& request) {
  return request.fragment_rows != FragmentRows::any || request.a_memory != FactorMemory::shared ||
         request.compute != Compute::direct || request.scaling != Scaling::none ||
         request.loading_warp ||
         (request.execute_api == MatmulApi::tensors && request.pipeline_depth.given());
}

Plan plan(const Matmul& request, const Target& named) {
  const bool may_specialize =
      named.is_default() && named.capability() == 90 && has_tile_fields(request);
  const Target target = may_specialize ? Target("sm_90a") : named;
  Plan plan{.problem = validate(request),
            .is_pipeline = request.execute_api == MatmulApi::pipeline};
  const Problem& problem = plan.problem;
  require_fit(problem, request, target);
  plan.config = {.extent = problem.extent,
                 .runtime_extent = problem.runtime_extent,
                 .swapped = problem.swapped(),
                 .has_diagonal = problem.has_diagonal,
                 .transposed_result = !problem.swapped() && !problem.result().row_major,
                 .left_in_registers = problem.left().in_registers,
                 .is_scaled = problem.is_scaled,
                 .compute = namesake<kernels::matmul::Compute>(problem.compute)};
  if (request.fill_mode) {
    using kernels::matmul::Part;
    plan.config.part =
        (request.fill_mode == FillMode::lower) != problem.swapped() ? Part::lower : Part::upper;
  }
  MatmulTraits& traits = plan.traits;
  if (problem.has_accumulator) {
    plan_with_accumulator(plan, request, target);
  } else {
    plan_for_warps(plan, request, target);
  }
  if (plan.is_pipeline) {
    // The caller's alignment is that of the factors in global memory. That of C is tested when
    // used.
    const auto alignment = request.alignment.given().value_or(16);
    traits.alignment = {alignment.a, alignment.b, problem.result().element_bytes};
  } else {
    if (problem.has_whole_rows) align_for_wgmma(plan.problem);
    plan.has_room_for_c = !problem.shared || problem.bytes_of_first(3) <= target.max_shared_bytes();
    traits.shared_memory_size =
        problem.shared ? problem.bytes_of_first(plan.has_room_for_c ? 3 : 2) : 0;
    traits.alignment = per_operand(problem, &Storage::alignment);
  }
  traits.size = per_operand(problem, &Storage::elements);
  traits.leading_dimension = per_operand(problem, &Storage::leading);
  plan.algorithm = algorithm_name(plan.config, problem, target);
  return plan;
}

}  // namespace inlay::codegen::matmul
