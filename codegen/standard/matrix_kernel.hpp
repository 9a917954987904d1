// Writes a kernel that gathers matrices, calls solvers on them, and stores results.
#pragma once

#include <map>

#include "codegen/standard/recipe.hpp"
#include "inlay/solver.hpp"

namespace inlay::standard {

/// Steps run in the order in which they are added; all but `load` and `store` have barriers.
/// They meet in slots, which have the names of the solvers' operands. In an expression, a(p, i, j)
/// is an element of the slot `a` for the problem p, and i and j are the row and the column that it
/// is to give.
class MatrixKernel {
 public:
  /// Where the slots lie, from the fastest on.
  enum class Room { shared_by_many, shared, shared_tightly, global };

  MatrixKernel(const Task& task, Room room, Arrangement arrangement)
      : task_(task), room_(room), arrangement_(arrangement) {}

  /// Declares a row-major slot that no solver has, or gives a solver's a longer row than it needs.
  void declare(const std::string& slot, std::int64_t rows, std::int64_t columns);
  void load(int input, const std::string& slot);
  /// The kernel sets the types, the layouts and the block.
  void call(Solver solver);
  /// Runs a statement for each p, i and j.
  void each(std::int64_t rows, std::int64_t columns, const std::string& statement);
  /// Runs a statement for each p, i and j, with the `sum` over s of `left`, an expression in p, i
  /// and s, times `right`, one in p, s and j. The statement writes to neither.
  void multiply(SolverSize size, const std::string& left, const std::string& right,
                const std::string& statement);
  /// The next result, or that at `place`. It is NaN where `info` is set, if there is a failure.
  void store(const ArrayForm& result, const std::string& expression,
             std::optional<std::size_t> place = {});

  /// Refuses slots that do not fit their room.
  [[nodiscard]] Recipe finish(std::string failure) const;

 private:
  struct Slot {
    std::string type;
    Arrangement arrangement;
    std::int64_t leading;
    std::int64_t apart;  ///< Elements from one problem to the next.
    std::int64_t bytes;  ///< For one problem.
  };

  /// For a kernel with no solver: a thread for each tile of its products.
  void choose_block(Pass& pass) const;

  const Task& task_;
  Room room_;
  Arrangement arrangement_;
  std::map<std::string, Slot> slots_;
  std::string steps_;
  Recipe recipe_{};
  std::int64_t static_bytes_ = 0;
  std::int64_t tiles_ = 1;  ///< Of one problem's last product.
};

}  // namespace inlay::standard
