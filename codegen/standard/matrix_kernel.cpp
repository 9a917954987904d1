#include "codegen/standard/matrix_kernel.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "kernels/core/integer.hpp"

namespace inlay::standard {
namespace {

/// A step that finds the slots whole, and leaves them so.
std::string between_barriers(const std::string& step) {
  return formatted("    finish_fetches();\n    __syncthreads();\n    {};\n    __syncthreads();\n",
                   step);
}

/// A vector is one column, and a scalar one element.
std::string sides(std::vector<std::int64_t> shape) {
  shape.resize(2, 1);
  return join(shape);
}

std::string type_of(const ArrayForm& form) {
  if (is_integer(form.precision)) return "int";
  return form.data_type == DataType::complex ? "Complex" : "Real";
}

bool is_matrix(const SolverOperand& operand) {
  return std::ranges::count(std::array<std::string_view, 5>{"a", "b", "u", "v", "vt"},
                            operand.name) > 0;
}

/// A warp loads a row of A into its columns. At a distance of an odd multiple of 16 B, those start
/// in eight different banks, and stay aligned for the solver's vectors.
void pad_for_rows(Solver& solver, const Target& target) {
  SolverLeadingDimensions leading = traits(solver, target).leading_dimensions;
  const std::int64_t bytes = size_of(solver.precision, solver.data_type);
  if (leading.a * bytes % 32 == 0) leading.a += 16 / bytes;
  solver.leading_dimensions = leading;
}

}  // namespace

void MatrixKernel::declare(const std::string& slot, std::int64_t rows, std::int64_t columns) {
  const ArrayForm& form = task_.inputs[0];
  slots_[slot] = {"Value", Arrangement::row_major, columns, rows * columns,
                  rows * columns * size_of(form.precision, form.data_type)};
}

void MatrixKernel::load(int input, const std::string& slot) {
  steps_ += formatted("    all.load<{}, {}>({}, {});\n", sides(task_.inputs[input].shape),
                      room_ != Room::global, input, slot);
}

void MatrixKernel::call(Solver solver) {
  Pass& pass = recipe_.main;
  solver.precision = task_.inputs[0].precision;
  solver.data_type = task_.inputs[0].data_type;
  solver.arrangement = {arrangement_};
  solver.symbol = formatted("step{}", pass.functions.size());
  if (room_ == Room::global) solver.operand_memory = OperandMemory::global;
  if (room_ == Room::shared_by_many) solver.batches_per_block = suggested;
  if (!pass.functions.empty()) {
    solver.batches_per_block = pass.problems;
    solver.block_dim = pass.block;
  }
  if (const auto found = slots_.find("a"); found != slots_.end()) {
    // Each thread has a column of an inverse, and an odd distance puts them into different banks.
    const bool pads =
        solver.function == SolverFunction::getri_partial_pivot && room_ != Room::global;
    SolverLeadingDimensions leading{found->second.leading, pads ? solver.size.m | 1 : 0};
    if (slots_.contains("b")) leading.b = slots_.at("b").leading;
    solver.leading_dimensions = leading;
  } else if (room_ != Room::global) {
    solver.leading_dimensions = suggested;
    if (arrangement_ == Arrangement::col_major && room_ != Room::shared_tightly)
      pad_for_rows(solver, task_.target);
  }
  const SolverTraits shape = traits(solver, task_.target);
  std::vector<std::string> arguments;
  for (const SolverOperand& each : shape.operands) {
    constexpr std::array types{"Value", "Real", "int", "Complex"};
    const std::int64_t elements =
        each.name == "workspace" ? kernels::ceil_div(shape.workspace_size, shape.batches_per_block)
                                 : each.batch_stride;
    slots_.try_emplace(each.name, Slot{types.at(static_cast<int>(each.type)),
                                       is_matrix(each) ? arrangement_ : Arrangement::row_major,
                                       is_matrix(each) ? each.leading_dimension : 1, elements,
                                       elements * each.element_bytes});
    arguments.push_back(each.name + ".data");
  }
  // The solver has its own barriers.
  steps_ += formatted("    finish_fetches();\n    {}({});\n", *solver.symbol, join(arguments));
  pass.functions.emplace_back(solver);
  pass.block = shape.block_dim;
  pass.problems = shape.batches_per_block;
  static_bytes_ += shape.static_shared_memory_size;
}

void MatrixKernel::each(std::int64_t rows, std::int64_t columns, const std::string& statement) {
  steps_ += between_barriers(
      formatted("all.each<{}, {}>([&](int p, int i, int j) {{ {} }})", rows, columns, statement));
}

void MatrixKernel::multiply(SolverSize size, const std::string& left, const std::string& right,
                            const std::string& statement) {
  // On an H100 tiles of 4 x 4 are best, until they outnumber 256 threads. Registers hold 8 x 8 f32.
  const bool is_small = size_of(task_.inputs[0].precision, task_.inputs[0].data_type) == 4;
  const std::int64_t side = std::clamp<std::int64_t>(
      kernels::ceil_div<std::int64_t>(std::min(size.m, size.n), 16), 4, is_small ? 8 : 4);
  tiles_ = kernels::ceil_div(size.m, side) * kernels::ceil_div(size.n, side);
  steps_ += between_barriers(formatted(R"(all.multiply<{}, {}, {}, {}>(
        [&](int p, int i, int s) -> Value {{ return {}; }},
        [&](int p, int s, int j) -> Value {{ return {}; }},
        [&](int p, int i, int j, Value sum) {{ {} }}))",
                                       size.m, size.n, size.k, side, left, right, statement));
}

