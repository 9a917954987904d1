// Products on the tensor cores, by mma.sync. A unit is one whole warp.
#pragma once

#include "kernels/matmul/matrix.cuh"
#include "kernels/matmul/mma_atom.cuh"

namespace inlay::kernels::matmul {

/// A left factor that is in registers already: for each step and band of 16 rows, the four that an
/// instruction takes.
template <typename T>
struct RegisterFactor {
  using Element = T;
  using Atom = MmaWord<T>[4];

  const Atom* atoms;
  int depth;

  [[nodiscard]] INLAY_DEVICE bool allows_fast_path() const { return true; }
};

/// One step's part of a factor, in registers: for each band of 8 outer indices, both halves of the
/// step's depth. A complex factor has a real and an imaginary plane. With WholeWords, even a ragged
/// last step consists of aligned registers. Pairs of bands start Distance apart. In every tile, the
/// first Inside outer indices lie within the factor.
template <typename Source, int Outers, int Inside, bool WholeWords, int Distance = 16>
struct MmaFragment {
  using Element = typename Source::Element;
  using Real = RealOf<Element>;
  using Word = MmaWord<Real>;
  static constexpr int packed = sizeof(Word) / sizeof(Real);
  static constexpr int half_step = 4 * packed;
  static constexpr int bands = Outers / 8;

  static constexpr int planes = is_complex<Element> ? 2 : 1;

  Word words[planes][round_up(bands, 2)][2];

  /// BandsFirst orders a load's registers as the instruction wants its left operand.
  template <bool Fast, bool BandsFirst>
  INLAY_DEVICE void load(const Source& source, int first_outer, int k, int lane) {
    if constexpr (is_same<Source, RegisterFactor<Element>>) {
      INLAY_UNROLL
      for (int i = 0; i < 2 * bands; ++i) {
        words[0][i / 4 * 2 + i % 2][i / 2 % 2] =
            source.atoms[k / (2 * half_step) * (bands / 2) + i / 4][i % 4];
      }
    } else if constexpr (Fast && Source::use.vector == 4 * packed) {
      load_matrices<BandsFirst>(source, first_outer, k, lane);
    } else {
      INLAY_UNROLL
      for (int band = 0; band < bands; ++band) {
        const int outer = source.inside(first_outer + lane / 4 + start_of(band), may_pass(band));
        INLAY_UNROLL
        for (int half = 0; half < 2; ++half) {
          gather<Fast>(band, half, source, outer, k + lane % 4 * packed + half * half_step);
        }
      }
    }
  }

  /// Rounds each f32 to the nearest tf32. With `split`, returns what that leaves over, of which the
  /// tensor cores drop at most the last bit.
  template <Compute How>
  INLAY_DEVICE MmaFragment narrow() {
    MmaFragment rest{};
    INLAY_UNROLL
    for (int i = 0; i < planes * bands * 2; ++i) {
      Word& word = words[i / (2 * bands)][i / 2 % bands][i % 2];
      const float whole = ptx::float_from_bits(word);
      // The carry may turn a NaN into zero, but then the rest is a NaN.
      word = How == Compute::split ? (word + 0x1000) & 0xffffe000U : nearest_tf32(word);
      rest.words[i / (2 * bands)][i / 2 % bands][i % 2] =
          ptx::float_bits(whole - ptx::float_from_bits(word));
    }
    return rest;
  }

 private:
  static INLAY_DEVICE int start_of(int band) { return band / 2 * Distance + band % 2 * 8; }
  static INLAY_DEVICE bool may_pass(int band) { return start_of(band) + 8 > Inside; }

  template <bool BandsFirst>
  INLAY_DEVICE void load_matrices(const Source& source, int first_outer, int k, int lane) {
    constexpr bool transposed = !Source::use.depth_contiguous;
    const int my_band = BandsFirst ? lane / 8 % 2 : lane / 16;
    const int my_half = BandsFirst ? lane / 16 : lane / 8 % 2;
    INLAY_UNROLL
    for (int band = 0; band < bands; band += 2) {
      const int outer = first_outer + (transposed ? 0 : lane % 8) +
                        (band + 1 < bands ? 8 * my_band : 0) + start_of(band);
      const int depth = k + (transposed ? lane % 8 : 0) + my_half * half_step;
      UInt32 loaded[4];
      ptx::load_matrices<transposed>(loaded,
                                     source.at(source.template inside<(transposed ? 8 : 1)>(
                                                   outer, may_pass(min(band + 1, bands - 1))),
                                               depth));
      INLAY_UNROLL
      for (int i = 0; i < 4; ++i) {
        words[0][band + (BandsFirst ? i % 2 : i / 2)][BandsFirst ? i / 2 : i % 2] = loaded[i];
      }
    }
  }

