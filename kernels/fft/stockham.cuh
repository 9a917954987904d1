// The core: a forward DFT whose length has small prime factors only. Butterflies run in registers,
// and the threads exchange values between passes.
#pragma once

#include "kernels/fft/butterfly.cuh"
#include "kernels/fft/line.cuh"

namespace inlay::kernels::fft {

enum class Part { both, re, im };

/// Scratch as an array of complex values, or of one of their parts.
template <typename Real, Part Which>
struct Port {
  Conditional<Which == Part::both, Complex<Real>, Real>* array;

  INLAY_DEVICE void store(unsigned first, int offset, Complex<Real> value) const {
    if constexpr (Which == Part::both) {
      (array + first)[offset] = value;
    } else {
      (array + first)[offset] = Which == Part::re ? value.re : value.im;
    }
  }

  INLAY_DEVICE void load(unsigned slot, Complex<Real>& value) const {
    if constexpr (Which == Part::both) {
      value = array[slot];
    } else {
      (Which == Part::re ? value.re : value.im) = array[slot];
    }
  }
};

/// What a core may leave out at its ends, or must add.
struct Ends {
  int length = 1 << 30;         ///< Of the input, after which there are only zeros.
  bool starts_in_pass = false;  ///< The input is already in the slots of the first pass.
  bool stops_in_pass = false;   ///< The result stays in those of the last.
  bool frees_scratch = false;   ///< Arrives at the cluster's barrier after its last read.
};

/// Passes of any radix, with exchanges through scratch. A thread takes the butterflies rank,
/// rank + threads, ... in rounds, and keeps input r of a round in slot round + r * rounds.
template <typename L, Ends How = Ends{}>
class Stockham {
 public:
  using Real = typename L::Real;
  using Value = typename L::Value;

  static INLAY_DEVICE void transform(const L& line, Value* data) {
    if constexpr (How.starts_in_pass || L::axis.fits_registers(0)) {
      run_pass<0>(line, data, data);
    } else {
      Value values[Stage<0>::slots];
      exchange<-1>(line, data, values);
      run_pass<0>(line, values, data);
    }
  }

 private:
  static constexpr int pass_count = L::axis.pass_count;
  static constexpr bool ends_in_registers =
      How.stops_in_pass || L::axis.fits_registers(pass_count - 1);

  /// The arrays before the first pass and after the last count as passes of radix 1.
  template <int Index>
  struct Stage {
    static constexpr Pass pass =
        Index >= 0 && Index < pass_count ? L::axis.passes[max(Index, 0)] : Pass{1, 1};
    static constexpr int butterflies = L::axis.core_size / pass.radix;
    static constexpr int rounds = L::axis.slots(butterflies);
    static constexpr int slots = rounds * pass.radix;
  };

  /// Gaps.slot(rank + offset), arranged so that a constant `offset` ends up as an immediate.
  template <Padding Gaps>
  static INLAY_DEVICE unsigned slot(unsigned rank, unsigned offset) {
    // Without LTO, NVRTC would load the parameter's own object from memory, and divide by it.
    constexpr Padding gaps = Gaps;
    const unsigned within = offset % gaps.period;
    if (within + L::threads <= gaps.period) return rank + gaps.slot(offset);
    return gaps.slot(rank + within) + gaps.slot(offset - within);
  }

  template <int Index, Part Which>
  static INLAY_DEVICE void exchange_part(const L& line, const Value* outputs, Value* inputs) {
    using From = Stage<Index>;
    using To = Stage<Index + 1>;
    using Scratch = Port<Real, Which>;
    constexpr Pass from = From::pass;
    constexpr int next_radix = To::pass.radix;
    const Scratch port{reinterpret_cast<decltype(Scratch::array)>(line.scratch)};
    L::sync();
    INLAY_UNROLL
    for (int round = 0; round < From::rounds; ++round) {
      if (!line.has(round, From::butterflies)) continue;
      const unsigned first = from.output.slot(from.first_output(line.element(round)));
      INLAY_UNROLL
      for (int r = 0; r < from.radix; ++r) {
        port.store(first, r * from.span, outputs[round + r * From::rounds]);
      }
    }
    L::sync();
    INLAY_UNROLL
    for (int round = 0; round < To::rounds; ++round) {
      INLAY_UNROLL
      for (int r = 0; r < next_radix; ++r) {
        Value& input = inputs[round + r * To::rounds];
        // A register that is only written under a condition is live from the start of the kernel.
        if constexpr (Which != Part::im) input = {};
        if (!line.has(round, To::butterflies)) continue;
        port.load(slot<from.output>(line.rank, round * L::threads + r * To::butterflies), input);
      }
    }
  }

  /// Turns the outputs of pass Index into the inputs of the next.
  template <int Index>
  static INLAY_DEVICE void exchange(const L& line, const Value* outputs, Value* inputs) {
    if constexpr (L::axis.split) {
      exchange_part<Index, Part::re>(line, outputs, inputs);
      exchange_part<Index, Part::im>(line, outputs, inputs);
    } else {
      exchange_part<Index, Part::both>(line, outputs, inputs);
    }
    if constexpr (How.frees_scratch && Index == pass_count - (ends_in_registers ? 2 : 1)) {
      ptx::release_to_cluster();
    }
  }

  template <int Index>
  static INLAY_DEVICE void run_pass(const L& line, Value* values, Value* result) {
    using This = Stage<Index>;
    constexpr int live = Index == 0 ? min(ceil_div(How.length, This::butterflies), This::pass.radix)
                                    : This::pass.radix;
    INLAY_UNROLL
    for (int round = 0; round < This::rounds; ++round) {
      if (!line.has(round, This::butterflies)) continue;
      run_butterfly<This::pass, This::rounds, live>(values + round, line.element(round),
                                                    L::twiddles(), L::roots());
    }
    if constexpr (Index + 1 < pass_count) {
      Value next[Stage<Index + 1>::slots];
      exchange<Index>(line, values, next);
      run_pass<Index + 1>(line, next, result);
    } else if constexpr (ends_in_registers) {
      INLAY_UNROLL
      for (int i = 0; i < This::slots; ++i) result[i] = values[i];
    } else {
      exchange<Index>(line, values, result);
    }
  }
};

/// Stockham passes of radix 2 from `Span` on, until the span is the line's width. Each thread
/// fetches both inputs of each of its outputs, which leaves every result in its final lane.
template <int Span, typename L>
INLAY_DEVICE void shuffled_passes(const L& line, typename L::Value* data) {
  if constexpr (Span < L::threads) {
    constexpr int slots = L::axis.slots(L::axis.core_size);
    constexpr int half = L::threads / 2;
    constexpr int offset = L::axis.lane_offset;
    const auto twiddle = L::twiddles()[offset + line.rank % (2 * Span) * (half / Span)];
    const unsigned source = line.rank / (2 * Span) * Span + line.rank % Span;
    typename L::Value next[slots];
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i) {
      const auto low = line.from_rank(data[i / 2], source + i % 2 * half);
      const auto high = line.from_rank(data[(i + slots) / 2], source + (i + slots) % 2 * half);
      next[i] = multiply_add(twiddle, high, low);
    }
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i) data[i] = next[i];
    shuffled_passes<2 * Span>(line, data);
  }
}

}  // namespace inlay::kernels::fft
