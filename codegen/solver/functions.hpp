// What each function takes and which device routine it is.
#pragma once

#include <string>
#include <vector>

#include "inlay/solver.hpp"
#include "kernels/solver/config.hpp"

namespace inlay::codegen::solver {

using kernels::solver::Extent;
using kernels::solver::Role;

/// By default, functions of a family that pivot alike get the same block for the same matrix.
enum class Family { cholesky, lu, triangular, qr, tridiagonal, eigen, svd };

struct Argument {
  std::string name;
  Role role;
  Extent rows;
  Extent columns = Extent::one;
  SolverOperand::Type type = SolverOperand::Type::value;
  bool is_written = true;
  int matrix = -1;  ///< Its place in `arrangement` and `leading_dimensions`, if it has one.
};

struct Function {
  Family family;
  std::string header;     ///< In kernels/solver.
  std::string routine;    ///< A type there.
  std::string algorithm;  ///< The first word of the description's.
  std::vector<Argument> arguments;
  bool tiles_a = false;  ///< It works on tiles of A, and not only on B.
  kernels::solver::Options options{};
};

/// Refuses fields and sizes that the function has no meaning for.
Function function_of(const Solver& request);

}  // namespace inlay::codegen::solver
