// The functions of inlay.linalg, as steps of one kernel each.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "codegen/standard/matrix_kernel.hpp"

namespace inlay::standard {
namespace {

using enum SolverFunction;
using enum SolverJob;

// Each function adds its steps, and returns the cause of a failure.
constexpr const char* singular = "it is singular or not finite, at pivot {}";
constexpr const char* bad_diagonal = "element {} of its diagonal is 0 or not finite";
constexpr const char* diverged = "it is not finite, or the iteration did not converge";

std::int64_t order(const Task& task) {
  const auto& shape = task.inputs[0].shape;
  require(shape[0] == shape[1], "a is {} x {}; it must be square", shape[0], shape[1]);
  return shape[0];
}

/// Loads A and B. Returns their size.
SolverSize load_system(const Task& task, MatrixKernel& kernel) {
  const auto& a = task.inputs[0].shape;
  const auto& b = task.inputs[1].shape;
  require(a[0] == b[0], "a is {} x {} and b is {} x {}; they must have as many rows", a[0], a[1],
          b[0], b[1]);
  kernel.load(0, "a");
  kernel.load(1, "b");
  return {a[0], a[1], b[1]};
}

/// An expression that adds up `term` over s.
std::string sum(const char* type, std::int64_t terms, const std::string& term) {
  return formatted(R"([&] {{
      {} sum = 0;
#pragma unroll 4
      for (int s = 0; s < {}; ++s) sum = sum + ({});
      return sum;
    }}())",
                   type, terms, term);
}

FillMode triangle(const Task& task) {
  return task.has("upper") ? FillMode::upper : FillMode::lower;
}

const char* cholesky(const Task& task, MatrixKernel& kernel) {
  task.allow({"upper"});
  kernel.load(0, "a");
  kernel.call({.function = potrf, .size = {order(task)}, .fill_mode = triangle(task)});
  kernel.store(task.inputs[0],
               formatted("i {} j ? a(p, i, j) : 0", task.has("upper") ? "<=" : ">="));
  return "it is not positive definite, or not finite, at order {}";
}

const char* cho_solve(const Task& task, MatrixKernel& kernel) {
  task.allow({"upper"});
  order(task);
  kernel.call({.function = potrs,
               .size = load_system(task, kernel),
               .fill_mode = triangle(task),
               .check_singular = true});
  kernel.store(task.inputs[1], "b(p, i, j)");
  return bad_diagonal;
}

const char* solve(const Task& task, MatrixKernel& kernel) {
  task.allow({});
  order(task);
  kernel.call({.function = gesv_partial_pivot, .size = load_system(task, kernel)});
  kernel.store(task.inputs[1], "b(p, i, j)");
  return singular;
}

const char* solve_triangular(const Task& task, MatrixKernel& kernel) {
  task.allow({"upper", "unit"});
  kernel.call({.function = trsm,
               .size = {order(task), load_system(task, kernel).k},
               .fill_mode = triangle(task),
               .diag = task.has("unit") ? Diag::unit : Diag::non_unit,
               .check_singular = true});
  kernel.store(task.inputs[1], "b(p, i, j)");
  return bad_diagonal;
}

void factor(const Task& task, MatrixKernel& kernel) {
  task.allow({});
  kernel.load(0, "a");
  kernel.call({.function = getrf_partial_pivot,
               .size = {task.inputs[0].shape[0], task.inputs[0].shape[1]}});
}

const char* inv(const Task& task, MatrixKernel& kernel) {
  const std::int64_t n = order(task);
  factor(task, kernel);
  kernel.call({.function = getri_partial_pivot, .size = {n}});
  kernel.store(task.inputs[0], "b(p, i, j)");
  return singular;
}

const char* slogdet(const Task& task, MatrixKernel& kernel) {
  const std::int64_t n = order(task);
  factor(task, kernel);
  kernel.call({.function = logdet_partial_pivot, .size = {n}});
  kernel.store(task.form({}), "sign(p)");
  kernel.store(task.form({}, DataType::real), "logdet(p)");
  return "";
}

