// Reductions and broadcasts along the rows and the columns of a fragment.
//
// A thread's slots are a grid of some of the tile's rows and some of its columns. It keeps one
// value for each of those rows, or columns, and all threads that share a row get the same value.
#pragma once

#include "kernels/matmul/tensors.cuh"
#include "kernels/ptx/math.cuh"

namespace inlay::kernels::matmul {

enum class Reduction { sum, max, min };

/// C's rows (0) or columns (1).
template <typename Plan, int Axis>
class Lines {
 public:
  using Unit = typename Fragment<Plan>::Unit;
  using Value = typename Plan::Value;
  static constexpr bool are_rows = (Axis == 0) != Plan::config.swapped;  ///< Of the result.
  static constexpr int count = are_rows ? Unit::row_slots : Unit::column_slots;
  static constexpr int length = are_rows ? Unit::column_slots : Unit::row_slots;
  static constexpr int parts = are_rows ? Unit::tiles_across : Unit::tiles_down;

  static INLAY_DEVICE int slot(int line, int position) {
    return are_rows ? Unit::slot_at(line, position) : Unit::slot_at(position, line);
  }

  /// In the tile.
  static INLAY_DEVICE int index(const Unit& unit, int line) {
    const Coordinate at = unit.coordinate(slot(line, 0));
    return are_rows ? at.row : at.column;
  }

  /// Over the elements that this unit has of a line.
  template <Reduction How>
  static INLAY_DEVICE Value within_unit(const Unit& unit, const Value* sums, int line) {
    Value chains[min(length, 4)];  // Few warps run beside a large fragment, so latency shows.
    INLAY_UNROLL
    for (int position = 0; position < length; ++position) {
      const bool is_inside = !Unit::may_overhang || Across::index(unit, position) < Across::extent;
      const Value next = is_inside ? sums[slot(line, position)] : neutral<How>();
      chains[position % 4] = position < 4 ? next : combine<How>(chains[position % 4], next);
    }
    Value value = chains[0];
    INLAY_UNROLL
    for (int i = 1; i < min(length, 4); ++i) value = combine<How>(value, chains[i]);
    if constexpr (Unit::unit_threads == 32) {
      INLAY_UNROLL
      for (int bit = are_rows ? 1 : 4; bit < (are_rows ? 4 : 32); bit *= 2) {
        value = combine<How>(value, shuffle_xor(value, bit));
      }
    }
    return value;
  }

  template <Reduction How>
  static INLAY_DEVICE void between_units(const Unit& unit, Value* values, Value* scratch) {
    const bool writes =
        Fragment<Plan>::is_active() && (are_rows ? unit.lane % 4 : unit.lane / 4) == 0;
    sync_callers<Plan>();
    INLAY_UNROLL
    for (int line = 0; line < count; ++line) {
      if (writes && index(unit, line) < extent) {
        scratch[(are_rows ? unit.across : unit.down) * extent + index(unit, line)] = values[line];
      }
    }
    sync_callers<Plan>();
    if (!Fragment<Plan>::is_active()) return;
    INLAY_UNROLL
    for (int line = 0; line < count; ++line) {
      const Value* const own = scratch + min(index(unit, line), extent - 1);
      values[line] = own[0];
      for (int part = 1; part < parts; ++part) {
        values[line] = combine<How>(values[line], own[part * extent]);
      }
    }
  }

 private:
  using Across = Lines<Plan, 1 - Axis>;
  friend Across;
  static constexpr int extent = are_rows ? Plan::config.extent.rows : Plan::config.extent.columns;
  static constexpr bool is_integer =
      !is_same<RealOf<Value>, float> && !is_same<RealOf<Value>, double>;

  template <Reduction How>
  static INLAY_DEVICE Value neutral() {
    if constexpr (How == Reduction::sum) {
      return {};
    } else if constexpr (is_integer) {
      constexpr Value lowest =
          is_same<Value, typename Plan::Sum> ? 0 : 1ULL << (8 * sizeof(Value) - 1);
      return How == Reduction::max ? lowest : ~lowest;
    } else {
      return ptx::float_from_bits(0x7fffffff);
    }
  }

  template <Reduction How>
  static INLAY_DEVICE Value combine(Value a, Value b) {
    if constexpr (How == Reduction::sum) {  // Integers wrap.
      return convert<Value>(convert<typename Plan::Sum>(a) + convert<typename Plan::Sum>(b));
    } else if constexpr (is_integer) {
      return How == Reduction::max ? max(a, b) : min(a, b);
    } else {
      return How == Reduction::max ? ptx::larger(a, b) : -ptx::larger(-a, -b);
    }
  }
};

/// Callers: whole warps. If a line has several parts, as for copy_wait.
/// Memory:  `scratch` is shared, with a value for each part of each line, unless there is one part.
template <typename Plan, int Axis, Reduction How>
INLAY_DEVICE void reduce(const void* fragment, void* values, [[maybe_unused]] void* scratch) {
  using Own = Lines<Plan, Axis>;
  using Value = typename Own::Value;
  const auto unit = Fragment<Plan>::unit();
  auto* const results = static_cast<Value*>(values);
  INLAY_UNROLL
  for (int line = 0; line < Own::count; ++line) {
    results[line] = Own::template within_unit<How>(unit, static_cast<const Value*>(fragment), line);
  }
  if constexpr (Own::parts > 1) {
    require_block<Plan::config.callers, Surplus::any>();
    Own::template between_units<How>(unit, results, static_cast<Value*>(scratch));
  }
}

template <typename Plan, int Axis>
INLAY_DEVICE void broadcast(const void* values, void* fragment) {
  using Own = Lines<Plan, Axis>;
  using Value = typename Own::Value;
  INLAY_UNROLL
  for (int i = 0; i < Own::count * Own::length; ++i) {
    static_cast<Value*>(fragment)[Own::slot(i / Own::length, i % Own::length)] =
        static_cast<const Value*>(values)[i / Own::length];
  }
}

template <typename Plan, int Axis>
INLAY_DEVICE int line_index(int line) {
  return Lines<Plan, Axis>::index(Fragment<Plan>::unit(), line);
}

}  // namespace inlay::kernels::matmul
