// P A = L U, and solves with it.
#pragma once

#include "kernels/solver/column.cuh"
#include "kernels/solver/lu_rows.cuh"
#include "kernels/solver/triangular.cuh"

namespace inlay::kernels::solver {

/// Where interchanges have taken each of a thread's rows. The values stay in their slots until
/// they are stored, so an interchange costs one comparison a slot.
template <typename Plan, Tiling Shape>
class RowOrder {
 public:
  using Matrix = Tile<Plan, Shape>;
  using T = typename Plan::Element;

  int position[Shape.rows];

  INLAY_DEVICE explicit RowOrder(const Crew<Plan>& crew) {
    const typename Matrix::Rows rows(crew);
    rows.each(0, [&](int r) { position[r] = rows.index(r); });
  }

  INLAY_DEVICE void interchange(int one, int other) {
    Matrix::Rows::each(0, [&](int r) {
      position[r] = position[r] == one ? other : position[r] == other ? one : position[r];
    });
  }

  /// Writes each row of the tile to its position.
  INLAY_DEVICE void scatter(const Matrix& a) const {
    if constexpr (Shape.resident) sync_lanes();
    a.each_column(0, [&](int c) {
      T values[Shape.rows];
      a.rows.each(0, [&](int r) { values[r] = a.get(r, c); });
      if constexpr (!Shape.resident) sync_lanes();
      a.rows.each(0, [&](int r) {
        if constexpr (constant_indices) {
          T value = values[r];
          a.rows.each(0, [&](int from) { value = position[from] == r ? values[from] : value; });
          a.view.set(r, a.columns.index(c), value);
        } else {
          a.view.set(position[r], a.columns.index(c), values[r]);
        }
      });
    });
  }

 private:
  /// A single thread's matrix may be in its caller's registers. Selection costs rows^2 a column.
  static constexpr bool constant_indices =
      Plan::config.callers.scope == Scope::thread && Shape.resident && Shape.rows <= 8;

  static INLAY_DEVICE void sync_lanes() {
    if constexpr (Shape.lanes > 1) ptx::sync_warp(Crew<Plan>::mask);
  }
};

/// A pivot in one word. Of equally large candidates, the least word is the one that LAPACK takes.
struct PivotChoice {
  static constexpr unsigned unusable = 1U << 31;
  unsigned word;

  static INLAY_DEVICE unsigned of(unsigned position, unsigned row, bool negative) {
    return position << 16 | row << 1 | (negative ? 1 : 0);
  }
  [[nodiscard]] INLAY_DEVICE int position() const { return (word & ~unusable) >> 16; }
  [[nodiscard]] INLAY_DEVICE unsigned row() const { return (word & 0xffff) >> 1; }
  [[nodiscard]] INLAY_DEVICE bool is_negative() const { return (word & 1) != 0; }
};

template <typename Plan>
class LuFactorization {
  static constexpr Pivoting pivoting = Plan::config.options.pivoting;
  static constexpr bool partial = pivoting == Pivoting::partial;
  static constexpr int rows = Plan::config.size.m;
  static constexpr int columns = Plan::config.size.n;
  static constexpr int most_steps = min(rows, columns);
  static constexpr Tiling shape = Plan::config.grid.tiling(rows, columns);

 public:
  using T = typename Plan::Element;
  using Matrix = Tile<Plan, shape>;
  using Column = StepColumn<Plan, Matrix>;
  using Note = PivotChoice;
  static constexpr bool uses_all_rows = partial;

  INLAY_DEVICE LuFactorization(const Call<Plan>& call, typename Matrix::Values& values)
      : call_(call),
        a_(call.crew, call.template get<Role::a>(), values),
        order_(call.crew),
        pivots_(call.crew),
        steps_(min(call.size.m, call.size.n)) {}