const char* lu_factor(const Task& task, MatrixKernel& kernel) {
  factor(task, kernel);
  kernel.store(task.inputs[0], "a(p, i, j)");
  kernel.store({.precision = Precision::int32, .shape = {std::ranges::min(task.inputs[0].shape)}},
               "ipiv(p, i) - 1");
  return singular;
}

const char* lu_solve(const Task& task, MatrixKernel& kernel) {
  task.allow({"transposed", "conj_transposed"});
  const std::int64_t n = order(task);
  require(task.inputs[2].shape[0] == n, "there are {} pivots; there must be {}",
          task.inputs[2].shape[0], n);
  const SolverSize size = load_system(task, kernel);
  kernel.load(2, "ipiv");
  kernel.each(
      n, 1,
      formatted("if (unsigned(ipiv(p, i)) >= {}) ipiv(p, i) = i, a(p, i, i) = 0; ++ipiv(p, i);",
                n));
  kernel.call({.function = getrs_partial_pivot,
               .size = size,
               .transpose_mode = task.has("transposed")        ? TransposeMode::transposed
                                 : task.has("conj_transposed") ? TransposeMode::conj_transposed
                                                               : TransposeMode::non_transposed,
               .check_singular = true});
  kernel.store(task.inputs[1], "b(p, i, j)");
  return "element {} of its diagonal is 0 or not finite, or that pivot is out of range";
}

const char* qr(const Task& task, MatrixKernel& kernel) {
  task.allow({"complete"});
  const std::int64_t m = task.inputs[0].shape[0];
  const std::int64_t n = task.inputs[0].shape[1];
  const std::int64_t kept = task.has("complete") ? m : std::min(m, n);
  if (kept > n) kernel.declare("a", m, kept | 1);
  kernel.load(0, "a");
  kernel.call({.function = geqrf, .size = {m, n}});
  kernel.store(task.form({kept, n}), "i <= j ? a(p, i, j) : 0", 1);
  kernel.call({.function = ungqr, .size = {m, kept, std::min(m, n)}});
  kernel.store(task.form({m, kept}), "a(p, i, j)", 0);
  return "";
}

const char* hermitian(const Task& task, MatrixKernel& kernel) {
  task.allow({});
  const bool has_vectors = task.name == "eigh";
  kernel.load(0, "a");
  kernel.call(
      {.function = heev, .size = {order(task)}, .job = {has_vectors ? all_vectors : no_vectors}});
  kernel.store(task.form({order(task)}, DataType::real), "lambda(p, i)");
  if (has_vectors) kernel.store(task.inputs[0], "a(p, i, j)");
  return diverged;
}

const char* eig(const Task& task, MatrixKernel& kernel) {
  task.allow({});
  kernel.load(0, "a");
  kernel.call({.function = geev, .size = {order(task)}, .job = {all_vectors}});
  kernel.store(task.form({order(task)}, DataType::complex), "lambda(p, i)");
  kernel.store(task.form(task.inputs[0].shape, DataType::complex), "v(p, i, j)");
  return diverged;
}

const char* singular_values(const Task& task, MatrixKernel& kernel) {
  task.allow({"full_matrices"});
  const std::int64_t m = task.inputs[0].shape[0];
  const std::int64_t n = task.inputs[0].shape[1];
  const std::int64_t least = std::min(m, n);
  const SolverJob job = task.name == "svdvals"      ? no_vectors
                        : task.has("full_matrices") ? all_vectors
                                                    : some_vectors;
  kernel.load(0, "a");
  kernel.call({.function = gesvd, .size = {m, n}, .job = {job}});
  if (job != no_vectors) kernel.store(task.form({m, job == all_vectors ? m : least}), "u(p, i, j)");
  kernel.store(task.form({least}, DataType::real), "sigma(p, i)");
  if (job != no_vectors)
    kernel.store(task.form({job == all_vectors ? n : least, n}), "vt(p, i, j)");
  return diverged;
}