void MatrixKernel::store(const ArrayForm& result, const std::string& expression,
                         std::optional<std::size_t> place) {
  const std::size_t index = place.value_or(recipe_.results.size());
  if (std::ranges::count(result.shape, 0) == 0) {
    steps_ += formatted(
        "    all.store<{0}>(({1}*)given.results[{2}], [&](int p, int i, int j) {{ return failed(p) "
        "? poison<{1}>() : {1}({3}); }});\n",
        sides(result.shape), type_of(result), index, expression);
  }
  recipe_.results.resize(std::max(recipe_.results.size(), index + 1));
  recipe_.results[index] = result;
}

void MatrixKernel::choose_block(Pass& pass) const {
  std::int64_t bytes = 0;
  for (const auto& [name, slot] : slots_) bytes += slot.bytes;
  if (room_ == Room::shared_by_many)
    pass.problems = std::max<std::int64_t>(std::min(128 / tiles_, (48 << 10) / bytes), 1);
  const auto threads = kernels::round_up<std::int64_t>(tiles_ * pass.problems, 32);
  pass.block = {std::min<std::int64_t>(threads, 384)};
}

Recipe MatrixKernel::finish(std::string failure) const {
  Recipe recipe = recipe_;
  Pass& pass = recipe.main;
  if (pass.functions.empty()) choose_block(pass);
  std::string declarations;
  std::int64_t bytes = 0;
  for (const auto& [name, slot] : slots_) {
    const std::string steps = slot.arrangement == Arrangement::row_major
                                  ? formatted("{}, 1", slot.leading)
                                  : formatted("1, {}", slot.leading);
    declarations += formatted("  const Slot<{0}, {1}, {2}> {3}{{({0}*)(room + {4})}};\n", slot.type,
                              steps, slot.apart, name, bytes);
    bytes += kernels::round_up<std::int64_t>(slot.bytes * pass.problems, 16);
  }
  const bool is_global = room_ == Room::global;
  const std::int64_t starts = is_global ? 0 : bytes;
  pass.block_bytes = is_global ? kernels::round_up<std::int64_t>(bytes, 128) : 0;
  pass.shared_bytes = starts + 8 * std::ssize(task_.inputs) * pass.problems;
  require(pass.shared_bytes + static_bytes_ <= task_.target.max_shared_bytes(),
          "it needs {} B of shared memory", pass.shared_bytes + static_bytes_);
  pass.source =
      task_.preamble() +
      formatted(
          R"(
extern "C" __global__ void __launch_bounds__({0}) kernel(const __grid_constant__ ArrayArguments given) {{
  extern __shared__ __align__(16) char chip[];
  char* const room = {2};
{3}  const auto status = [&](int p) {{ return {4}; }};
  const auto failed = [&](int p) {{ return status(p) != 0; }};
  Problems<{0}, {1}> all{{given, blockIdx.x * {1}LL, (const char**)(chip + {5})}};
  do {{
    all.locate({6});
    __syncthreads();
{7}    all.store<1, 1>(given.info, [&](int p, int, int) {{
      if (failed(p) && given.has_failed) *given.has_failed = 1;
      return status(p);
    }});
    if (!{8}) break;
    __syncthreads();
  }} while ((all.first += gridDim.x * {1}LL) < given.count);
}}
)",
          pass.block.x, pass.problems,
          is_global ? formatted("in_global(given.workspace) + blockIdx.x * {}LL", pass.block_bytes)
                    : "chip",
          declarations, failure.empty() ? "0" : "info(p)", starts, task_.inputs.size(), steps_,
          is_global);
  recipe.failure = std::move(failure);
  return recipe;
}

}  // namespace inlay::standard
