// Textbook linear algebra in extended precision.
#pragma once

#include <functional>

#include "src/reference/matrix.hpp"

namespace inlay::reference {

Matrix make_matrix(std::int64_t rows, std::int64_t columns,
                   const std::function<Number(std::int64_t, std::int64_t)>& element);
Matrix identity(std::int64_t rows, std::int64_t columns);
/// The top left corner, continued by zeros.
Matrix resized(const Matrix& a, std::int64_t rows, std::int64_t columns);
Matrix adjoint(const Matrix& a);
Matrix lower_part(const Matrix& a, bool unit = false);
Matrix upper_part(const Matrix& a, bool unit = false);
/// A square matrix with the vector `values` on its diagonal.
Matrix diagonal_matrix(const Matrix& values);
/// The diagonal as a vector; or the one `below` it, or for -1 the one above.
Matrix diagonal_of(const Matrix& a, int below = 0);

Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator*(Number factor, Matrix a);
Matrix operator-(Matrix a, const Matrix& b);

/// The 1-norm; NaN if an element is.
Real norm(const Matrix& a);

/// The lower factor of a positive definite matrix.
Matrix cholesky(Matrix a);

/// Both factors in one matrix, and LAPACK's vector beside it: ipiv or tau.
struct Factors {
  Matrix packed;
  Matrix scalars;
};

Factors lu(Matrix a, bool pivoting);
/// P^T L U. Without scalars there are no interchanges.
Matrix lu_product(const Factors& factors);

Factors qr(Matrix a);
/// The first `columns` of the product of as many reflectors as there are scalars.
Matrix q_of(const Factors& factors, std::int64_t columns);

}  // namespace inlay::reference
