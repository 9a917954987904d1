// The choices of an FFT plan. Freestanding: the planner includes this too.
#pragma once

#include "kernels/core/integer.hpp"

namespace inlay::kernels::fft {

enum class Kind { c2c, r2c, c2r, dct2, dct3 };
enum class Layout { natural, packed, full };

/// The input or the output of a transform.
struct Side {
  int length;
  int parts;  ///< Of one element: 1 if it is real, 2 if complex.
};

/// What a transform computes, apart from its length.
struct Form {
  Kind kind;
  Layout layout;
  bool folded;
  bool inverse;

  [[nodiscard]] INLAY_CONSTEXPR bool is_real() const {
    return kind == Kind::r2c || kind == Kind::c2r;
  }
  [[nodiscard]] INLAY_CONSTEXPR bool is_cosine() const {
    return kind == Kind::dct2 || kind == Kind::dct3;
  }
  /// The length of the complex DFT that does the work. Pairs of reals count as one point.
  [[nodiscard]] INLAY_CONSTEXPR int points(int size) const {
    return is_real() && size % 2 == 0 ? size / 2 : size;
  }
  [[nodiscard]] INLAY_CONSTEXPR Side signal(int size) const {
    return folded ? Side{size / 2, 2} : Side{size, kind == Kind::c2c ? 2 : 1};
  }
  [[nodiscard]] INLAY_CONSTEXPR Side spectrum(int size) const {
    if (!is_real()) return signal(size);
    return {layout == Layout::full ? size : size / 2 + (layout == Layout::natural ? 1 : 0), 2};
  }
  [[nodiscard]] INLAY_CONSTEXPR Side input(int size) const {
    return inverse ? spectrum(size) : signal(size);
  }
  [[nodiscard]] INLAY_CONSTEXPR Side output(int size) const {
    return inverse ? signal(size) : spectrum(size);
  }
};

/// Where elements lie in scratch: `gap` unused slots follow every `period` of them.
struct Padding {
  unsigned period = 1;
  unsigned gap = 0;

  [[nodiscard]] INLAY_CONSTEXPR unsigned slot(unsigned element) const {
    return element + element / period * gap;
  }
};

/// One Stockham pass. Butterfly j reads the elements j + r * core_size / radix, twiddles them by
/// powers of exp(-2 pi i (j % span) / (span * radix)), and writes first_output(j) + r * span.
struct Pass {
  int radix = 0;
  int span = 0;            ///< The product of the earlier passes' radices.
  int root_offset = 0;     ///< Of the radix's roots of unity, in the table `roots`.
  int twiddle_offset = 0;  ///< In the table `twiddles`: a row of `span` for each stored power.
  Padding output{};        ///< Its period is a multiple of span * radix.

  [[nodiscard]] INLAY_CONSTEXPR unsigned first_output(unsigned butterfly) const {
    return butterfly / span * (span * radix) + butterfly % span;
  }
};

/// The largest prime that is a butterfly of its own.
inline constexpr int max_prime_radix = 31;

/// The powers of its twiddle that a butterfly needs. It has a level for each prime factor p of its
/// radix, smallest outermost, and a level takes p - 1 powers.
///
/// A power that is the product of two stored ones is computed. That halves the loads, and leaves
/// each power at most one rounding away from the table.
struct TwiddlePowers {
  struct Power {
    int exponent = 0;
    int row = -1;  ///< In the table; negative if it is the product of `left` and `right`.
    int left = 0;
    int right = 0;
  };

  INLAY_CONSTEXPR explicit TwiddlePowers(int radix) {
    for (int step = 1; step < radix; step *= smallest_factor(radix / step)) {
      for (int q = 1; q < smallest_factor(radix / step); ++q) at[count++] = find(q * step);
    }
  }

  int count = 0;
  int rows = 0;
  Power at[max_prime_radix + 1]{};

