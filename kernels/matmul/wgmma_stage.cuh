// One stage of a pipeline on wgmma whose sums are kept apart: scaled, split or rounded. It goes
// through the tile in chunks, each summed by the tensor cores and then added in f32.
#pragma once

#include "kernels/matmul/scales.cuh"
#include "kernels/matmul/wgmma_engine.cuh"
#include "kernels/ptx/tma.cuh"

namespace inlay::kernels::matmul {

template <typename Plan>
class WgmmaStage {
 public:
  /// The left factor is narrowed in registers. wgmma reads the right one from shared memory, so the
  /// callers narrow it there together.
  static constexpr bool needs_preparing = Plan::config.compute != Compute::direct;

  /// Rounds the right tile in place. With `split` it stays, since the tensor cores cut it off, and
  /// what they lose goes into a second tile after it.
  ///
  /// Sync: a barrier of all callers after.
  static INLAY_DEVICE void prepare(char* stage) {
    auto* const tile = reinterpret_cast<UInt32*>(stage + right_offset);
    constexpr int threads = Plan::config.callers.threads();
    INLAY_UNROLL
    for (int round = 0; round < ceil_div(right_words / 4, threads); ++round) {
      const int first = 4 * (ptx::thread_x() + round * threads);
      if (right_words / 4 % threads != 0 && first >= right_words) continue;
      auto words = load_vector<4>(tile + first);
      INLAY_UNROLL
      for (UInt32& word : words.at) word = is_split ? rest_of(word) : nearest_tf32(word);
      store_vector(tile + first + (is_split ? right_words : 0), words);
    }
    ptx::fence_async_proxy();
  }

  /// Calls `meanwhile` during the first chunk, and `after_reading` once the stage is free.
  template <typename Meanwhile, typename After>
  static INLAY_DEVICE void accumulate(float* sums, const char* stage, const Scales<Plan>& scales,
                                      unsigned warp, Meanwhile meanwhile, After after_reading) {
    const unsigned left = descriptor_units(ptx::shared_address(stage));
    const unsigned right = left + right_offset / 16;
    INLAY_UNROLL
    for (int band = 0; band < Unit::bands; ++band) {
      Atom high[Unit::steps];
      Atom low[Unit::steps];
      if constexpr (needs_preparing)
        load_band(high, low, stage, band * Unit::band_rows + 16 * warp);
      INLAY_UNROLL
      for (int first = 0; first < Unit::columns; first += chunk) {
        float products[chunk / 2];
        Unit::template pin<chunk / 2>(products);
        ptx::wgmma_fence();
        // The small terms come first, while the sum still has their bits.
        if constexpr (is_split) {
          issue(products, low, right, first, false);
          issue(products, high, right + right_words / 4, first, true);
        }
        if constexpr (needs_preparing) {
          issue(products, high, right, first, is_split);
        } else {
          INLAY_UNROLL
          for (int index = 0; index < Unit::steps; ++index) {
            Unit::template issue_columns<chunk>(
                products, Unit::operand(Unit::own_rows(left, warp / 4), band, index), right, first,
                index, index > 0);
          }
        }
        ptx::wgmma_commit();
        if (band == 0 && first == 0) meanwhile();
        ptx::wgmma_wait<0>();
        Unit::template pin<chunk / 2>(products);
        if (band == Unit::bands - 1 && first == Unit::columns - chunk) after_reading();
        scales.template add<chunk / 2>(sums, products, (band * Unit::columns + first) / 2);
      }
    }
  }

 private:
  using Unit = WgmmaEngine<Plan>;
  using Atom = typename Unit::Atom;
  static constexpr bool is_split = Plan::config.compute == Compute::split;
  static constexpr int chunk = min(Unit::columns & -Unit::columns, 128);
  static constexpr int right_offset = Plan::config.ring.right_offset;
  static constexpr int right_words = Unit::columns * Plan::config.extent.depth;

  /// Raised by half a last place or more, so that cutting it off too leaves little bias.
  static INLAY_DEVICE UInt32 rest_of(UInt32 word) {
    const float rest = ptx::float_from_bits(word) - ptx::float_from_bits(word & 0xffffe000U);
    return ptx::float_bits(rest * (1 + 0x1p-11F));
  }

  static INLAY_DEVICE void load_band(Atom* high, Atom* low, const char* stage, int row) {
    using Left = typename Product<Plan>::Left;
    const Left left =
        view_of<Left>({stage, 0, Plan::config.extent.rows}, Plan::config.extent.depth);
    INLAY_UNROLL
    for (int index = 0; index < Unit::steps; ++index) {
      MmaFragment<Left, 16, 16, true> part;
      part.template load<true, true>(left, row, index * Unit::step, ptx::thread_x() % 32);
      const auto rest = part.template narrow<Plan::config.compute>();
      INLAY_UNROLL
      for (int i = 0; i < 4; ++i) {
        high[index][i] = part.words[0][i % 2][i / 2];
        low[index][i] = rest.words[0][i % 2][i / 2];
        ptx::pin(high[index][i]);
        if constexpr (is_split) ptx::pin(low[index][i]);
      }
    }
  }

  static INLAY_DEVICE void issue(float* products, const Atom* left, unsigned right, int first,
                                 bool adds) {
    INLAY_UNROLL
    for (int index = 0; index < Unit::steps; ++index) {
      Unit::template issue_columns<chunk>(products, left[index], right, first, index,
                                          adds || index > 0);
    }
  }
};

}  // namespace inlay::kernels::matmul
