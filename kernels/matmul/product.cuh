// result = alpha left right + beta result, a tile at a time, on either engine.
#pragma once

#include "kernels/core/callers.cuh"
#include "kernels/matmul/fma_engine.cuh"
#include "kernels/matmul/mma_engine.cuh"

namespace inlay::kernels::matmul {

template <typename Plan>
struct Product {
  using Unit =
      Conditional<Plan::config.tiling.engine == Engine::fma, FmaEngine<Plan>, MmaEngine<Plan>>;
  using Sum = typename Plan::Sum;
  using Output = typename Plan::Result;
  using Left = Conditional<Plan::config.left_in_registers, RegisterFactor<typename Plan::Left>,
                           Factor<typename Plan::Left, Plan::config.left>>;
  using Right = Factor<typename Plan::Right, Plan::config.right>;
  using Result = Matrix<Output, Plan::config.result.layout>;
  static constexpr int threads = Plan::config.callers.threads();
  static constexpr int units = threads / Unit::unit_threads;
  static_assert(units > 0 && threads % Unit::unit_threads == 0, "callers come in whole units");

  /// Adds the unit's tile of left right to `sums`. A plan for wgmma uses mma here.
  static INLAY_DEVICE void accumulate(const Unit& unit, Sum* sums, const Left& left,
                                      const Right& right) {
    constexpr int unroll = Plan::config.tiling.unroll;
    constexpr int most = Plan::config.extent.depth / Unit::fast_step * Unit::fast_step;
    int done = 0;
    if (left.allows_fast_path() && right.allows_fast_path()) {
      done = left.depth / Unit::fast_step * Unit::fast_step;
      INLAY_UNROLL_BY(unroll)
      for (int k = 0; k < most; k += Unit::fast_step) {
        if (k < done) unit.template step<true>(sums, left, right, k);
      }
    }
    if constexpr (Plan::config.left.checked || Plan::config.right.checked ||
                  Plan::config.runtime_extent || Plan::config.extent.depth % Unit::fast_step != 0) {
      INLAY_NO_UNROLL
      for (int k = done; k < left.depth; k += Unit::guarded_step) {
        unit.template step<false>(sums, left, right, k);
      }
    }
  }

  /// Callers: all of config.callers; surplus threads may call too.
  /// Memory:  as the plan's layouts say. The result overlaps neither factor. With alpha 0 the
  ///          factors are not read, and with beta 0 the result is not.
  /// Sync:    the caller's, before and after.
  static INLAY_DEVICE void run(Sum alpha, const Left& left, const Right& right, Sum beta,
                               const Result& result) {
    const unsigned rank = rank_in<Plan::config.callers>();
    require_block<Plan::config.callers, Surplus::any>();
    if (rank >= threads) return;
    if (left.depth == 0) alpha = {};
    constexpr int rounds = ceil_div(Unit::tiles, units);
    // A single thread's small operands can be in registers only if every index is a constant.
    constexpr int unroll =
        threads == 1 && Plan::config.tiling.unroll * Unit::fast_step >= Plan::config.extent.depth &&
                rounds <= 16
            ? rounds
            : 1;
    INLAY_UNROLL_BY(unroll)
    for (int round = 0; round < rounds; ++round) {
      const unsigned tile = rank / Unit::unit_threads + round * units;
      const bool has_tile = Unit::tiles % units == 0 || tile < Unit::tiles;
      // Units that share a warp shuffle together, so one without a tile repeats another's.
      constexpr bool shares_warp = Unit::unit_threads > 1 && Unit::unit_threads < 32;
      if (!shares_warp && !has_tile) continue;
      const Unit unit(has_tile ? tile : 0, rank % Unit::unit_threads);
      Sum sums[Unit::slots] = {};
      if (!is_zero(alpha)) accumulate(unit, sums, left, right);
      if (unit.finish(sums) && has_tile) {
        store(unit, sums, alpha, beta, result, {left.outers, right.outers});
      }
    }
  }

 private:
  /// All slots share one address, and only those that some tile has past the edge are tested.
  /// Otherwise each would take a register, and its load would wait for the store before it.
  static INLAY_DEVICE void store(const Unit& unit, const Sum* sums, Sum alpha, Sum beta,
                                 const Result& result, Coordinate end) {
    constexpr int width = Plan::config.result.vector;
    static_assert(Plan::config.result.layout.swizzle_bytes == 0, "offsets add up");
    const bool reads_result = !is_zero(beta);
    const Coordinate origin = unit.coordinate(0);
    const Result own{element_at<Plan>(result, origin), result.runtime_leading};
    const Unit first(0, 0);
    const Coordinate last = Unit(Unit::tiles - 1, Unit::unit_threads - 1).coordinate(0);
    const auto is_past = [](int start, int last_start, int room) {
      return (Plan::config.runtime_extent || last_start >= room) && start >= room;
    };
    INLAY_UNROLL
    for (int slot = 0; slot < Unit::slots; slot += width) {
      const Coordinate step = first.coordinate(slot);
      if (Unit::may_overhang && (is_past(origin.row, last.row, end.row - step.row) ||
                                 is_past(origin.column, last.column, end.column - step.column))) {
        continue;
      }
      if constexpr (Plan::config.part != Part::whole) {
        static_assert(width == 1, "a vector could cross the diagonal");
        // What is never stored is not computed either.
        constexpr Config config = Plan::config;
        const Coordinate at = unit.coordinate(slot);
        if (!config.needs_slot(slot) || !config.reaches(at.row, at.column)) continue;
      }
      Output* const target = element_at<Plan>(own, step);
      Vector<Output, width> values;
      if (reads_result) values = load_vector<width>(target);
      INLAY_UNROLL
      for (int v = 0; v < width; ++v) {
        Sum value = alpha * sums[slot + v];
        if (reads_result) value = multiply_add(beta, convert<Sum>(values.at[v]), value);
        values.at[v] = convert<Output>(value);
      }
      store_vector(target, values);
    }
  }
};

}  // namespace inlay::kernels::matmul
