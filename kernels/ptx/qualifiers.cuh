// What each compiler needs to be told. Every file of kernels/ptx/ has a host twin for tests.
//
// Generated source defines INLAY_CAPABILITY (90 for sm_90). Code selects instructions by it and not
// by __CUDA_ARCH__, since a compiler may not know the real target.
#pragma once

// INLAY_SPECIAL reads a special register through a built-in rather than assembly: the optimizer
// then knows that it equals the caller's.
#if defined(__CUDACC_RTC__) || defined(__NVCC__)
#define INLAY_NVIDIA_COMPILER 1
#define INLAY_DEVICE __device__ __forceinline__
#define INLAY_TABLE __device__ const
// A 64-bit number cannot be an immediate operand. In a loop ptxas keeps a literal in registers, and
// an f64 instruction that reads three registers is slower. It leaves constant memory where it is.
#define INLAY_OPERANDS __constant__
#define INLAY_SPECIAL(builtin, name) builtin
#else
#define INLAY_NVIDIA_COMPILER 0
#define INLAY_DEVICE __attribute__((device, always_inline)) inline
// Not const: clang would put it in constant memory, which is small and serves one address at a
// time.
#define INLAY_TABLE __attribute__((device))
#define INLAY_OPERANDS INLAY_TABLE
#define INLAY_SPECIAL(builtin, name) static_cast<unsigned>(__nvvm_read_ptx_sreg_##name())
#endif

// An entry is inline, so that it may be linked twice, and INLAY_EXPORT follows its definition.
// `used` has it emitted all the same, but the LTO link then optimizes a copy that nothing calls,
// which takes a third of its time. So in LTO-IR a function that the link discards holds on to the
// entry, and a variable tells inlay::link its name, and the sizes of its result and parameters.
#ifdef INLAY_LTO
template <auto Entry>
__device__ void* inlay_holds() {
  return reinterpret_cast<void*>(Entry);
}
template <typename T>
constexpr char inlay_size = sizeof(T) > 4 ? 8 : 4;
template <>
constexpr char inlay_size<void> = 0;
template <typename Function>
struct inlay_sizes;
template <typename Result, typename... Parameters>
struct inlay_sizes<Result(Parameters...)> {
  char bytes[1 + sizeof...(Parameters)] = {inlay_size<Result>, inlay_size<Parameters>...};
};
#define INLAY_ENTRY extern "C" INLAY_DEVICE
#define INLAY_EXPORT(name)                                                                    \
  template __device__ void* inlay_holds<&name>();                                             \
  extern "C" {                                                                                \
  __attribute__((used)) inline __device__ inlay_sizes<decltype(name)> inlay_defines_##name{}; \
  }
#elif defined(INLAY_SELF_CONTAINED)
#define INLAY_ENTRY extern "C" INLAY_DEVICE
#define INLAY_EXPORT(name)
#else
#define INLAY_ENTRY extern "C" __attribute__((used)) INLAY_DEVICE
#define INLAY_EXPORT(name)
#endif

#define INLAY_PRAGMA(text) _Pragma(#text)
#define INLAY_UNROLL INLAY_PRAGMA(unroll)
// Only for a loop whose trip count is a constant. If the count merely cannot exceed `count`, NVVM
// 13.0 unrolls the loop fully and drops its exits.
#define INLAY_UNROLL_BY(count) INLAY_PRAGMA(unroll count)
#if INLAY_NVIDIA_COMPILER
#define INLAY_NO_UNROLL INLAY_PRAGMA(unroll 1)
#else
#define INLAY_NO_UNROLL INLAY_PRAGMA(nounroll)  // Only this form reaches ptxas from LLVM 14.
#endif
#define INLAY_ASSUME(condition) __builtin_assume(condition)