/// By the SVD, so that a matrix of low rank gets the shortest solution.
const char* lstsq(const Task& task, MatrixKernel& kernel) {
  task.allow({"cond="});
  const auto [m, n, k] = load_system(task, kernel);
  const std::int64_t least = std::min(m, n);
  require(k <= 1024, "b has {} columns; the limit is 1024", k);
  double cond = static_cast<double>(std::max(m, n)) *
                (task.inputs[0].precision == Precision::f64 ? 0x1p-52 : 0x1p-23);
  for (const std::string& option : task.options) {
    const char* const end = option.data() + option.size();
    const auto read = std::from_chars(option.data() + option.find('=') + 1, end, cond);
    require(read.ec == std::errc{} && read.ptr == end && cond >= 0 && std::isfinite(cond),
            "the option is {}; cond must be a finite number from 0 on", quote(option));
  }
  const std::string counts = formatted("sigma(p, s) > Real({}) * sigma(p, 0)", cond);
  kernel.declare("b", m, k);
  kernel.declare("y", least, k);
  kernel.call({.function = gesvd, .size = {m, n}, .job = {some_vectors}});
  kernel.multiply({least, k, m}, "conjugated(u(p, s, i))", "b(p, s, j)",
                  formatted("const int s = i; y(p, i, j) = {} ? sum : 0;", counts));
  kernel.multiply({m, k, least}, "u(p, i, s)", "y(p, s, j)", "b(p, i, j) = b(p, i, j) - sum;");
  kernel.store(task.form({n, k}),
               sum("Value", least,
                   counts + " ? conjugated(vt(p, s, i)) * y(p, s, j) * (1 / sigma(p, s)) : 0"));
  kernel.store(task.form({m > n ? k : 0}, DataType::real), sum("Real", m, "squared(b(p, s, i))"));
  kernel.store({.precision = Precision::int32}, sum("int", least, counts));
  kernel.store(task.form({least}, DataType::real), "sigma(p, i)");
  return diverged;
}

/// Loads an input, which must have this shape. Rows an odd distance apart suit either direction.
void load_as(const Task& task, MatrixKernel& kernel, int input, const std::string& slot,
             const std::vector<std::int64_t>& shape) {
  require(task.inputs[input].shape == shape, "input {} is {}; it must be {}", input + 1,
          join(task.inputs[input].shape, " x "), join(shape, " x "));
  kernel.declare(slot, shape[0], shape.size() == 2 ? shape[1] | 1 : 1);
  kernel.load(input, slot);
}

/// From L and its gradient G: L^-H M L^-1 / 2, where the Hermitian M is L^H G below the diagonal.
const char* cholesky_gradient(const Task& task, MatrixKernel& kernel) {
  task.allow({});
  const std::int64_t n = order(task);
  kernel.declare("b", n, n | 1);
  load_as(task, kernel, 0, "a", {n, n});
  load_as(task, kernel, 1, "g", {n, n});
  kernel.each(n, n, "if (i < j) a(p, i, j) = g(p, i, j) = 0;");
  kernel.multiply({n, n, n}, "conjugated(a(p, s, i))", "g(p, s, j)", R"(
          if (i == j) b(p, i, i) = real_part(sum) / 2;
          if (i > j) b(p, i, j) = sum / 2, b(p, j, i) = conjugated(sum / 2);)");
  kernel.call({.function = trsm, .size = {n, n}, .transpose_mode = TransposeMode::conj_transposed});
  kernel.call({.function = trsm, .size = {n, n}, .side = Side::right});
  kernel.store(task.inputs[0], "b(p, i, j)");
  return "";
}

/// From A^H, the solution's gradient G and the solution X: B, which is A^-H G, and -B X^H.
const char* solve_gradient(const Task& task, MatrixKernel& kernel) {
  load_as(task, kernel, 2, "x", task.inputs[1].shape);
  const char* const failure = solve(task, kernel);
  kernel.store(task.inputs[0],
               sum("Value", task.inputs[1].shape[1], "b(p, i, s) * conjugated(x(p, j, s)) * -1"));
  return failure;
}

