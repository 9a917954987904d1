#include "src/reference/dense.hpp"

#include <algorithm>

namespace inlay::reference {
namespace {

using Index = std::int64_t;

/// Row `target` of `a` += factor * row `source` of `b`, from the column `first` on.
void add_row(Matrix& a, Index target, Number factor, const Matrix& b, Index source,
             Index first = 0) {
  if (factor == Real{0}) return;
  const Real re = factor.real();
  const Real im = factor.imag();
  for (Index j = first; j < a.columns; ++j) {
    const Number x = b(source, j);
    a(target, j) += Number(re * x.real() - im * x.imag(), re * x.imag() + im * x.real());
  }
}

void swap_rows(Matrix& a, Index one, Index other) {
  for (Index j = 0; j < a.columns; ++j) std::swap(a(one, j), a(other, j));
}

/// Multiplies the columns of `a` from `first` on by I - tau v v^H, for the k-th v of `packed`.
void reflect(Matrix& a, const Matrix& packed, Index k, Number tau, Index first) {
  const auto v = [&](Index i) { return i == k ? Number(1) : packed(i, k); };
  Matrix products{1, a.columns};
  for (Index i = k; i < a.rows; ++i) add_row(products, 0, std::conj(v(i)), a, i, first);
  for (Index i = k; i < a.rows; ++i) add_row(a, i, -tau * v(i), products, 0, first);
}

}  // namespace

Matrix make_matrix(Index rows, Index columns, const std::function<Number(Index, Index)>& element) {
  Matrix result{rows, columns};
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) result(i, j) = element(i, j);
  }
  return result;
}

Matrix identity(Index rows, Index columns) {
  return make_matrix(rows, columns, [](Index i, Index j) { return i == j ? 1 : 0; });
}

Matrix resized(const Matrix& a, Index rows, Index columns) {
  return make_matrix(rows, columns,
                     [&](Index i, Index j) { return i < a.rows && j < a.columns ? a(i, j) : 0; });
}

Matrix adjoint(const Matrix& a) {
  return transposed(a, TransposeMode::conj_transposed);
}

Matrix lower_part(const Matrix& a, bool unit) {
  return make_matrix(a.rows, a.columns, [&](Index i, Index j) {
    return i < j ? 0 : i == j && unit ? 1 : a(i, j);
  });
}

Matrix upper_part(const Matrix& a, bool unit) {
  return adjoint(lower_part(adjoint(a), unit));
}

Matrix diagonal_matrix(const Matrix& values) {
  return make_matrix(values.rows, values.rows,
                     [&](Index i, Index j) { return i == j ? values(i, 0) : 0; });
}

Matrix diagonal_of(const Matrix& a, int below) {
  return make_matrix(std::min(a.rows, a.columns) - std::abs(below), 1, [&](Index i, Index) {
    return a(i + std::max(below, 0), i + std::max(-below, 0));
  });
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix result{a.rows, b.columns};
  for (Index i = 0; i < a.rows; ++i) {
    for (Index k = 0; k < a.columns; ++k) add_row(result, i, a(i, k), b, k);
  }
  return result;
}

Matrix operator*(Number factor, Matrix a) {
  for (Number& value : a.values) value *= factor;
  return a;
}

Matrix operator-(Matrix a, const Matrix& b) {
  for (Index i = 0; i < a.rows; ++i) add_row(a, i, -1, b, i);
  return a;
}

Real norm(const Matrix& a) {
  Real largest = 0;
  for (Index j = 0; j < a.columns; ++j) {
    Real sum = 0;
    for (Index i = 0; i < a.rows; ++i) sum += std::sqrt(std::norm(a(i, j)));
    largest = worse(largest, sum);
  }
  return largest;
}

Matrix cholesky(Matrix a) {
  const Matrix packed = lu(std::move(a), false).packed;
  const Matrix unit = lower_part(packed, true);
  return make_matrix(packed.rows, packed.rows,
                     [&](Index i, Index j) { return unit(i, j) * std::sqrt(packed(j, j).real()); });
}

Factors lu(Matrix a, bool pivoting) {
  const Index steps = std::min(a.rows, a.columns);
  Matrix ipiv{pivoting ? steps : 0, 1};
  for (Index k = 0; k < steps; ++k) {
    if (pivoting) {
      Index pivot = k;
      for (Index i = k; i < a.rows; ++i) {
        if (std::norm(a(i, k)) > std::norm(a(pivot, k))) pivot = i;
      }
      swap_rows(a, k, pivot);
      ipiv(k, 0) = pivot + 1;
    }
    for (Index i = k + 1; i < a.rows; ++i) {
      a(i, k) /= a(k, k);
      add_row(a, i, -a(i, k), a, k, k + 1);
    }
  }
  return {a, ipiv};
}

Matrix lu_product(const Factors& factors) {
  const auto& [packed, ipiv] = factors;
  const Index steps = std::min(packed.rows, packed.columns);
  Matrix product = resized(lower_part(packed, true), packed.rows, steps) *
                   resized(upper_part(packed), steps, packed.columns);
  for (Index k = ipiv.rows - 1; k >= 0; --k) {
    const auto other = static_cast<Index>(ipiv(k, 0).real()) - 1;
    if (other < k || other >= packed.rows) return std::numeric_limits<Real>::quiet_NaN() * product;
    swap_rows(product, k, other);
  }
  return product;
}

Factors qr(Matrix a) {
  Matrix tau{std::min(a.rows, a.columns), 1};
  for (Index k = 0; k < tau.rows; ++k) {
    Real square = 0;
    for (Index i = k; i < a.rows; ++i) square += std::norm(a(i, k));
    const Number alpha = a(k, k);
    const Real beta = -std::copysign(std::sqrt(square), alpha.real());
    tau(k, 0) = (beta - alpha) / beta;
    for (Index i = k + 1; i < a.rows; ++i) a(i, k) /= alpha - beta;
    a(k, k) = beta;
    reflect(a, a, k, std::conj(tau(k, 0)), k + 1);
  }
  return {a, tau};
}

Matrix q_of(const Factors& factors, Index columns) {
  Matrix q = identity(factors.packed.rows, columns);
  for (Index k = factors.scalars.rows - 1; k >= 0; --k) {
    reflect(q, factors.packed, k, factors.scalars(k, 0), k);
  }
  return q;
}

}  // namespace inlay::reference
