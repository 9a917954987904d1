// What the kernels on arrays are made of. It is pasted after array_arguments.hpp.
#pragma once

namespace inlay::standard {

template <typename Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real re;
  Real im;

  __device__ Pair(Real real = 0, Real imaginary = 0) : re(real), im(imaginary) {}  // NOLINT
  __device__ Pair operator+(Pair other) const { return {re + other.re, im + other.im}; }
  __device__ Pair operator-(Pair other) const { return {re - other.re, im - other.im}; }
  __device__ Pair operator*(Pair other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  __device__ Pair operator/(Real divisor) const { return {re / divisor, im / divisor}; }
  __device__ bool operator==(Pair other) const { return re == other.re && im == other.im; }
};

template <typename Real>
__device__ __forceinline__ Real conjugated(Real value) {
  return value;
}
template <typename Real>
__device__ __forceinline__ Pair<Real> conjugated(Pair<Real> value) {
  return {value.re, -value.im};
}

template <typename Real>
__device__ __forceinline__ Real real_part(Real value) {
  return value;
}
template <typename Real>
__device__ __forceinline__ Real real_part(Pair<Real> value) {
  return value.re;
}

template <typename Real>
__device__ __forceinline__ Real squared(Real value) {
  return value * value;
}
template <typename Real>
__device__ __forceinline__ Real squared(Pair<Real> value) {
  return value.re * value.re + value.im * value.im;
}

/// All ones: a NaN, or -1.
template <typename T>
__device__ __forceinline__ T poison() {
  const unsigned long long ones[2] = {~0ULL, ~0ULL};
  T value;
  memcpy(static_cast<void*>(&value), ones, sizeof value);
  return value;
}

/// The compiler cannot see that an address in the arguments, or in shared memory, is a global one.
template <typename T>
__device__ __forceinline__ T* in_global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// Where an input starts for one problem. Those beyond the last repeat it.
__device__ __forceinline__ const char* start_of(const ArrayArguments& given, int input,
                                                long long problem) {
  const ArrayInput& array = given.inputs[input];
  problem = problem < given.count ? problem : given.count - 1;
  const char* start = array.data;
  int axis = 0;
#pragma unroll 1
  for (; axis + 1 < given.axes; ++axis) {
    start += problem % given.extents[axis] * array.batch_strides[axis];
    problem /= given.extents[axis];
  }
  return in_global(start + problem * array.batch_strides[axis]);
}

/// A matrix for each of a block's problems.
template <typename T, int RowStep, int ColumnStep, int Apart>
struct Slot {
  T* data;

  __device__ T& operator()(int problem, int row = 0, int column = 0) const {
    return data[problem * Apart + row * RowStep + column * ColumnStep];
  }
};

/// An axis that at most Most threads take, in turns that are as even as can be.
template <int Length, int Most>
struct Dealt {
  static constexpr int turns = (Length + Most - 1) / Most;
  static constexpr int width = (Length + turns - 1) / turns;

  int own;

  [[nodiscard]] __device__ bool has(int turn) const {
    return (turn + 1) * width <= Length || own + turn * width < Length;
  }
  /// Beyond the end, the index of the first turn.
  [[nodiscard]] __device__ int at(int turn) const { return has(turn) ? own + turn * width : own; }
};

/// Into shared memory, where the value is once `finish_fetches` has returned.
template <typename T>
__device__ __forceinline__ void fetch(T& target, const T* source) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(&target))),
               "l"(__cvta_generic_to_global(source)), "n"(sizeof(T)));
#else
  target = *source;
#endif
}

__device__ __forceinline__ void finish_fetches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// The Count problems that a block works on together. No member has a barrier.
template <int Threads, int Count>
struct Problems {
  const ArrayArguments& given;
  long long first;
  const char** starts;  ///< Room for one of each input and problem.

  __device__ __forceinline__ void locate(int inputs) const {
    for (int i = threadIdx.x; i < inputs * Count; i += Threads) {
      starts[i] = start_of(given, i / Count, first + i % Count);
    }
  }

