// Substitution, and the functions that need nothing else.
#pragma once

#include "kernels/solver/call.cuh"
#include "kernels/solver/tile.cuh"

namespace inlay::kernels::solver {

/// Overwrites the tile with L^-1 times it. L is the lower triangle of `a`, of order Order at most.
///
/// When a slot's turn comes, each lane divides its row of both by the diagonal's fraction. The
/// exponent waits for the finished sum, whose terms it could overflow one by one. That leaves a
/// multiplication, a shuffle and a multiply-add on the path from one unknown to the next.
template <int Order, int MostUnrolled = 8, typename Plan, Tiling Shape, typename T>
INLAY_DEVICE void substitute(const View<T>& a, bool unit, Tile<Plan, Shape>& b) {
  // Unrolled, the loads from L run ahead. Past this many multiply-adds, that only slows the link.
  constexpr int work = Order * Shape.rows * Shape.columns * (is_complex<T> ? 4 : 1) / 2;
  // With one element a lane, a loop's own instructions would be a quarter of all.
  constexpr bool is_single = Shape.rows * Shape.columns == 1 && MostUnrolled > 2;
  constexpr int unroll = is_single ? Shape.lanes : min(Shape.lanes, work <= 512 ? MostUnrolled : 2);
  const int order = b.crew.bound(a.rows, Order);
  each_slot<ceil_div(Order, Shape.lanes)>(0, [&](int slot) {
    const int own = b.rows.index(slot);
    const Divisor<T> diagonal(unit ? from_real<T>(1) : a.get(own, own));
    const auto divided = [&](T value) { return unit ? value : diagonal.by_fraction(value); };
    const auto unknown = [&](int c) {
      return unit ? b.get(slot, c) : diagonal.by_exponent(b.get(slot, c));
    };
    b.each_column(0, [&](int c) { b.set(slot, c, divided(b.get(slot, c))); });
    const auto step = [&](int k) {
      T x[Shape.columns];
      b.each_column(0, [&](int c) { x[c] = b.rows.fetch(unknown(c), k); });
      const T* const column = a.data + a.offset(b.rows.index(0), k);
      b.rows.each(slot, [&](int r) {
        if ((r == slot && own <= k) || !a.has(b.rows.index(r), k)) return;
        const T element = a.read(column + a.offset(r * Shape.lanes, 0));
        const T factor = r == slot ? divided(element) : element;
        b.each_column(0, [&](int c) { b.set(r, c, subtract_product(b.get(r, c), factor, x[c])); });
      });
    };
    const int first = slot * Shape.lanes;
    each_start<Shape.lanes, unroll>(first, order, [&](int k) {
      each_slot<unroll>(0, [&](int i) {
        if (first + i < Order) step(k + i);
      });
    });
    b.each_column(0, [&](int c) { b.set(slot, c, unknown(c)); });
  });
}

struct Triangle {
  bool upper = false;
  bool unit = false;
};

template <int Columns, typename Plan, typename T>
INLAY_DEVICE void solve_in_blocks(const Crew<Plan>& crew, const View<T>& l, bool unit,
                                  const View<T>& b);

/// Solves a x = b in place, for a square `a`.
template <int Order, int Columns, typename Plan, typename T>
INLAY_DEVICE void solve_triangular(const Crew<Plan>& crew, const View<T>& a, Triangle triangle,
                                   const View<T>& b) {
  const View<T> l = triangle.upper ? a.reversed() : a;
  const View<T> x = triangle.upper ? b.upside_down() : b;
  if constexpr (is_blocked<Plan> && Columns > few_sides) {
    solve_in_blocks<Columns>(crew, l, triangle.unit, x);
  } else {
    each_block<Columns>(crew, x, [&](Sides<Plan>& tile) {
      tile.load();
      substitute<Order>(l, triangle.unit, tile);
      tile.store();
    });
  }
}

/// Makes B the identity, so that the solve that follows gives the inverse.
struct Identity {
  template <typename Plan>
  static INLAY_DEVICE void run(const Call<Plan>& call) {
    using T = typename Plan::Element;
    const View<T> b = call.template get<Role::b>();
    each_block<Plan::config.size.m>(call.crew, b, [&](Sides<Plan>& tile) {
      const int first = b.columns - tile.view.columns;
      tile.each_element([&](int r, int c) {
        tile.set(r, c, from_real<T>(tile.rows.index(r) == first + tile.columns.index(c) ? 1 : 0));
      });
      tile.store();
    });
  }
};

struct Trsm {
  template <typename Plan>
  static INLAY_DEVICE void run(const Call<Plan>& call) {
    constexpr Options options = Plan::config.options;
    constexpr int columns = options.right ? Plan::config.size.m : Plan::config.size.n;
    // X op(A) = B is op(A)^T X^T = B^T.
    constexpr bool transposed = options.transposed != options.right;
    solve_triangular<Call<Plan>::template rows<Role::a>, columns>(
        call.crew,
        call.template get<Role::a>().transposed(transposed).conjugates(options.conjugated),
        {options.upper != transposed, options.unit},
        call.template get<Role::b>().transposed(options.right));
  }
};

}  // namespace inlay::kernels::solver