  /// Returns the number of good pivots before the first bad one.
  INLAY_DEVICE int run() {
    a_.load();
    if constexpr (partial && Crew<Plan>::wide) {
      static_assert(Plan::config.boards == boards_for_working_ahead);
      constexpr bool has_rest = columns > rows || Plan::config.has(Role::n);
      eliminate_ahead<most_steps, has_rest>(call_.crew, a_, steps_, *this);
    } else {
      eliminate_in_order<most_steps>(call_.crew, a_, steps_, *this);
    }
    if constexpr (partial) {
      order_.scatter(a_);
      pivots_.store(call_.template get<Role::ipiv, int>());
    } else {
      a_.store();
    }
    return good_pivots_;
  }

  /// Chooses the pivot and makes the multipliers, which are 0 for rows that are done.
  INLAY_DEVICE PivotChoice prepare(Step step, Column& column) {
    PivotChoice choice{};
    T pivot{};
    if constexpr (partial) pivot = search(step, choice);
    if constexpr (!partial || is_complex<T>) pivot = of_pivot_row(step, choice, step.column);
    if constexpr (pivoting == Pivoting::modified) {
      const T sign = from_real<T>(real_part(pivot) < 0 ? 1 : -1);
      pivot = pivot - sign;
      if (column.is_owner() && a_.rows.index(step.row) == step.k) {
        a_.set(step.row, step.column, pivot);
        call_.template get<Role::sign>().set(step.k, sign);
      }
    }
    Divisor<T> divisor(is_zero(pivot) ? from_real<T>(1) : pivot);
    if constexpr (partial && !is_complex<T>) divisor.negate_if(choice.is_negative());
    a_.rows.each(step.row, [&](int r) {
      const bool below = partial ? is_candidate(step, r) && a_.rows.index(r) != choice.row()
                                 : r > step.row || a_.rows.index(r) > step.k;
      column.at[r] = below ? divisor.divide(a_.get(r, step.column)) : T{};
      if (below && column.is_owner()) a_.set(r, step.column, column.at[r]);
    });
    if (!is_usable(pivot)) choice.word |= PivotChoice::unusable;
    return choice;
  }

  INLAY_DEVICE void observe(Step step, PivotChoice pivot) {
    if (good_pivots_ == step.k && (pivot.word & PivotChoice::unusable) == 0) ++good_pivots_;
    if (!partial || step.k >= steps_) return;
    order_.interchange(step.k, pivot.position());
    pivots_.put(step.k, pivot.position() + 1);
  }

  INLAY_DEVICE void update(Step step, const Column& column, PivotChoice pivot, int c, bool wanted) {
    const T factor = of_pivot_row(step, pivot, c);
    if (!wanted) return;
    a_.rows.each(step.row, [&](int r) {
      a_.set(r, c, subtract_product(a_.get(r, c), column.at[r], factor));
    });
  }

 private:
  [[nodiscard]] INLAY_DEVICE bool is_candidate(Step step, int r) const {
    return order_.position[r] >= step.k && a_.rows.index(r) < a_.view.rows;
  }

  /// Returns the pivot's size. A real division can start from that, while the row is being found.
  INLAY_DEVICE T search(Step step, PivotChoice& choice) const {
    using Bits = BitsOf<RealOf<T>>;
    const auto size = [&](int r) {
      return is_candidate(step, r) ? size_bits(a_.get(r, step.column)) : Bits{0};
    };
    Bits largest = 0;
    a_.rows.each(0, [&](int r) { largest = max(largest, size(r)); });
    largest = a_.rows.maximum(largest);
    unsigned least = PivotChoice::of(0x7fff, 0, false);
    a_.rows.each(0, [&](int r) {
      const unsigned own = PivotChoice::of(order_.position[r], a_.rows.index(r),
                                           real_part(a_.get(r, step.column)) < 0);
      least = is_candidate(step, r) && size(r) == largest ? min(least, own) : least;
    });
    choice.word = ~a_.rows.maximum(~least);
    return from_real<T>(bit_cast<RealOf<T>>(largest));
  }

  /// The element of the pivot's row in the column slot c.
  [[nodiscard]] INLAY_DEVICE T of_pivot_row(Step step, PivotChoice pivot, int c) const {
    if constexpr (partial) {
      return a_.rows.fetch(a_.pick_row(pivot.row() / Matrix::Rows::width, c), pivot.row());
    } else {
      return a_.rows.fetch(a_.get(step.row, c), step.k);
    }
  }

