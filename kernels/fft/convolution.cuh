// A transform, a product with a filter's spectrum, and the inverse transform.
//
// The spectrum stays where the last pass leaves it, and the inverse starts there. Real signals are
// never untangled:
//
// - As pairs, a spectrum Z becomes A[k] Z[k] + B[k] conj Z[-k]. With the even taps e and the odd
//   ones o, A is the DFT of e[n] + i (o[n] - o[n-1]) / 2, and B that of i (o[n] + o[n-1]) / 2.
// - Twisted, the N points are (x[n] - i x[n + N]) w^n with w^N = -i. Their cyclic convolution is
//   that of 2N reals which changes its sign where it wraps around.
#pragma once

#include "kernels/fft/entries.cuh"

namespace inlay::kernels::fft {

template <typename Plan>
class Convolution {
 public:
  using L = Line<Plan, 0>;
  using Real = typename L::Real;
  using Value = typename L::Value;
  using Number = typename Plan::Number;

  static INLAY_DEVICE void prepare(const L& line, const Real* taps, Value* spectrum) {
    INLAY_NO_UNROLL
    for (int part = 0; part < (is_paired ? 2 : 1); ++part) {
      const L same = line.afresh();
      Value work[held]{};
      INLAY_UNROLL
      for (int i = 0; i < slots; ++i) {
        if (same.has(i, points)) work[i] = filter_point(same, taps, i, part);
      }
      forward<points>(same, work);
      INLAY_UNROLL
      for (int i = 0; i < spectrum_slots; ++i) {
        if (has_frequency(same, i))
          *frequency(same, spectrum + part * points, i) = scaled(Real{1} / points, work[i]);
      }
    }
  }

  static INLAY_DEVICE void run(const L& line, Number* data, const Value* spectrum) {
    Value work[held]{};
    embed(line, data, work);
    forward<min(filter.given, points)>(line, work);
    [[maybe_unused]] Value mirrored[is_paired ? slots : 1];
    if constexpr (is_paired) gather<Mirror<points, points>, points, points>(line, work, mirrored);
    INLAY_UNROLL
    for (int i = 0; i < spectrum_slots; ++i) {
      if (!has_frequency(line, i)) continue;
      Value product = work[i] * *frequency(line, spectrum, i);
      if constexpr (is_paired) {
        product =
            multiply_add(conjugate(mirrored[i]), *frequency(line, spectrum + points, i), product);
      }
      work[i] = swap_parts(product);
    }
    const L again = line.afresh();
    backward(again, work);
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i) work[i] = swap_parts(work[i]);
    extract(again, work, data);
  }

 private:
  static constexpr Filter filter = Plan::filter;
  static constexpr bool is_paired = filter.embedding == Embedding::pairs;
  static constexpr bool is_twisted = filter.embedding == Embedding::twisted;
  static constexpr int points = L::points;
  static constexpr int slots = L::axis.slots(points);
  static constexpr int signal_slots = L::axis.slots(filter.size);

  /// The transforms that one block does.
  using Forward = Line<Plan, (L::blocks > 1 ? 1 : 0)>;
  using Backward = Line<Plan, filter.inverse_axis>;
  static constexpr bool is_ordered = !filter.keeps_last_pass(L::axis);
  static constexpr int last_radix =
      is_ordered ? 1 : Forward::axis.passes[Forward::axis.pass_count - 1].radix;
  static constexpr int butterflies = Forward::points / last_radix;
  static constexpr int rounds = Forward::axis.slots(butterflies);
  static constexpr int spectrum_slots = rounds * last_radix;
  static constexpr int held = max(slots, spectrum_slots);

  template <typename Own>
  static INLAY_DEVICE Own in_own_block(const L& line) {
    return {line.scratch, L::blocks > 1 ? line.rank % L::block_threads : line.rank};
  }

  static INLAY_DEVICE bool has_frequency(const L& line, int slot) {
    return in_own_block<Forward>(line).has(slot % rounds, butterflies);
  }

  template <typename T>
  static INLAY_DEVICE T* frequency(const L& line, T* spectrum, int slot) {
    const unsigned block = L::blocks > 1 ? line.rank / L::block_threads : 0;
    return spectrum + (block * Forward::points + in_own_block<Forward>(line).rank) +
           (slot % rounds * Forward::threads + slot / rounds * butterflies);
  }

  /// The points are zero from Length on.
  template <int Length>
  static INLAY_DEVICE void forward(const L& line, Value* work) {
    if constexpr (is_ordered) {
      complex_dft<false>(line, work);
    } else {
      if constexpr (L::blocks > 1) Cluster<L>::template split<Length>(line, work);
      constexpr Ends ends{.length = L::blocks > 1 ? points : Length, .stops_in_pass = true};
      Stockham<Forward, ends>::transform(in_own_block<Forward>(line), work);
    }
  }

  static INLAY_DEVICE void backward(const L& line, Value* work) {
    if constexpr (is_ordered) {
      complex_dft<false>(line, work);
    } else {
      constexpr Ends ends{.starts_in_pass = true, .frees_scratch = L::blocks > 1};
      Stockham<Backward, ends>::transform(in_own_block<Backward>(line), work);
      if constexpr (L::blocks > 1) Cluster<L>::join(line, work);
    }
  }