  /// Calls put(problem, row, column, get(problem, row, column)) for each element. Several values
  /// are under way before the first is put, and `get` may see an element twice.
  ///
  /// A thread's elements are at constant distances along each axis, so it divides only once.
  template <int Rows, int Columns, typename Get, typename Put>
  __device__ __forceinline__ void move(Get get, Put put) const {
    using Across = Dealt<Columns, Threads>;
    using Down = Dealt<Rows, Threads / Across::width>;
    constexpr unsigned area = Across::width * Down::width;
    using Deep = Dealt<Count, Threads / area>;
    constexpr int turns = Deep::turns * Down::turns;
    constexpr int group = Dealt<turns, 16>::width;
    [[maybe_unused]] constexpr int unrolled = Count > 1 ? turns : 1;
    if (threadIdx.x >= area * Deep::width) return;
    const Across columns{static_cast<int>(threadIdx.x % Across::width)};
    const Down rows{static_cast<int>(threadIdx.x % area / Across::width)};
    const Deep problems{static_cast<int>(threadIdx.x / area)};
#pragma unroll 1
    for (int j = 0; j < Across::turns && columns.has(j); ++j) {
#pragma unroll unrolled
      for (int start = 0; start < turns; start += group) {
        decltype(get(0, 0, 0)) values[group];
#pragma unroll
        for (int step = 0; step < 2 * group; ++step) {
          const int turn = start + step % group;
          const int p = Count > 1 ? turn / Down::turns : 0;
          const int i = turn - p * Down::turns;
          if (step < group) {
            values[step] = get(problems.at(p), rows.at(i), columns.at(j));
          } else if (problems.has(p) && rows.has(i)) {
            put(problems.at(p), rows.at(i), columns.at(j), values[step - group]);
          }
        }
      }
    }
  }

  /// Calls action(problem, row, column) for each element.
  template <int Rows, int Columns, typename Action>
  __device__ __forceinline__ void each(Action action) const {
    move<Rows, Columns>([](int, int, int) { return 0; },
                        [&](int p, int i, int j, int) { action(p, i, j); });
  }

  /// Calls put(problem, row, column, sum) for each element of a product, whose factors' elements
  /// come from left(problem, row, k) and right(problem, k, column). A thread sums a tile of at most
  /// Side x Side elements, which lie apart so that its neighbours read other banks.
  template <int Rows, int Columns, int Depth, int Side, typename Left, typename Right, typename Put>
  __device__ __forceinline__ void multiply(Left left, Right right, Put put) const {
    using Down = Dealt<Rows, (Rows + Side - 1) / Side>;
    using Across = Dealt<Columns, (Columns + Side - 1) / Side>;
    constexpr unsigned tiles = Down::width * Across::width;
#pragma unroll 1
    for (unsigned tile = threadIdx.x; tile < Count * tiles; tile += Threads) {
      const int p = static_cast<int>(tile / tiles);
      const Down rows{static_cast<int>(tile % tiles / Across::width)};
      const Across columns{static_cast<int>(tile % Across::width)};
      decltype(left(0, 0, 0)) sums[Down::turns * Across::turns] = {};
#pragma unroll 4
      for (int k = 0; k < Depth; ++k) {
#pragma unroll
        for (int e = 0; e < Down::turns * Across::turns; ++e) {
          sums[e] = sums[e] + left(p, rows.at(e / Across::turns), k) *
                                  right(p, k, columns.at(e % Across::turns));
        }
      }
#pragma unroll
      for (int e = 0; e < Down::turns * Across::turns; ++e) {
        const int i = e / Across::turns;
        const int j = e % Across::turns;
        if (rows.has(i) && columns.has(j)) put(p, rows.at(i), columns.at(j), sums[e]);
      }
    }
  }

  /// A slot OnChip is fetched, and neighbouring threads follow an input that lies by columns. In
  /// global memory, scattered writes would cost more than scattered reads.
  template <int Rows, int Columns, bool OnChip, typename T, int... Steps>
  __device__ __forceinline__ void load(int input, Slot<T, Steps...> slot) const {
    const long long row_stride = given.inputs[input].row_stride;
    const long long column_stride = given.inputs[input].column_stride;
    const auto source = [&](int problem, int row, int column) {
      return reinterpret_cast<const T*>(in_global(starts[input * Count + problem]) +
                                        row * row_stride + column * column_stride);
    };
    if constexpr (!OnChip) {
      move<Rows, Columns>([&](int p, int i, int j) { return *source(p, i, j); },
                          [&](int p, int i, int j, T value) { slot(p, i, j) = value; });
    } else if (Rows > 8 && Columns > 8 && row_stride == sizeof(T)) {
      move<Columns, Rows>([&](int p, int j, int i) { return source(p, i, j); },
                          [&](int p, int j, int i, const T* from) { fetch(slot(p, i, j), from); });
    } else {
      move<Rows, Columns>(source,
                          [&](int p, int i, int j, const T* from) { fetch(slot(p, i, j), from); });
    }
  }

  /// Writes value(problem, row, column) to a dense array.
  template <int Rows, int Columns, typename T, typename Value>
  __device__ __forceinline__ void store(T* result, Value value) const {
    const long long left = given.count - first;
    const int count = left < Count ? static_cast<int>(left) : Count;
    result = in_global(result) + first * (Rows * Columns);
    move<Rows, Columns>(value, [&](int problem, int row, int column, T found) {
      if (problem < count) result[(problem * Rows + row) * Columns + column] = found;
    });
  }
};

}  // namespace inlay::standard