  const Call<Plan>& call_;
  Matrix a_;
  RowOrder<Plan, shape> order_;
  Collector<Plan, int, most_steps> pivots_;
  int steps_;
  int good_pivots_ = 0;
};

template <typename Plan>
INLAY_DEVICE int lu_in_blocks(const Call<Plan>& call);

struct Getrf {
  /// `info` is the 1-based index of the first pivot that is 0 or not finite.
  template <typename Plan>
  static INLAY_DEVICE void run(const Call<Plan>& call) {
    constexpr Sizes most = Plan::config.size;
    const auto a = call.template get<Role::a>();
    const int steps = min(call.size.m, call.size.n);
    int good_pivots = 0;
    if constexpr (is_blocked<Plan>) {
      good_pivots = lu_in_blocks(call);
    } else if constexpr (Plan::config.by_rows) {
      typename RowLu<Plan, most.m, most.n>::Own own;
      good_pivots = RowLu<Plan, most.m, most.n>(call, a, 0, own).run();
    } else {
      typename LuFactorization<Plan>::Matrix::Values values;
      good_pivots = LuFactorization<Plan>(call, values).run();
    }
    call.report(good_pivots < steps ? good_pivots + 1 : 0);
    call.crew.sync();
    if constexpr (Plan::config.options.pivoting == Pivoting::none &&
                  (most.m != most.n || Call<Plan>::has_own_shape)) {
      // An overflow beyond the last pivot reaches only the last column, or row.
      call.report_unless_finite(a.transposed(call.is_wide()).column(max(steps - 1, 0)), steps + 1);
    }
  }
};

/// Applies the interchanges of `ipiv` to the rows of B, or undoes them.
template <bool Undo, typename Plan>
INLAY_DEVICE void interchange_rows(const Call<Plan>& call) {
  constexpr int order = Plan::config.size.m;
  constexpr int columns = Call<Plan>::template columns<Role::b>;
  const View<int> ipiv = call.template get<Role::ipiv, int>();
  const auto b = call.template get<Role::b>();
  // All groups have the same rows, so those within a warp share the work of following them.
  constexpr int lanes = min(Crew<Plan>::threads, 32);
  using Shared = RowOrder<Plan, Tiling{lanes, 1, ceil_div(order, lanes), 1, true, false}>;
  Shared part(call.crew);
  each_slot<order, order <= 8>(0, [&](int turn) {
    const int k = Undo ? order - 1 - turn : turn;
    if (k < ipiv.rows) part.interchange(k, ipiv.get(k) - 1);
  });
  RowOrder<Plan, Plan::config.sides> rows(call.crew);
  const typename Shared::Matrix::Rows owners(call.crew);
  Sides<Plan>::Rows::each(0, [&](int r) {
    constexpr int own_lanes = Plan::config.sides.lanes;
    const int position = part.position[r * own_lanes / lanes];
    rows.position[r] = own_lanes == lanes ? position : owners.fetch(position, rows.position[r]);
  });
  each_block<columns>(call.crew, b, [&](Sides<Plan>& tile) {
    tile.load();
    rows.scatter(tile);
  });
}

struct Getrs {
  template <typename Plan>
  static INLAY_DEVICE void run(const Call<Plan>& call) {
    constexpr Options options = Plan::config.options;
    constexpr bool pivoted = options.pivoting == Pivoting::partial;
    constexpr int order = Plan::config.size.m;
    constexpr int columns = Call<Plan>::template columns<Role::b>;
    const auto a =
        call.template get<Role::a>().transposed(options.transposed).conjugates(options.conjugated);
    const auto b = call.template get<Role::b>();
    if constexpr (pivoted && !options.transposed) interchange_rows<false>(call);
    solve_triangular<order, columns>(call.crew, a, {.unit = !options.transposed}, b);
    solve_triangular<order, columns>(call.crew, a, {.upper = true, .unit = options.transposed}, b);
    if constexpr (pivoted && options.transposed) interchange_rows<true>(call);
  }
};

}  // namespace inlay::kernels::solver