/// From the vectors V, their gradient G, the values and theirs: V M V^H. Off its diagonal, M is the
/// skew part of V^H G over the gaps between the values, where 0 / 0 is 0.
const char* eigh_gradient(const Task& task, MatrixKernel& kernel) {
  task.allow({});
  const std::int64_t n = order(task);
  require(n <= 512, "the order is {}; the limit is 512", n);
  load_as(task, kernel, 0, "v", {n, n});
  load_as(task, kernel, 1, "g", {n, n});
  load_as(task, kernel, 2, "w", {n});
  load_as(task, kernel, 3, "d", {n});
  kernel.declare("t", n, n | 1);
  kernel.multiply({n, n, n}, "conjugated(v(p, s, i))", "g(p, s, j)", "t(p, i, j) = sum;");
  kernel.each(n, n, R"(
          const Value skew = t(p, i, j) - conjugated(t(p, j, i));
          const Real gap = 2 * real_part(w(p, j) - w(p, i));
          g(p, i, j) = i == j ? d(p, i) : skew / (gap == 0 && skew == 0 ? 1 : gap);)");
  kernel.multiply({n, n, n}, "v(p, i, s)", "g(p, s, j)", "t(p, i, j) = sum;");
  kernel.multiply({n, n, n}, "t(p, i, s)", "conjugated(v(p, j, s))", "g(p, i, j) = sum;");
  kernel.store(task.inputs[0], "g(p, i, j)");
  return "";
}

/// Arrays come by rows. On an H100, LU and above all eigenvectors are faster by columns. In global
/// memory only the eigenvectors repay that.
enum class Layout : std::uint8_t { rows, columns_on_chip, columns };

/// In the fastest room that takes the problem.
template <const char* (*Steps)(const Task&, MatrixKernel&), Layout How = Layout::rows>
Recipe recipe_of(const Task& task) {
  using Room = MatrixKernel::Room;
  const auto in = [&](Room room) {
    const bool by_rows = room == Room::global ? How != Layout::columns : How == Layout::rows;
    MatrixKernel kernel(task, room, by_rows ? Arrangement::row_major : Arrangement::col_major);
    const char* const failure = Steps(task, kernel);
    return kernel.finish(failure);
  };
  for (const Room room : {Room::shared_by_many, Room::shared, Room::shared_tightly}) {
    try {
      return in(room);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::bad_request) throw;
    }
  }
  return in(Room::global);
}

}  // namespace

std::vector<ArrayFunction> matrix_functions() {
  return {{"cholesky", {2}, recipe_of<cholesky>},
          {"cho_solve", {2, 2}, recipe_of<cho_solve>},
          {"solve", {2, 2}, recipe_of<solve, Layout::columns_on_chip>},
          {"solve_triangular", {2, 2}, recipe_of<solve_triangular>},
          {"inv", {2}, recipe_of<inv, Layout::columns_on_chip>},
          {"slogdet", {2}, recipe_of<slogdet, Layout::columns_on_chip>},
          {"lu_factor", {2}, recipe_of<lu_factor, Layout::columns_on_chip>},
          {"lu_solve", {2, 2, 1}, recipe_of<lu_solve>, 2},
          {"qr", {2}, recipe_of<qr>},
          {"lstsq", {2, 2}, recipe_of<lstsq>},
          {"eigh", {2}, recipe_of<hermitian, Layout::columns>},
          {"eigvalsh", {2}, recipe_of<hermitian, Layout::columns>},
          {"eig", {2}, recipe_of<eig>},
          {"svd", {2}, recipe_of<singular_values>},
          {"svdvals", {2}, recipe_of<singular_values>},
          {"cholesky_gradient", {2, 2}, recipe_of<cholesky_gradient>},
          {"solve_gradient", {2, 2, 2}, recipe_of<solve_gradient, Layout::columns_on_chip>},
          {"eigh_gradient", {2, 2, 1, 1}, recipe_of<eigh_gradient>}};
}

}  // namespace inlay::standard
