#include "codegen/solver/crew.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "codegen/core/limits.hpp"

namespace inlay::codegen::solver {
namespace {

using kernels::ceil_div;

// From timing the tuner's kernels on an H100 with every crew and grid, at orders from 8 to 128.
// A thread's share of the matrix in the best crew, in 32-bit words:
constexpr int cholesky_words = 72;
constexpr int triangular_words = 96;
constexpr int qr_words = 64;
constexpr int lu_words = 80;
constexpr int iteration_words = 80;
constexpr int pivoted_lu_elements = 64;
// The largest matrices for which at most a warp, or half of one, is best:
constexpr int cholesky_half_warp_words = 1152;
constexpr int qr_warp_words = 4096;
constexpr int small_pivoted_lu_elements = 576;
// Cholesky goes by panels above this order, with at least this crew:
constexpr int small_cholesky_order = 12;
constexpr int least_panel_threads = 8;

// For these, no measurement is recorded.
constexpr int small_general_order = 7;
constexpr int most_crew_threads = 512;
constexpr int most_registers = 232;
constexpr int most_real_work = 3000;  // See Grid::work.
constexpr int most_complex_work = 800;

int ceil_power(int value) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(value, 1))));
}

int floor_power(int value) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(value, 1))));
}

/// Beyond this, threads have too little to do.
int most_useful_threads(const Workload& work) {
  if (work.family == Family::tridiagonal) return std::min(ceil_power(work.sides), warp_size);
  if (work.iterates()) return std::min(ceil_power(work.rows), warp_size);
  const int elements = std::max(work.rows * work.columns, work.side_length * work.sides);
  if (!work.tiles_a && work.sides == 0) return std::min(ceil_power(work.rows), warp_size);
  if (elements * work.words() <= 2048) return std::min(ceil_power(elements / 4), warp_size);
  return ceil_power(elements * work.words() / 32);
}

/// Steps search and sum down columns, and share one column along the rows.
int lanes_for(const Workload& work, int threads) {
  if (threads == 1) return 1;
  int lanes = work.pivots ? threads : std::min(threads, 16);
  if (work.family != Family::lu) {
    // Near square. Hermitian tiles need no more groups than lanes, and a reflector's sums over the
    // lanes cost more than sharing it.
    const int bias = work.family == Family::qr ? 2 : 1;
    lanes = 1;
    while (std::int64_t{lanes} * lanes * work.columns * bias < std::int64_t{threads} * work.rows) {
      lanes *= 2;
    }
  }
  // With no more groups than a panel has columns, no update is spent on finished ones.
  if (work.family == Family::cholesky && work.rows <= 64) {
    lanes = std::max({lanes, threads / kernels::solver::panel_width, 4});
  }
  lanes = std::max(std::min(lanes, ceil_power(work.rows)), threads / ceil_power(work.columns));
  return std::min({lanes, threads, warp_size});
}

Tiling tiling_of_sides(const Workload& work, int threads, int capacity) {
  if (work.sides == 0) return {1, threads, 1, 1, true, false};
  // Few lanes need few shuffles. In a substitution, a thread has all rows of a short side.
  const bool is_short = work.family != Family::qr && work.side_length * work.words() <= 32;
  // On an H100, 16 rows and not 8 took up to 20% off an inverse of these orders in f32.
  const bool is_tall =
      work.family != Family::qr && work.words() == 1 && !is_short && work.side_length <= 128;
  const int thread_rows = is_tall ? 16 : 8;
  const int wanted = std::max(threads / ceil_power(work.sides),
                              is_short ? 1 : ceil_power(work.side_length) / thread_rows);
  const int lanes = floor_power(std::clamp(wanted, 1, std::min({threads, warp_size})));
  const int groups = threads / lanes;
  const int rows = ceil_div(work.side_length, lanes);
  const int most_columns =
      std::clamp(std::min(capacity / 2, 4 * thread_rows / work.words()) / rows, 1, 8);
  const int columns = ceil_div(work.sides, groups);
  return {lanes, groups, rows, ceil_div(columns, ceil_div(columns, most_columns)), true, false};
}

