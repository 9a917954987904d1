#pragma once

#include "kernels/ptx/convert.cuh"

namespace inlay::kernels::ptx {

struct HalfPair {
  unsigned both;

  HalfPair() = default;
  HalfPair(float value) : both(float_to_half(value) * 0x10001U) {}
};

/// Not inlined, since a transform has thousands of these.
[[gnu::noinline]] inline HalfPair fma(HalfPair a, HalfPair b, HalfPair c) {
  HalfPair result{};
  for (int shift = 0; shift < 32; shift += 16) {
    const auto part = [shift](HalfPair pair) { return half_to_float(pair.both >> shift); };
    result.both |= unsigned{float_to_half(part(a) * part(b) + part(c))} << shift;
  }
  return result;
}

inline HalfPair operator-(HalfPair a) {
  a.both ^= 0x80008000U;
  return a;
}
inline HalfPair operator+(HalfPair a, HalfPair b) {
  return fma(a, 1, b);
}
inline HalfPair operator-(HalfPair a, HalfPair b) {
  return a + -b;
}
inline HalfPair operator*(HalfPair a, HalfPair b) {
  return fma(a, b, -0.0F);
}

}  // namespace inlay::kernels::ptx
