#include <algorithm>

#include "codegen/standard/recipe.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/linking.hpp"

namespace inlay::test {
namespace {

TEST_CASE(
    "the kernels on arrays link with no stack, and know that the arrays are in global memory") {
  using Shapes = std::vector<std::vector<std::int64_t>>;
  const auto [name, shapes] = GENERATE(
      table<std::string, Shapes>({{"eigh", {{3, 3}}},
                                  {"lstsq", {{9, 4}, {9, 2}}},
                                  {"cholesky", {{256, 256}}},
                                  {"cholesky_gradient", {{20, 20}, {20, 20}}},
                                  {"eigh_gradient", {{127, 127}, {127, 127}, {127}, {127}}},
                                  {"fftconv", {{700}, {300}}}}));
  standard::Task task{.name = name, .target = Target("sm_90")};
  for (const auto& shape : shapes) task.inputs.push_back({.shape = shape});
  const auto functions =
      name == "fftconv" ? standard::signal_functions() : standard::matrix_functions();
  const standard::Recipe recipe =
      std::ranges::find(functions, name, &standard::ArrayFunction::name)->recipe(task);
  check_mentions(check_inlines({recipe.main.source, recipe.main.functions}, task.target),
                 {shapes[0][0] < 256 ? "cp.async.ca" : "ld.global.f32", "st.global.f32"});
  if (const auto& first = recipe.preparation)
    check_inlines({first->source, first->functions}, task.target);
}

}  // namespace
}  // namespace inlay::test