/// Each thread of a crew computes every rotation, so a smaller crew wastes less. But a warp then
/// holds more matrices, and those of an even order start in the same banks.
int iterating_threads(const Workload& work, int most) {
  const int words = work.rows * work.columns * work.words();
  const bool has_vectors = work.vector_sides > 0;
  if (!has_vectors && !work.tiles_a)
    return work.rows <= 8 ? 1 : std::clamp(ceil_power(work.rows / 16), 4, most);
  if (!has_vectors && work.family == Family::eigen && most > 4 && words <= most * cholesky_words)
    return most / 2;
  const int apart = has_vectors || work.rows == 8 ? std::gcd(work.rows, warp_size) / 2 : 1;
  const int with_room = words * std::max(work.vector_sides, 1) / iteration_words + 1;
  return std::min(ceil_power(std::max({work.rows / 4, apart, with_room})), most);
}

}  // namespace

// A step has a fixed cost in each warp, so the best crew is the smallest whose tiles leave room for
// enough other warps.
int best_crew_threads(const Workload& work) {
  if (work.family == Family::tridiagonal) return most_useful_threads(work);
  if (work.family == Family::general) return work.rows <= small_general_order ? 1 : warp_size;
  const int elements = work.rows * work.columns * (work.is_complex ? work.words() / 2 : 1);
  const int a_words = work.rows * work.columns * work.words();
  // Small matrices: a thread for every two rows.
  int threads = std::min(ceil_power(static_cast<int>(std::sqrt(elements)) / 2), warp_size);
  if (work.iterates()) return iterating_threads(work, threads);
  const auto at_most = [](int total_words, int share) { return ceil_power(total_words / share); };
  if (work.family == Family::cholesky) {
    const int least = work.rows <= small_cholesky_order     ? ceil_power(work.rows / 3)
                      : a_words <= cholesky_half_warp_words ? 16
                                                            : 32;
    threads = std::max({std::min(threads, 4), least, at_most(a_words / 2, cholesky_words)});
  } else if (work.family == Family::triangular) {
    threads = std::max(
        threads, at_most(a_words + work.side_length * work.sides * work.words(), triangular_words));
  } else if (work.family == Family::qr) {
    threads = std::max(threads, std::min(at_most(a_words, qr_words),
                                         a_words <= qr_warp_words ? warp_size : most_crew_threads));
  } else if (work.pivots) {
    if (elements > small_pivoted_lu_elements)
      threads = std::max(warp_size, at_most(elements, pivoted_lu_elements));
  } else {
    threads = std::max(threads, at_most(a_words, lu_words));
  }
  // Where one warp's work comes between barriers, more than four mostly wait.
  threads = std::min(
      threads, work.family == Family::cholesky || work.pivots ? 4 * warp_size : most_crew_threads);
  for (int larger = threads; larger <= most_crew_threads; larger *= 2) {
    if (work.tiling(grid_for(work, larger, larger)).resident) return larger;
  }
  return threads;
}

Grid grid_for(const Workload& work, int crew_threads, int block_threads) {
  const int registers = std::min(register_share(block_threads), most_registers);
  const int lanes = lanes_for(work, crew_threads);
  // A step needs about half as many registers again as the tile.
  Grid grid{lanes, crew_threads / lanes, registers * 5 / 8 / work.words(),
            work.is_complex ? most_complex_work : most_real_work};
  if (!work.tiling(grid).resident && work.family != Family::svd) {
    // In memory, long runs down a column are what counts.
    grid.lanes = std::max(lanes, std::min({crew_threads, warp_size, ceil_power(work.rows)}));
    grid.groups = crew_threads / grid.lanes;
  }
  return grid;
}

std::int64_t static_shared_bytes(const Config& config, const Workload& work) {
  if (config.uses_panels) {
    return std::int64_t{kernels::solver::panel_width} * config.panel_rows() *
           config.panel_boards() * config.crew_places() * work.element_bytes;
  }
  if (config.crew_threads() <= warp_size || !work.tiles_a) return 0;
  const int board = kernels::round_up(work.rows, config.grid.lanes) + 1;
  return std::int64_t{config.boards} * config.crew_places() * board * work.element_bytes;
}

