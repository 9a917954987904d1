// A one-dimensional transform of any kind, on numbers as the caller stores them.
#pragma once

#include "kernels/fft/cosine.cuh"

namespace inlay::kernels::fft {

/// One side of a line's transform. A stored element has `batching` numbers for each part, one from
/// each of the interleaved transforms.
template <typename Plan, typename L, Side Shape>
struct Stored {
  using Number = typename Plan::Number;
  using Real = typename L::Real;
  using Element = Conditional<Shape.parts == 2, Complex<Real>, Real>;
  static constexpr int batching = Plan::config.batching;
  static constexpr int numbers_per_element = Shape.parts * batching;
  static constexpr int slots = L::axis.slots(Shape.length);
  static constexpr int numbers = slots * numbers_per_element;

  /// `stored` has the numbers of one transform only, here and in `pack`.
  static INLAY_DEVICE void unpack(const Number* stored, Element* elements) {
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i, stored += Shape.parts) {
      if constexpr (Shape.parts == 2) {
        elements[i] = {convert<Real>(stored[0]), convert<Real>(stored[1])};
      } else {
        elements[i] = convert<Real>(stored[0]);
      }
    }
  }

  template <int AxisIndex>
  static INLAY_DEVICE void pack(const Element* elements, Number* stored) {
    const auto finished = [](Real value) {
      constexpr auto scale = Plan::scales[AxisIndex];
      if constexpr (scale != 1) value = scale * value;
      return convert<Number>(value);
    };
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i, stored += Shape.parts) {
      if constexpr (Shape.parts == 2) {
        stored[0] = finished(elements[i].re);
        stored[1] = finished(elements[i].im);
      } else {
        stored[0] = finished(elements[i]);
      }
    }
  }

  /// Reads a thread's slots from an array whose elements lie Pitch apart.
  template <int Pitch>
  static INLAY_DEVICE void load(const L& line, const Number* array, Number* stored) {
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i) {
      if (!line.has(i, Shape.length)) continue;
      const auto element =
          load_vector<numbers_per_element>(array + line.element(i) * Pitch * numbers_per_element);
      INLAY_UNROLL
      for (int n = 0; n < numbers_per_element; ++n) {
        stored[i * numbers_per_element + n] = element.at[n];
      }
    }
  }

  template <int Pitch>
  static INLAY_DEVICE void store(const L& line, const Number* stored, Number* array) {
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i) {
      if (!line.has(i, Shape.length)) continue;
      Vector<Number, numbers_per_element> element;
      INLAY_UNROLL
      for (int n = 0; n < numbers_per_element; ++n) {
        element.at[n] = stored[i * numbers_per_element + n];
      }
      store_vector(array + line.element(i) * Pitch * numbers_per_element, element);
    }
  }
};

template <typename Plan, int AxisIndex>
struct Transform {
  using L = Line<Plan, AxisIndex>;
  using Number = typename Plan::Number;
  using Input = Stored<Plan, L, L::form.input(L::size)>;
  using Output = Stored<Plan, L, L::form.output(L::size)>;
  static constexpr int numbers = max(Input::numbers, Output::numbers);

  /// Replaces a thread's input slots in `data` by its output slots.
  ///
  /// Callers: the line; the whole warp if it uses shuffles, and the whole block if scratch.
  /// Sync:    a barrier of the line precedes each write to scratch; none follows the last read.
  static INLAY_DEVICE void run(const L& line, Number* data) {
    if constexpr (Input::batching == 1) {
      run_one(line, data);
    } else {
      run_interleaved(line, data);
    }
  }

 private:
  static INLAY_DEVICE void run_one(const L& line, Number* data) {
    constexpr Kind kind = L::form.kind;
    typename Input::Element in[Input::slots];
    Input::unpack(data, in);
    if constexpr (kind == Kind::c2c) {
      complex_dft<L::form.inverse>(line, in);
      Output::template pack<AxisIndex>(in, data);
    } else {
      typename Output::Element out[Output::slots];
      if constexpr (kind == Kind::r2c) real_to_complex(line, in, out);
      if constexpr (kind == Kind::c2r) complex_to_real(line, in, out);
      if constexpr (kind == Kind::dct2) dct2(line, in, out);
      if constexpr (kind == Kind::dct3) dct3(line, in, out);
      Output::template pack<AxisIndex>(out, data);
    }
  }

  /// Two 16-bit transforms, one after the other. The one that waits has two numbers a register.
  static INLAY_DEVICE void run_interleaved(const L& line, Number* data) {
    constexpr int words = ceil_div(numbers, 4);
    UInt32 queue[2][words]{};
    INLAY_UNROLL
    for (int i = 0; i < Input::numbers; ++i) {
      queue[i % 2][i / 4] |= UInt32{data[i].bits} << (i / 2 % 2 * 16);
    }
    INLAY_NO_UNROLL
    for (int turn = 0; turn < 2; ++turn) {
      Number mine[2 * words];
      INLAY_UNROLL
      for (int i = 0; i < 2 * words; ++i) {
        mine[i].bits = static_cast<UInt16>(queue[0][i / 2] >> (i % 2 * 16));
      }
      run_one(line.afresh(), mine);
      INLAY_UNROLL
      for (int i = 0; i < words; ++i) {
        queue[0][i] = queue[1][i];
        queue[1][i] = mine[2 * i].bits | UInt32{mine[2 * i + 1].bits} << 16;
      }
    }
    INLAY_UNROLL
    for (int i = 0; i < Output::numbers; ++i) {
      data[i].bits = static_cast<UInt16>(queue[i % 2][i / 4] >> (i / 2 % 2 * 16));
    }
  }
};

}  // namespace inlay::kernels::fft