  /// Fills one register of each plane. Off the fast path, depths past the edge read as zero.
  template <bool Fast>
  INLAY_DEVICE void gather(int band, int half, const Source& source, int outer, int k) {
    if constexpr (Fast && Source::use.vector > 1) {
      words[0][band][half] = *reinterpret_cast<const Word*>(source.at(outer, k));
    } else if constexpr (WholeWords) {
      words[0][band][half] =
          k < source.depth ? *reinterpret_cast<const Word*>(source.at(outer, k)) : 0;
    } else {
      Vector<Real, packed> re;
      Vector<Real, packed> im;
      INLAY_UNROLL
      for (int i = 0; i < packed; ++i) {
        Element value{};
        if (Fast || k + i < source.depth) value = *source.at(outer, k + i);
        if constexpr (is_complex<Element>) {
          re.at[i] = value.re;
          im.at[i] = value.im;
        } else {
          re.at[i] = value;
        }
      }
      words[0][band][half] = bit_cast<Word>(re);
      if constexpr (is_complex<Element>) {
        constexpr bool conjugated = Source::use.conjugated;
        words[1][band][half] = conjugated ? negated<Real>(bit_cast<Word>(im)) : bit_cast<Word>(im);
      }
    }
  }
};

template <typename Plan>
struct MmaEngine {
  using Sum = typename Plan::Sum;
  static constexpr int tile_rows = Plan::config.tiling.rows;
  static constexpr int tile_columns = Plan::config.tiling.columns;
  static constexpr int tiles_across = ceil_div(Plan::config.extent.columns, tile_columns);
  static constexpr int tiles_down = ceil_div(Plan::config.extent.rows, tile_rows);
  static constexpr int tiles = Plan::config.tiles();
  static constexpr int atoms_across = tile_columns / 8;
  static constexpr int slots = tile_rows * tile_columns / 32;
  static constexpr int unit_threads = 32;
  static constexpr int column_run = 2;
  static constexpr int row_slots = tile_rows / 8;
  static constexpr int column_slots = tile_columns / 4;
  static constexpr bool is_interleaved = Plan::config.tiling.is_interleaved;
  static constexpr int band_distance = is_interleaved ? 16 * tiles : 16;
  static constexpr int tile_distance = is_interleaved ? 16 : tile_rows;
  static constexpr int rows_inside =
      Plan::config.runtime_extent ? 0 : Plan::config.extent.rows - (tiles_down - 1) * tile_distance;
  static constexpr int columns_inside =
      Plan::config.runtime_extent ? 0
                                  : Plan::config.extent.columns - (tiles_across - 1) * tile_columns;
  static constexpr int fast_step = Plan::config.tiling.depth_step;
  static constexpr int guarded_step = fast_step;
  static constexpr bool may_overhang = Plan::config.runtime_extent ||
                                       Plan::config.extent.rows % tile_rows != 0 ||
                                       Plan::config.extent.columns % tile_columns != 0;
  static_assert(tile_rows % 16 == 0 && tile_columns % 8 == 0, "a tile is whole atoms");

  int down;
  int across;
  int first_row;
  int first_column;
  int lane;

  INLAY_DEVICE MmaEngine(unsigned tile, unsigned unit_lane)
      : down(tile / tiles_across),
        across(tile % tiles_across),
        first_row(down * tile_distance),
        first_column(across * tile_columns),
        lane(static_cast<int>(unit_lane)) {
    if constexpr (Plan::config.part != Part::whole) {
      constexpr Config config = Plan::config;
      for (down = 0; tile >= config.tiles_in_row(down); ++down) tile -= config.tiles_in_row(down);
      across = config.first_tile(down) + tile;
      first_row = down * tile_rows;
      first_column = across * tile_columns;
    }
  }

  [[nodiscard]] INLAY_DEVICE Coordinate coordinate(int slot) const {
    const int atom = slot / 4;
    return {first_row + lane / 4 + (atom / atoms_across * band_distance + slot / 2 % 2 * 8),
            first_column + lane % 4 * 2 + (atom % atoms_across * 8 + slot % 2)};
  }

