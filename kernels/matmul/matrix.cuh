// Views of the operands.
#pragma once

#include "kernels/core/complex.cuh"
#include "kernels/core/vector.cuh"
#include "kernels/matmul/config.hpp"
#include "kernels/ptx/address.cuh"

namespace inlay::kernels::matmul {

struct Coordinate {
  int row;
  int column;
};

template <typename T, Layout Shape>
struct Matrix {
  T* data;
  unsigned runtime_leading;

  [[nodiscard]] INLAY_DEVICE unsigned leading() const {
    return Shape.leading != 0 ? Shape.leading : runtime_leading;
  }

  using Index = Conditional<Shape.shared || Shape.leading != 0, int, Int64>;

  [[nodiscard]] INLAY_DEVICE Index offset(int line, int position) const {
    if constexpr (Shape.swizzle_bytes == 0) {
      return static_cast<Index>(line) * static_cast<Index>(leading()) + position;
    } else {
      // A chunk is what a row's four lanes read together: 16 bytes, or four f64.
      constexpr unsigned chunk = max<unsigned>(16 / sizeof(T), 4);
      constexpr unsigned panel = Shape.swizzle_bytes / sizeof(T);
      constexpr unsigned period = 128 / (chunk * sizeof(T));
      const unsigned flipped = line % period * (panel / chunk) / period * chunk;
      return position / panel * (Shape.lines * panel) + line * panel + (position % panel ^ flipped);
    }
  }

  [[nodiscard]] INLAY_DEVICE T* at(int line, int position) const {
    return data + offset(line, position);
  }

  /// Whether every line starts at a multiple of Count elements.
  template <int Count>
  [[nodiscard]] INLAY_DEVICE bool lines_are_aligned() const {
    // For shared memory this form lets the compiler decide, once it sees the caller's array.
    const UInt64 address =
        Shape.shared ? ptx::shared_address(data) : reinterpret_cast<UInt64>(data);
    return address % (Count * sizeof(T)) == 0 && leading() % Count == 0;
  }
};

/// Reads alpha or beta. Some compilers align a complex number only to its parts.
template <typename T>
INLAY_DEVICE T read_scalar(const void* scalar) {
  const auto* parts = static_cast<const RealOf<T>*>(scalar);
  if constexpr (is_complex<T>) {
    return {parts[0], parts[1]};
  } else {
    return parts[0];
  }
}

/// The weight of depth k. It has the result's type.
template <typename Plan>
INLAY_DEVICE typename Plan::Sum weight_at(const void* weights, int k) {
  using Result = typename Plan::Result;
  return convert<typename Plan::Sum>(read_scalar<Result>(static_cast<const Result*>(weights) + k));
}

/// Where an element of the result lies in C.
template <typename Plan, typename Result>
INLAY_DEVICE auto* element_at(const Result& result, Coordinate at) {
  return Plan::config.transposed_result ? result.at(at.column, at.row)
                                        : result.at(at.row, at.column);
}

/// The bits of the nearest tf32, with ties away from zero.
INLAY_DEVICE UInt32 nearest_tf32(UInt32 bits) {
  const float value = ptx::float_from_bits(bits);
  return value == value ? (bits + 0x1000) & 0xffffe000U : 0x7fffe000U;  // NOLINT(misc-redundant-*)
}

/// The left or the right factor. Its `outer` index is the result's row or column.
template <typename T, Operand Use>
struct Factor {
  using Element = T;
  static constexpr Operand use = Use;

  Matrix<const T, Use.layout> matrix;
  int outers;
  int depth;
  const void* weights = nullptr;  ///< Of a left factor, if the plan has a diagonal.

  [[nodiscard]] INLAY_DEVICE auto offset(int outer, int k) const {
    return Use.depth_contiguous ? matrix.offset(outer, k) : matrix.offset(k, outer);
  }

  [[nodiscard]] INLAY_DEVICE const T* at(int outer, int k) const {
    return matrix.data + offset(outer, k);
  }

  /// Moves a run of Count that starts past the edge back inside. A tile that hangs over computes
  /// from such repeats and stores nothing for them, so padding is never read.
  template <int Count = 1>
  [[nodiscard]] INLAY_DEVICE int inside(int outer, bool may_overhang) const {
    return may_overhang ? min(outer, outers - Count) : outer;
  }

  [[nodiscard]] INLAY_DEVICE bool allows_fast_path() const {
    if constexpr (!Use.checked) return true;
    return matrix.template lines_are_aligned<Use.vector>() &&
           (Use.depth_contiguous || outers % Use.vector == 0);
  }
};

}  // namespace inlay::kernels::matmul
