// Register-tiled products on the ordinary arithmetic units, for every type and any callers.
#pragma once

#include "kernels/core/shuffle.cuh"
#include "kernels/matmul/matrix.cuh"
#include "kernels/ptx/opaque.cuh"

namespace inlay::kernels::matmul {

/// A thread's rows are not neighbours: they come in runs of one vector, and the runs of all tiles
/// interleave, so that neighbouring threads read neighbouring memory. Columns likewise.
template <typename Plan>
struct FmaEngine {
  using Sum = typename Plan::Sum;
  static constexpr int tile_rows = Plan::config.tiling.rows;
  static constexpr int tile_columns = Plan::config.tiling.columns;
  static constexpr int tiles_down = ceil_div(Plan::config.extent.rows, tile_rows);
  static constexpr int tiles_across = ceil_div(Plan::config.extent.columns, tile_columns);
  static constexpr int tiles = Plan::config.tiles();
  static constexpr int slots = tile_rows * tile_columns;
  static constexpr int row_slots = tile_rows;
  static constexpr int column_slots = tile_columns;
  static constexpr int unit_threads = Plan::config.tiling.depth_split;
  static constexpr int row_run = Plan::config.left.run();
  static constexpr int column_run = Plan::config.right.run();
  static constexpr int lane_step = Plan::config.tiling.depth_step;
  static constexpr int fast_step = lane_step * unit_threads;
  static constexpr int guarded_step = unit_threads;
  static constexpr bool may_overhang = Plan::config.runtime_extent ||
                                       Plan::config.extent.rows % tile_rows != 0 ||
                                       Plan::config.extent.columns % tile_columns != 0;
  static_assert(32 % unit_threads == 0, "a unit lies within one warp");
  static_assert(tile_rows % row_run == 0 && tile_columns % column_run == 0, "runs are whole");

  int down;
  int across;
  int lane;

  INLAY_DEVICE FmaEngine(unsigned tile, unsigned unit_lane) : lane(static_cast<int>(unit_lane)) {
    if constexpr (tiles_down % 2 == 0 && tiles_across % 2 == 0) {
      // Four lanes form a square: shared memory serves wide loads in half the cycles when pairs of
      // lanes read the same address.
      const unsigned square = tile / 4;
      across = square % (tiles_across / 2) * 2 + tile % 2;
      down = square / (tiles_across / 2) * 2 + tile / 2 % 2;
    } else {
      across = tile % tiles_across;
      down = tile / tiles_across;
    }
  }

  [[nodiscard]] INLAY_DEVICE Coordinate coordinate(int slot) const {
    return {spread<row_run, tiles_down>(down, slot / tile_columns),
            spread<column_run, tiles_across>(across, slot % tile_columns)};
  }

  static INLAY_DEVICE int slot_at(int row_slot, int column_slot) {
    return row_slot * tile_columns + column_slot;
  }

  /// The inverse of slot_at.
  static INLAY_DEVICE Coordinate grid_place(int slot) {
    return {slot / tile_columns, slot % tile_columns};
  }

  /// Adds the products of fast_step (or guarded_step) depths from `first`.
  template <bool Fast, typename Left, typename Right>
  INLAY_DEVICE void step(Sum* sums, const Left& left, const Right& right, int first) const {
    constexpr int depths = Fast ? lane_step : 1;
    const int k = first + lane * depths;
    if (!Fast && unit_threads > 1 && k >= left.depth) return;
    Sum a[tile_rows][depths];
    Sum b[tile_columns][depths];
    load<Fast, row_run, tiles_down, Plan::config.extent.rows>(a, left, down, k);
    load<Fast, column_run, tiles_across, Plan::config.extent.columns>(b, right, across, k);
    INLAY_UNROLL
    for (int d = 0; d < depths; ++d) {
      if constexpr (Plan::config.has_diagonal) {
        const Sum weight = weight_at<Plan>(left.weights, k + d);
        INLAY_UNROLL
        for (int i = 0; i < tile_rows; ++i) a[i][d] = a[i][d] * weight;
      }
      INLAY_UNROLL
      for (int slot = 0; slot < slots; ++slot) {
        sums[slot] = multiply_add(a[slot / tile_columns][d], b[slot % tile_columns][d], sums[slot]);
      }
    }
  }

  /// Brings the parts of a split depth together. Returns whether this thread stores the tile.
  INLAY_DEVICE bool finish(Sum* sums) const {
    INLAY_UNROLL
    for (int distance = 1; distance < unit_threads; distance *= 2) {
      INLAY_UNROLL
      for (int slot = 0; slot < slots; ++slot) {
        sums[slot] = sums[slot] + shuffle_xor(sums[slot], distance);
      }
    }
    return lane == 0;
  }

 private:
  template <int Run, int Tiles>
  static INLAY_DEVICE int spread(int tile, int index) {
    return tile * Run + (index / Run * (Tiles * Run) + index % Run);
  }

  /// Hides that an integer was narrow. NVVM 13.0 would join such products into dp2a, and can lose a
  /// sign extension when it does.
  template <typename Element>
  static INLAY_DEVICE Sum widen(Element element) {
    if constexpr (Plan::config.compute == Compute::rounded) {
      auto parts = bit_cast<Words<Element>>(element);
      INLAY_UNROLL
      for (UInt32& part : parts.at) part = nearest_tf32(part);
      element = bit_cast<Element>(parts);
    }
    const Sum value = convert<Sum>(element);
    if constexpr (!is_same<RealOf<Sum>, UInt32> || sizeof(Element) == sizeof(Sum)) {
      return value;
    } else if constexpr (is_complex<Sum>) {
      return {ptx::opaque(value.re), ptx::opaque(value.im)};
    } else {
      return ptx::opaque(value);
    }
  }

  template <bool Fast, int Run, int Tiles, int Extent, typename Source, int Outers, int Depths>
  static INLAY_DEVICE void load(Sum (&values)[Outers][Depths], const Source& source, int tile,
                                int k) {
    constexpr int width = Fast ? Source::use.vector : 1;
    constexpr bool along_depth = Source::use.depth_contiguous;
    constexpr bool conjugated = Source::use.conjugated;
    constexpr int outer_step = along_depth ? 1 : width;
    constexpr int depth_step = along_depth ? width : 1;
    static_assert(Source::use.layout.swizzle_bytes == 0, "offsets add up");
    INLAY_UNROLL
    for (int i = 0; i < Outers; i += outer_step) {
      const bool may_pass =
          Plan::config.runtime_extent || spread<Run, Tiles>(Tiles - 1, i) + outer_step > Extent;
      // Constants are added to the pointer, where they become part of the instruction.
      const int skipped = may_pass ? 0 : spread<Run, Tiles>(0, i);
      const auto* const start = source.at(
          source.template inside<outer_step>(spread<Run, Tiles>(tile, may_pass ? i : 0), may_pass),
          k);
      INLAY_UNROLL
      for (int d = 0; d < Depths; d += depth_step) {
        const auto loaded = load_vector<width>(start + source.offset(skipped, d));
        INLAY_UNROLL
        for (int v = 0; v < width; ++v) {
          const Sum value = widen(loaded.at[v]);
          values[along_depth ? i : i + v][along_depth ? d + v : d] =
              conjugated ? conjugate(value) : value;
        }
      }
    }
  }
};

}  // namespace inlay::kernels::matmul