  static INLAY_DEVICE int slot_at(int row_slot, int column_slot) {
    return (row_slot / 2 * atoms_across + column_slot / 2) * 4 + row_slot % 2 * 2 + column_slot % 2;
  }

  /// The inverse of slot_at.
  static INLAY_DEVICE Coordinate grid_place(int slot) {
    return {slot / 4 / atoms_across * 2 + slot / 2 % 2, slot / 4 % atoms_across * 2 + slot % 2};
  }

  /// Adds the products of fast_step depths from `k`.
  template <bool Fast, typename Left, typename Right>
  INLAY_DEVICE void step(Sum* sums, const Left& left, const Right& right, int k) const {
    MmaFragment<Left, tile_rows, rows_inside, has_whole_words<Left>(), band_distance> a;
    MmaFragment<Right, tile_columns, columns_inside, has_whole_words<Right>()> b;
    a.template load<Fast, true>(left, first_row, k, lane);
    b.template load<Fast, false>(right, first_column, k, lane);
    if constexpr (Plan::config.has_diagonal) {
      static_assert(is_same<typename Left::Element, double>, "a narrower product would be rounded");
      INLAY_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int own = k + lane % 4 + 4 * half;
        const double weight = Fast || own < left.depth ? weight_at<Plan>(left.weights, own) : 0;
        INLAY_UNROLL
        for (int band = 0; band < tile_rows / 8; ++band) a.words[0][band][half] *= weight;
      }
    }
    auto a_rest = a;
    auto b_rest = b;
    if constexpr (Plan::config.compute != Compute::direct) {
      a_rest = a.template narrow<Plan::config.compute>();
      b_rest = b.template narrow<Plan::config.compute>();
    }
    INLAY_UNROLL
    for (int atom = 0; atom < slots / 4; ++atom) {
      if constexpr (Plan::config.compute == Compute::split) {
        // The tensor cores cut off what they add, which would bias a long sum.
        Sum own[4] = {};
        multiply(own, a_rest, b, atom);
        multiply(own, a, b_rest, atom);
        multiply(own, a, b, atom);
        INLAY_UNROLL
        for (int i = 0; i < 4; ++i) sums[4 * atom + i] = sums[4 * atom + i] + own[i];
      } else {
        multiply(sums + 4 * atom, a, b, atom);
      }
    }
  }

  /// Returns whether this thread stores its slots.
  INLAY_DEVICE bool finish(Sum* /*sums*/) const { return true; }

 private:
  template <typename Source>
  static INLAY_CONSTEXPR bool has_whole_words() {
    if constexpr (is_same<Source, RegisterFactor<typename Source::Element>>) {
      return true;
    } else {
      return Source::use.depth_contiguous && Source::use.vector > 1 && !Source::use.checked &&
             !Plan::config.runtime_extent &&
             Plan::config.extent.depth * sizeof(typename Source::Element) % 4 == 0;
    }
  }

  template <bool Imaginary>
  static INLAY_DEVICE RealOf<Sum>& part(Sum& sum) {
    if constexpr (is_complex<Sum>) {
      return Imaginary ? sum.im : sum.re;
    } else {
      return sum;
    }
  }

  /// Adds to one atom's four sums.
  template <typename A, typename B>
  static INLAY_DEVICE void multiply(Sum* sums, const A& a, const B& b, int atom) {
    multiply_planes<0, 0>(sums, a, b, atom);
    if constexpr (is_complex<Sum>) {
      multiply_planes<0, 1>(sums, a, b, atom);
      multiply_planes<1, 1>(sums, a, b, atom);
      multiply_planes<1, 0>(sums, a, b, atom);
    }
  }

  template <int PlaneA, int PlaneB, typename A, typename B>
  static INLAY_DEVICE void multiply_planes(Sum* sums, const A& a, const B& b, int atom) {
    typename A::Word left[4];
    RealOf<Sum> d[4];
    INLAY_UNROLL
    for (int i = 0; i < 4; ++i) {
      left[i] = a.words[PlaneA][atom / atoms_across * 2 + i % 2][i / 2];
      if constexpr (PlaneA + PlaneB == 2) left[i] = negated<typename A::Real>(left[i]);
      d[i] = part<PlaneA != PlaneB>(sums[i]);
    }
    mma_atom<typename A::Real, typename B::Real>(d, left, b.words[PlaneB][atom % atoms_across]);
    INLAY_UNROLL
    for (int i = 0; i < 4; ++i) part<PlaneA != PlaneB>(sums[i]) = d[i];
  }
};

}  // namespace inlay::kernels::matmul
