// Batched linear algebra and convolution on arrays in device memory. docs/arrays.md lists the
// functions, their options and their results.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/launch.hpp"

namespace inlay {

/// All of an array but its address. The last one or two axes are a vector or a matrix, and any
/// before them are a batch.
struct ArrayForm {
  Precision precision = Precision::f32;
  DataType data_type = DataType::real;
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> strides{};  ///< In elements, of any sign. Empty: dense and row-major.
};

/// One function, for inputs of certain forms. Making it checks them, and compiles nothing; the
/// first `run` in a process links or loads the kernels, which serve every batch shape.
class INLAY_API ArrayCall {
 public:
  /// `function` is a name and its options, as in "solve_triangular upper unit". Batches broadcast.
  ArrayCall(std::string_view function, const std::vector<ArrayForm>& inputs,
            const Target& target = Target::current());

  /// Each is dense and row-major. After the function's own come an int32 for each problem, which
  /// is 0 unless that one failed and has NaN as its results, and bytes of workspace.
  [[nodiscard]] const std::vector<ArrayForm>& results() const;

  /// Enqueues, and never waits. The inputs are only read.
  void run(std::span<const void* const> inputs, std::span<void* const> results,
           Stream stream = nullptr, std::optional<int> device = {}) const;

  /// Also waits for the stream, and returns whether any problem failed. That takes no copy.
  [[nodiscard]] bool run_and_check(std::span<const void* const> inputs,
                                   std::span<void* const> results, Stream stream = nullptr,
                                   std::optional<int> device = {}) const;

  /// The cause of a failure, from the problem's int32.
  [[nodiscard]] std::string failure(int info) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace inlay