  static INLAY_DEVICE Value weight(const L& line, int slot) {
    return slot_twiddle(line, slot, -Real{0});
  }

  /// What x[n - lag] is multiplied by, for the result n.
  static INLAY_DEVICE Value at_lag(const Real* taps, int lag) {
    int index = filter.is_reversed ? -lag : lag;
    if (filter.is_circular && index < 0) index += filter.size;
    if (lag <= -filter.size || static_cast<unsigned>(index) >= filter.taps || lag >= filter.size)
      return {};
    if constexpr (filter.is_real) return {taps[index], 0};
    const Value tap = reinterpret_cast<const Value*>(taps)[index];
    return filter.is_reversed ? conjugate(tap) : tap;
  }

  /// The filter over one period of the transform, where negative lags come last.
  static INLAY_DEVICE Value wrapped(const Real* taps, int place) {
    constexpr int period = filter.embedding == Embedding::plain ? points : 2 * points;
    const Value ahead = at_lag(taps, place);
    if constexpr (filter.is_circular && period == filter.size && !is_twisted) return ahead;
    const Value behind = at_lag(taps, place - period);
    return is_twisted ? ahead - behind : ahead + behind;
  }

  static INLAY_DEVICE Value filter_point(const L& line, const Real* taps, int slot, int part) {
    const int n = static_cast<int>(line.element(slot));
    if constexpr (is_paired) {
      const Real odd = wrapped(taps, 2 * n + 1).re / 2;
      const Real earlier = wrapped(taps, 2 * (n == 0 ? points : n) - 1).re / 2;
      return part == 0 ? Value{wrapped(taps, 2 * n).re, odd - earlier} : Value{0, odd + earlier};
    } else if constexpr (is_twisted) {
      return Value{wrapped(taps, n).re, -wrapped(taps, n + points).re} * weight(line, slot);
    } else {
      return wrapped(taps, n);
    }
  }

  /// A slot's number, or zero beyond the signal.
  static INLAY_DEVICE Real read(const L& line, const Number* data, int slot, int part = 0) {
    constexpr int parts = filter.is_real && !filter.folded ? 1 : 2;
    return line.has(slot, filter.folded ? points : filter.given)
               ? convert<Real>(data[slot * parts + part])
               : 0;
  }

  static INLAY_DEVICE void embed(const L& line, const Number* data, Value* work) {
    if constexpr (is_paired && !filter.folded) {
      Real reals[signal_slots];
      INLAY_UNROLL
      for (int i = 0; i < signal_slots; ++i) reals[i] = read(line, data, i);
      pair_up(line, reals, work);
    } else {
      INLAY_UNROLL
      for (int i = 0; i < min(slots, signal_slots); ++i) {
        const Real first = read(line, data, i);
        if constexpr (is_twisted) {
          const bool has_second = filter.given > points && i + slots < signal_slots;
          work[i] = has_second ? Value{first, -read(line, data, i + slots)} * weight(line, i)
                               : scaled(first, weight(line, i));
        } else {
          work[i] = {first, filter.is_real && !is_paired ? 0 : read(line, data, i, 1)};
        }
      }
    }
  }

  static INLAY_DEVICE void extract(const L& line, const Value* work, Number* data) {
    if constexpr (is_paired && !filter.folded) {
      Real reals[signal_slots]{};
      unpair(line, work, reals);
      INLAY_UNROLL
      for (int i = 0; i < signal_slots; ++i) data[i] = convert<Number>(reals[i]);
    } else {
      INLAY_UNROLL
      for (int i = 0; i < min(slots, signal_slots); ++i) {
        Value point = work[i];
        if constexpr (is_twisted) point = conjugate(point) * weight(line, i);
        if constexpr (filter.is_real && !is_paired) {
          data[i] = convert<Number>(point.re);
          if (filter.size > points && i + slots < signal_slots)
            data[i + slots] = convert<Number>(point.im);
        } else {
          data[2 * i] = convert<Number>(point.re);
          data[2 * i + 1] = convert<Number>(point.im);
        }
      }
    }
  }
};

/// Callers, memory and sync are as for execute_in_registers. `spectrum` is in any memory.
template <typename Plan>
INLAY_DEVICE void convolve(void* thread_data, const void* spectrum, void* scratch) {
  Convolution<Plan>::run(own_line<Plan>(scratch), static_cast<typename Plan::Number*>(thread_data),
                         static_cast<const Complex<typename Plan::Real>*>(spectrum));
}

/// As for convolve. Each thread writes the part of `spectrum` that its rank reads there.
template <typename Plan>
INLAY_DEVICE void prepare_filter(const void* taps, void* spectrum, void* scratch) {
  Convolution<Plan>::prepare(own_line<Plan>(scratch), static_cast<const typename Plan::Real*>(taps),
                             static_cast<Complex<typename Plan::Real>*>(spectrum));
}

}  // namespace inlay::kernels::fft
