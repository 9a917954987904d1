// Arithmetic on two f16 at once.
#pragma once

#include "kernels/ptx/convert.cuh"

namespace inlay::kernels::ptx {

/// With no rounding named, ptxas may fuse a product with a sum. It also folds signs and constants.
struct HalfPair {
  unsigned both;

  HalfPair() = default;
  INLAY_DEVICE HalfPair(float value) : both(float_to_half(value) * 0x10001U) {}
};

INLAY_DEVICE HalfPair operator-(HalfPair a) {
  asm("neg.f16x2 %0, %1;" : "=r"(a.both) : "r"(a.both));
  return a;
}
INLAY_DEVICE HalfPair operator+(HalfPair a, HalfPair b) {
  asm("add.f16x2 %0, %1, %2;" : "=r"(a.both) : "r"(a.both), "r"(b.both));
  return a;
}
INLAY_DEVICE HalfPair operator-(HalfPair a, HalfPair b) {
  asm("sub.f16x2 %0, %1, %2;" : "=r"(a.both) : "r"(a.both), "r"(b.both));
  return a;
}
INLAY_DEVICE HalfPair operator*(HalfPair a, HalfPair b) {
  asm("mul.f16x2 %0, %1, %2;" : "=r"(a.both) : "r"(a.both), "r"(b.both));
  return a;
}
INLAY_DEVICE HalfPair fma(HalfPair a, HalfPair b, HalfPair c) {
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(a.both) : "r"(a.both), "r"(b.both), "r"(c.both));
  return a;
}

}  // namespace inlay::kernels::ptx
