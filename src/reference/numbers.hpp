// Numbers of any precision, held exactly on the host, and their bytes in device memory.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "inlay/types.hpp"

namespace inlay::reference {

using Real = long double;
using Number = std::complex<Real>;
using Numbers = std::vector<Number>;
using Bytes = std::vector<std::byte>;

/// Fills memory that must not be read: a NaN in every floating-point format, and -1.
inline constexpr std::byte poison{0xff};

struct ElementType {
  Precision precision = Precision::f32;
  DataType data_type = DataType::real;

  [[nodiscard]] int bytes() const { return size_of(precision, data_type); }
};

/// The largest relative error of rounding to this precision: 2^-24 for f32. 0 for integers.
Real unit_roundoff(Precision precision);
/// The smallest positive value. 0 for integers.
Real smallest_step(Precision precision);

/// Rounds to the nearest even. fp8 saturates and integers wrap.
void store(std::byte* target, Number value, ElementType type);
Number load(const std::byte* source, ElementType type);
Number rounded(Number value, ElementType type);

Bytes pack(const Numbers& values, ElementType type);
Numbers unpack(std::span<const std::byte> bytes, ElementType type);

/// Seeded, and the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// From `lowest` to `highest`, both included.
  int integer(int lowest, int highest);
  /// In [-1, 1).
  Real real();
  /// A value of this type: parts in [-1, 1], or small integers.
  Number number(ElementType type);
  Numbers numbers(std::size_t count, ElementType type);

  template <typename T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[integer(0, static_cast<int>(options.size()) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

/// The larger of two errors, or NaN if either is.
inline Real worse(Real a, Real b) {
  return std::isnan(a) || a > b ? a : b;
}

}  // namespace inlay::reference
