// Conversions between floating-point formats. Narrowing rounds to the nearest even.
#pragma once

#include "kernels/ptx/qualifiers.cuh"

namespace inlay::kernels::ptx {

INLAY_DEVICE unsigned float_bits(float value) {
  unsigned bits;
  asm("mov.b32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

INLAY_DEVICE float float_from_bits(unsigned bits) {
  float value;
  asm("mov.b32 %0, %1;" : "=f"(value) : "r"(bits));
  return value;
}

INLAY_DEVICE float half_to_float(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

INLAY_DEVICE unsigned short float_to_half(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

/// From sm_80. On sm_90 the form for one value goes to a slower unit than that for a pair.
/// But with the latter, a large product that LLVM compiled spills.
INLAY_DEVICE unsigned short float_to_bfloat16(float value) {
#if INLAY_NVIDIA_COMPILER
  unsigned bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(0.0F), "f"(value));
#else
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#endif
  return static_cast<unsigned short>(bits);
}

}  // namespace inlay::kernels::ptx
