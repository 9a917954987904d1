// The measurement update of many Kalman filters in one kernel: three products, a Cholesky
// factorization and a triangular solve, with everything between them in shared memory.
//
// With the belief [P | x] and the measurement z = H x + noise of covariance R:
//   Y = [H P | H x - z]      L L^T = H P H^T + R      W = L^-1 Y      [P | x] -= W_P^T W
#pragma once

#include "inlay/inlay.hpp"
#include "src/reference/dense.hpp"
#include "tools/gpu/device.hpp"

namespace inlay::kalman {

inline constexpr int states = 12;
inline constexpr int measurements = 4;
inline constexpr int filters_per_warp = 8;
inline constexpr int warps = 4;
inline constexpr int filters_per_block = warps * filters_per_warp;

inline constexpr const char* source = R"(
constexpr int n = 12, m = 4, filters = factor_traits::batches_per_block;

struct __align__(16) Work {
  Real belief[filters][n * (n + 1)], h[filters][m * n], s[filters][m * m], y[filters][m * (n + 1)];
};

template <int Count>
__device__ void copy(Real* target, const Real* source) {
  constexpr int chunks = Count * sizeof(Real) / 16;
#pragma unroll
  for (int first = 0; first < chunks; first += 32) {
    const int i = first + threadIdx.x;
    if (first + 32 <= chunks || i < chunks) ((float4*)target)[i] = ((const float4*)source)[i];
  }
}

extern "C" __global__ void __launch_bounds__(128)
kernel(Real* beliefs, const Real* h, const Real* r, const Real* z, int* info) {
  extern __shared__ __align__(16) Work of_warp[];
  Work& work = of_warp[threadIdx.y];
  const size_t first = (size_t{blockIdx.x} * blockDim.y + threadIdx.y) * filters;
  const Real one = 1, zero = 0, minus_one = -1;
  const Real measured = z[first * m + threadIdx.x];
  copy<filters * n * (n + 1)>(work.belief[0], beliefs + first * n * (n + 1));
  copy<filters * m * n>(work.h[0], h + first * m * n);
  copy<filters * m * m>(work.s[0], r + first * m * m);
  __syncwarp();
#pragma unroll
  for (int i = 0; i < filters; ++i) project(&one, work.h[i], work.belief[i], &zero, work.y[i]);
  __syncwarp();
  work.y[threadIdx.x / m][m * n + threadIdx.x % m] -= measured;
#pragma unroll
  for (int i = 0; i < filters; ++i) innovate(&one, work.y[i], work.h[i], &one, work.s[i]);
  factor(work.s, info + first);
  whiten(work.s, work.y);
#pragma unroll
  for (int i = 0; i < filters; ++i) correct(&minus_one, work.y[i], work.y[i], &one, work.belief[i]);
  __syncwarp();
  copy<filters * n * (n + 1)>(beliefs + first * n * (n + 1), work.belief[0]);
})";

inline gpu::Program program(Precision precision) {
  using enum Arrangement;
  const auto product = [&](const char* symbol, MatmulSize size, Arrangement a, Arrangement b) {
    return Matmul{.size = size,
                  .precision = precision,
                  .arrangement = PerOperand{a, b, col_major},
                  .alignment = suggested,
                  .execution = Scope::warp,
                  .symbol = symbol};
  };
  const auto solver = [&](const char* symbol, SolverFunction function, SolverSize size) {
    return Solver{.function = function,
                  .size = size,
                  .precision = precision,
                  .execution = Scope::warp,
                  .batches_per_block = filters_per_warp,
                  .symbol = symbol};
  };
  return {
      std::string("using Real = ") + (precision == Precision::f64 ? "double;" : "float;") + source,
      {product("project", {measurements, states + 1, states}, col_major, col_major),
       product("innovate", {measurements, measurements, states}, col_major, row_major),
       solver("factor", SolverFunction::potrf, {measurements}),
       solver("whiten", SolverFunction::trsm, {measurements, states + 1}),
       product("correct", {states, states + 1, measurements}, row_major, col_major)}};
}

/// `count` is a multiple of filters_per_block.
inline gpu::Launch launch(Precision precision, std::int64_t count) {
  constexpr int numbers =
      (states + measurements) * (states + 1) + measurements * (states + measurements);
  return {
      {count / filters_per_block}, {32, warps}, filters_per_block * numbers * size_of(precision)};
}

/// One filter before its update, on the host.
struct Filter {
  reference::ElementType type;
  reference::Matrix belief;
  reference::Matrix h;
  reference::Matrix r;
  reference::Matrix z;

  Filter(Precision precision, reference::Random& random)
      : type{precision},
        belief(random_matrix(random, states, states + 1, type)),
        h(random_matrix(random, measurements, states, type)),
        r{measurements, measurements},
        z(random_matrix(random, measurements, 1, type)) {
    const reference::Matrix covariance = belief * adjoint(belief);
    for (int i = 0; i < states * states; ++i) {
      belief(i / states, i % states) = reference::rounded(covariance.values[i], type);
    }
    for (int i = 0; i < measurements; ++i) r(i, i) = random.integer(1, 4);
  }

  /// Below 1 for a right update. Checks the information form, which shares no step with the kernel:
  /// (I + P H^T R^-1 H) [P' | x'] = [P | x + P H^T R^-1 z].
  [[nodiscard]] double error_ratio(const reference::Bytes& updated_bytes) const {
    using reference::Matrix;
    const Matrix updated =
        adjoint(Matrix{states + 1, states, reference::unpack(updated_bytes, type)});
    Matrix gain = resized(belief, states, states) * adjoint(h);
    for (int i = 0; i < states * measurements; ++i)
      gain.values[i] /= r(i % measurements, i % measurements);
    Matrix innovation = h * updated;
    for (int i = 0; i < measurements; ++i) innovation(i, states) -= z(i, 0);
    const reference::Real scale = (1 + norm(gain * h)) * norm(belief);
    return static_cast<double>(norm(belief - updated - gain * innovation) /
                               (30 * scale * reference::unit_roundoff(type.precision)));
  }
};

/// One matrix of each filter, column-major, in a row.
inline reference::Bytes pack(const std::vector<Filter>& filters, reference::Matrix Filter::*which) {
  reference::Numbers all;
  for (const Filter& each : filters) {
    const reference::Matrix columns = adjoint(each.*which);
    all.insert(all.end(), columns.values.begin(), columns.values.end());
  }
  return reference::pack(all, filters.front().type);
}

}  // namespace inlay::kalman