 private:
  INLAY_CONSTEXPR Power find(int exponent) {
    for (int left = 0; left < count; ++left) {
      for (int right = left; at[left].row >= 0 && right < count; ++right) {
        if (at[right].row >= 0 && at[left].exponent + at[right].exponent == exponent) {
          return {exponent, -1, left, right};
        }
      }
    }
    return {exponent, rows++};
  }
};

/// How a complex DFT is reduced to the core, a DFT with small prime factors only.
enum class Method { direct, rader, bluestein };

/// How the threads of one transform pass values to each other.
enum class Exchange { none, shuffles, scratch_in_warp, scratch_in_block, scratch_in_cluster };

inline constexpr int max_passes = 16;

/// A one-dimensional transform. Across a cluster it has one pass, whose radix is the number of
/// blocks, and the next axis is what each block then does alone.
struct Axis {
  Form form{};
  int size = 0;
  int core_size = 0;
  int threads = 0;
  int blocks = 1;
  Method method = Method::direct;
  Exchange exchange = Exchange::none;
  bool split = false;      ///< Real and imaginary parts cross the scratch one after the other.
  int scratch_stride = 0;  ///< Complex values from one transform's scratch to the next's.
  int chirp_offset = 0;    ///< In `twiddles`, as are the next three.
  int filter_offset = 0;
  int lane_offset = 0;
  int turn_offset = 0;
  int step_offset = 0;  ///< In `roots`, as is the next.
  int group_offset = 0;
  int order_offset = 0;  ///< In `orders`.
  int pass_count = 0;
  Pass passes[max_passes]{};

  [[nodiscard]] INLAY_CONSTEXPR int slots(int length) const { return ceil_div(length, threads); }
  [[nodiscard]] INLAY_CONSTEXPR int butterflies(int pass) const {
    return core_size / passes[pass].radix;
  }
  /// Whether a thread's own elements make whole butterflies of this pass.
  [[nodiscard]] INLAY_CONSTEXPR bool fits_registers(int pass) const {
    return butterflies(pass) % threads == 0;
  }
  [[nodiscard]] INLAY_CONSTEXPR bool uses_scratch() const {
    return exchange != Exchange::none && exchange != Exchange::shuffles;
  }
  /// What one block of a cluster sends to another for one slot, padded so that the blocks' values
  /// can be read in turn without bank conflicts.
  [[nodiscard]] INLAY_CONSTEXPR int parcel(int value_bytes) const {
    const int banks = 128 / value_bytes;
    const int skew = ceil_div(banks, blocks);
    return round_up(max(ceil_div(threads, blocks * blocks) - skew, 0), banks) + skew;
  }
};

inline constexpr int max_axes = 3;

struct Config {
  Form form;
  int width;       ///< block_dim.x
  int rows;        ///< block_dim.y
  int batching;    ///< Transforms interleaved in one stored value.
  int axis_count;  ///< Of the data. Further axes are parts of the work.
  Axis axes[max_axes];

  /// Elements from one point of a tile's spectrum to the next along `axis`.
  [[nodiscard]] INLAY_CONSTEXPR int pitch(int axis) const {
    int product = 1;
    for (int later = axis + 1; later < axis_count; ++later) {
      product *= axes[later].form.spectrum(axes[later].size).length;
    }
    return product;
  }
  /// Of one tile, along `axis`.
  [[nodiscard]] INLAY_CONSTEXPR int lines(int axis) const {
    return pitch(-1) / axes[axis].form.spectrum(axes[axis].size).length;
  }
  /// A whole tile, from one of its lines along the last axis.
  [[nodiscard]] INLAY_CONSTEXPR Side whole(Side line) const {
    return {line.length * lines(axis_count - 1), line.parts};
  }
  [[nodiscard]] INLAY_CONSTEXPR Side input() const {
    return whole(form.input(axes[axis_count - 1].size));
  }
  [[nodiscard]] INLAY_CONSTEXPR Side output() const {
    return whole(form.output(axes[axis_count - 1].size));
  }
};

/// How a convolution's signal becomes the points of a complex DFT.
enum class Embedding {
  plain,   ///< One element a point, and zeros after them.
  pairs,   ///< Two neighbouring reals a point.
  twisted  ///< Reals n and n + points a point, weighted so that the convolution is negacyclic.
};

/// What a convolution adds to its transform, which is axis 0.
struct Filter {
  Embedding embedding;
  int size;   ///< Of the result.
  int given;  ///< Of the signal, after which there are only zeros.
  int taps;
  bool is_real;
  bool folded;
  bool is_circular;
  bool is_reversed;  ///< A correlation.
  int inverse_axis;

  /// Whether the spectrum stays in the slots of the last pass. A mirror needs it in order.
  [[nodiscard]] INLAY_CONSTEXPR bool keeps_last_pass(const Axis& axis) const {
    return axis.uses_scratch() && axis.method == Method::direct && embedding != Embedding::pairs;
  }
};

}  // namespace inlay::kernels::fft