void place_crews(Config& config, const Workload& work) {
  const int callers = config.callers.threads();
  const int threads = config.crew_threads();
  config.sides = tiling_of_sides(work, threads, config.grid.capacity);
  const int usable =
      threads == 1 || callers < warp_size ? callers : callers / warp_size * warp_size;
  config.crews = std::min(config.batches, usable / threads);
}

void choose_crews(Config& config, const Workload& work, std::int64_t spare_shared_bytes) {
  constexpr std::int64_t most_static_bytes = 16 << 10;
  const int callers = config.callers.threads();
  config.boards = kernels::solver::boards_for_working_ahead;
  const auto set_crew = [&](int threads) {
    config.grid = grid_for(work, threads, callers);
    place_crews(config, work);
  };
  if (work.family == Family::general) {
    const bool has_warps = callers >= warp_size * config.batches;
    return set_crew(has_warps ? warp_size : callers < warp_size ? 1 : best_crew_threads(work));
  }
  // A part of a warp cannot keep step with crews that meet at the block's barrier.
  const bool may_be_wide = callers % warp_size == 0 && !work.iterates();
  const int most = std::min(floor_power(callers), may_be_wide ? max_block_threads : warp_size);
  int threads = std::min({floor_power(callers / config.batches), most_useful_threads(work), most});
  set_crew(threads);
  while (work.tiles_a && threads < most && !work.tiling(config.grid).resident) {
    set_crew(threads *= 2);
  }
  const auto fits = [&] {
    return static_shared_bytes(config, work) <= std::min(spare_shared_bytes, most_static_bytes);
  };
  config.uses_panels = work.family == Family::cholesky && work.tiles_a &&
                       config.callers.scope == kernels::Scope::block &&
                       threads >= least_panel_threads && work.rows > small_cholesky_order &&
                       work.tiling(config.grid).resident;
  if (!fits()) config.uses_panels = false;
  if (!fits() && work.family == Family::cholesky) config.boards = 2;
  if (!fits()) set_crew(warp_size);
}

int conflict_free_leading(const Workload& work, int length, int lines) {
  const int threads = best_crew_threads(work);
  const Grid grid = grid_for(work, threads, threads);
  const int banks = warp_size / work.words();  // As many lanes are served at once.
  const auto conflicts = [&](int leading, int lanes, int line_step) {
    std::array<int, warp_size> loads{};
    for (int lane = 0; lane < banks; ++lane) {
      const int line = lane / threads * lines + lane % threads / lanes * line_step;
      ++loads.at((std::int64_t{line} * leading + lane % threads % lanes) % banks);
    }
    return std::ranges::max(loads);
  };
  // A tile is loaded down its columns. Solves with a Cholesky factor, and of many sides, also go
  // along the rows. Rotations take a whole crew down the left vectors and along the right ones.
  const bool rotates = work.iterates() && work.vector_sides > 0;
  const bool crosses = work.family == Family::cholesky || work.family == Family::triangular ||
                       work.family == Family::general;
  // In conflicts of a load. These too follow timings on an H100, both streaming and on chip.
  const double along_weight = rotates && work.family == Family::svd ? 1 : crosses ? 1.0 / 8 : 0;
  constexpr double split_vector_weight = 0.75;
  constexpr double most_memory_weight = 12;
  constexpr int thread_bytes_per_weight = 24;
  // Padding counts once shared memory is what limits the resident warps.
  const double memory_weight =
      std::min(most_memory_weight,
               1.0 * length * lines * work.element_bytes / threads / thread_bytes_per_weight);
  const auto cost = [&](int leading) {
    const bool splits_vectors = leading * work.element_bytes % 16 != 0;
    return conflicts(leading, grid.lanes, std::max(threads / warp_size, 1)) +
           (rotates ? conflicts(leading, threads, 1) : 0) +
           conflicts(leading, 1, 1) * along_weight + (splits_vectors ? split_vector_weight : 0) +
           memory_weight * (leading - length) / length;
  };
  int best = length;
  for (int leading = length + 1; leading <= length + std::max(length / 4, 1); ++leading) {
    if (cost(leading) < cost(best)) best = leading;
  }
  return best;
}

}  // namespace inlay::codegen::solver
