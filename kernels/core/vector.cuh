// Several neighbouring elements in one memory instruction.
#pragma once

#include "kernels/core/number.cuh"

namespace inlay::kernels {

template <typename T, int Count>
struct alignas(sizeof(T) * Count) Vector {
  T at[Count];
};

#if defined(__clang__) && defined(__CUDA__)
// LLVM 14 copies a struct through the stack or in halves, and only its own vectors whole.
using Pair = UInt32 __attribute__((ext_vector_type(2)));
using Quad = UInt32 __attribute__((ext_vector_type(4)));
template <typename T, int Count>
using Whole = Conditional<sizeof(T) * Count == sizeof(Quad), Quad,
                          Conditional<sizeof(T) == 4 && Count == 2, Pair, Vector<T, Count>>>;
template <typename T>
inline constexpr bool is_llvm_vector = is_same<T, Pair> || is_same<T, Quad>;
#else
template <typename T, int Count>
using Whole = Vector<T, Count>;
template <typename T>
inline constexpr bool is_llvm_vector = false;
#endif

template <typename To, typename From>
INLAY_DEVICE To bit_cast(const From& from) {
  if constexpr (is_same<To, From>) {
    return from;
  } else if constexpr (is_llvm_vector<To>) {
    // Word by word: LLVM 14 would assemble narrow elements on the stack.
    const auto words = __builtin_bit_cast(Vector<UInt32, sizeof(To) / 4>, from);
    if constexpr (sizeof(To) == 8) {
      return To{words.at[0], words.at[1]};
    } else {
      return To{words.at[0], words.at[1], words.at[2], words.at[3]};
    }
  } else {
    return __builtin_bit_cast(To, from);
  }
}

/// Narrow elements move as whole words: NVVM splits a vector of them into several accesses.
template <typename T, int Count>
using Carrier = Conditional<(sizeof(T) < 4 && sizeof(T) * Count >= 4),
                            Whole<UInt32, max<int>(1, sizeof(T) * Count / 4)>, Whole<T, Count>>;

/// `source` is aligned to the whole vector.
template <int Count, typename T>
INLAY_DEVICE Vector<T, Count> load_vector(const T* source) {
  const Carrier<T, Count> carried = *reinterpret_cast<const Carrier<T, Count>*>(source);
  return bit_cast<Vector<T, Count>>(carried);
}

/// `target` is aligned to the whole vector.
template <typename T, int Count>
INLAY_DEVICE void store_vector(T* target, const Vector<T, Count>& values) {
  *reinterpret_cast<Carrier<T, Count>*>(target) = bit_cast<Carrier<T, Count>>(values);
}

}  // namespace inlay::kernels
