#include "codegen/matmul/tiling.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <optional>

#include "base/format.hpp"
#include "codegen/core/limits.hpp"
#include "codegen/matmul/access.hpp"

namespace inlay::codegen::matmul {
namespace {

using kernels::ceil_div;
using kernels::matmul::Operand;
using kernels::matmul::Part;

constexpr int addressing_registers = 32;  // From ptxas's reports on the link tests' kernels.
// About half of what a thread may have: the caller's own values need room too.
constexpr int most_accumulator_registers = 72;
// Past about this many instructions in a loop's body, linking slows and nothing gets faster.
constexpr int unrolled_instructions = 300;
// Only few threads, or an accumulator that the caller asked for, may take more than this.
constexpr int most_registers = 168;

// Batched products on an H100 are fastest with about this many outputs a thread.
constexpr int small_tile_outputs = 16;
constexpr int large_tile_outputs = 32;
// With inputs of 8 or 16 bits the tensor cores wait for shared memory, and each warp reads its own
// rows and columns. So at most one warp for each scheduler takes as large a tile as its registers
// hold.
constexpr int few_threads = 4 * warp_size;
constexpr int few_threads_accumulator_registers = 128;

// The cost model's cycles are a scheduler's, so an FMA in f32 takes one. They are fitted to whole
// products on Hopper, repeated on chip: 90 sizes, each with many tiles and blocks. The units
// overlap, so a term is less than the time for which it holds its own.
constexpr double atom_cycles = 1;
constexpr double f64_atom_cycles = 25;
constexpr double load_cycles = 0.7;       // To issue one,
constexpr double wavefront_cycles = 1.5;  // and for each 128 bytes, or each turn of a bank.
constexpr double finish_cycles = 30;
constexpr double store_cycles = 3;  // To issue a load of C, and the store.
// These are guesses.
constexpr double global_wavefront_cycles = 4;
constexpr double exchange_cycles = 8;  // For a register of sums, each time that lanes add theirs.

/// The oldest target with tensor cores for these inputs; 0 if there is none.
int first_mma_capability(const Problem& problem) {
  using enum Precision;
  const Precision a = problem.left().precision;
  const Precision b = problem.right().precision;
  const auto both = [&](auto... types) { return ((a == types) || ...) && ((b == types) || ...); };
  if (problem.has_diagonal && (!both(f64) || problem.is_complex)) return 0;
  if (problem.sum == f64) return both(f64) ? 80 : 0;
  if (problem.sum == uint32) return both(int8, uint8) && !problem.is_complex ? 75 : 0;
  if (both(f16)) return 75;
  if (both(bf16) || both(tf32) || problem.compute == Compute::split) return 80;
  return both(e4m3, e5m2) ? 89 : 0;
}

bool suits_few_threads(const Problem& problem, Engine engine) {
  const std::int64_t outputs = std::int64_t{problem.extent.rows} * problem.extent.columns;
  return engine == Engine::mma && problem.left().element_bytes <= 2 && !problem.has_accumulator &&
         outputs <= few_threads * few_threads_accumulator_registers / problem.sum_words();
}

struct Candidate {
  Config config;
  int accumulator_registers;
  int operand_registers;
  int step_instructions;
  double step_cycles;  // For one warp.
  double sum_cycles;   // To store a register of sums.
};

bool may_split_depth(const Problem& problem, int threads) {
  const auto [rows, columns, depth] = problem.extent;
  return !problem.has_accumulator && threads % warp_size == 0 &&
         (is_matrix_vector(problem) || std::int64_t{2} * rows * columns <= threads);
}

/// How the lanes of FmaEngine meet in shared memory.
struct Lanes {
  bool left_in_pairs = true;  // Two lanes read one address, which halves a wide load's wavefronts.
  bool right_in_pairs = true;
  bool collide_in_right = false;  // Eight lines fill the banks, and about half of the eights wrap.
  bool collide_in_result = false;
};

/// Tiles are dealt in squares if both counts are even, and else row by row. The model does not
/// follow the lanes of a triangle, an accumulator or a split depth, and hopes for the best.
Lanes follow_lanes(const Config& config, const Problem& problem) {
  const int threads = config.callers.threads();
  if (!problem.shared || threads == 1 || config.part != Part::whole || problem.has_accumulator ||
      may_split_depth(problem, threads)) {
    return {};
  }
  const int down = ceil_div(config.extent.rows, config.tiling.rows);
  const int across = ceil_div(config.extent.columns, config.tiling.columns);
  const int bytes = problem.result().element_bytes;
  const int row = across * config.right.run() * bytes;
  const int pitch = problem.result().leading * config.left.run() * bytes;
  return {.left_in_pairs = down == 1 || across % 2 == 0,
          .right_in_pairs = across <= 2 || (down % 2 == 0 && across % 2 == 0),
          .collide_in_right = config.right.depth_contiguous && across > 8 && across % 8 != 0,
          .collide_in_result =
              (pitch - row) % bank_row_bytes != 0 && std::gcd(pitch, bank_row_bytes) != row};
}

/// To load one depth of an outer index of a factor.
double wavefronts(const Storage& factor, const Operand& use, int split, bool in_pairs) {
  const int access_bytes = use.vector * factor.element_bytes;
  const double count = std::max(access_bytes / (in_pairs ? 8.0 : 4.0), 1.0) / use.vector;
  if (!factor.depth_contiguous || factor.lines == 1) return count;
  const int period = std::gcd(factor.leading * factor.element_bytes, bank_row_bytes);
  return count * std::clamp(period / (access_bytes * split), 1, 4);  // Bank conflicts.
}

Candidate make_candidate(Config config, const Problem& problem, Tiling tiling) {
  config.left = factor_access(problem, problem.left(), tiling.engine, tiling.rows);
  config.right = factor_access(problem, problem.right(), tiling.engine, tiling.columns);
  const int words = problem.sum_words();
  const bool is_whole = config.part == Part::whole;
  int area = tiling.rows * tiling.columns;
  const int edge = tiling.rows + tiling.columns;
  const int products = problem.is_complex ? 4 : 1;
  const int copies = problem.is_scaled ? 2 : 1;  // A stage's sums are kept apart.
  const double wavefront = problem.shared ? wavefront_cycles : global_wavefront_cycles;
  const auto store = [&](bool collides) {
    return store_cycles / config.result.vector + (collides ? 4 : 2) * wavefront;
  };
  if (tiling.engine == Engine::mma) {
    tiling.depth_step = mma_depth(problem.left().precision);
    config.tiling = tiling;
    config.result = result_access(problem, is_whole ? 2 : 1);
    const bool is_split = problem.compute == Compute::split;
    const int operand_registers = edge / 4 * words;
    const int atoms = area / 128 * products * (is_split ? 3 : 1);
    return {config,
            area / warp_size * words * copies,
            (is_split ? 3 : 2) * operand_registers,
            4 * (atoms + operand_registers),
            (problem.sum == Precision::f64 ? f64_atom_cycles : atom_cycles) * atoms +
                (is_split ? 2 : 1) * wavefront * operand_registers,
            store(false)};
  }
  const auto along_depth = [](const Operand& use) { return use.depth_contiguous ? use.vector : 1; };
  tiling.depth_step = std::max(along_depth(config.left), along_depth(config.right));
  config.tiling = tiling;
  config.result = result_access(problem, is_whole ? config.right.run() : 1);
  for (int slot = 0; !is_whole && slot < tiling.rows * tiling.columns; ++slot)
    area -= config.needs_slot(slot) ? 0 : 1;
  const Lanes lanes = follow_lanes(config, problem);
  const auto load = [&](const Storage& factor, const Operand& use, bool in_pairs, bool collides) {
    return load_cycles / use.vector +
           wavefront * wavefronts(factor, use, tiling.depth_split, in_pairs) * (collides ? 1.5 : 1);
  };
  const double loads = tiling.rows * load(problem.left(), config.left, lanes.left_in_pairs, false) +
                       tiling.columns * load(problem.right(), config.right, lanes.right_in_pairs,
                                             lanes.collide_in_right);
  const int instructions =
      (area + (problem.has_diagonal ? tiling.rows : 0)) * products * tiling.depth_step;
  return {config,
          area * words * copies,
          edge * tiling.depth_step * words,
          instructions + edge,
          instructions * size_of(problem.sum) / 4.0 + loads * tiling.depth_step,
          store(lanes.collide_in_result)};
}

std::vector<Tiling> tilings(const Problem& problem, Engine engine, int threads, Part part) {
  const auto [rows, columns, depth] = problem.extent;
  if (problem.has_whole_rows) {
    return {{.engine = engine,
             .rows = kernels::round_up(ceil_div(rows, threads / warp_size), 16),
             .columns = kernels::round_up(columns, 8),
             .depth_split = 1,
             .is_interleaved = true}};
  }
  std::vector<Tiling> list;
  if (engine == Engine::mma) {
    for (int r = 16; r < std::min(rows, 128) + 16; r += 16) {
      for (int c = 8; c < std::min(columns, 128) + 8; c += 8) list.push_back({engine, r, c, 1});
    }
    return list;
  }
  const bool splits = may_split_depth(problem, threads);
  const int longest = problem.has_accumulator || part != Part::whole ? 16
                      : splits || threads == 1                       ? 8
                                                                     : 12;
  const int headroom = std::numeric_limits<int>::max() - depth + 1;  // For the loop's last step.
  for (int split = 1; split <= (splits ? std::min({warp_size, depth, headroom}) : 1); split *= 2) {
    for (int r = 1; r <= std::min(rows, longest); ++r) {
      for (int c = 1; c <= std::min(columns, longest); ++c) list.push_back({engine, r, c, split});
    }
  }
  return list;
}

/// Tiles of the unit that has most.
std::int64_t rounds(const Config& config) {
  const Tiling& tiling = config.tiling;
  const int unit_threads = tiling.engine == Engine::mma ? warp_size : tiling.depth_split;
  return ceil_div<std::int64_t>(config.tiles(), config.callers.threads() / unit_threads);
}

/// The time of the thread that has most to do.
double total_cycles(const Candidate& candidate) {
  const Config& config = candidate.config;
  const Tiling& tiling = config.tiling;
  const auto steps =
      ceil_div<std::int64_t>(config.extent.depth, tiling.depth_step * tiling.depth_split);
  const int exchanges = std::countr_zero(static_cast<unsigned>(tiling.depth_split));
  const double finish = finish_cycles + candidate.accumulator_registers *
                                            (candidate.sum_cycles + exchange_cycles * exchanges);
  return rounds(config) * (steps * candidate.step_cycles + finish);
}

std::string engine_name(const Tiling& tiling, const Problem& problem, const Target& target) {
  if (tiling.engine == Engine::fma) {
    return formatted("fma.{}x{}{}", tiling.rows, tiling.columns,
                     tiling.depth_split > 1 ? formatted(".split{}", tiling.depth_split) : "");
  }
  if (tiling.engine == Engine::wgmma) {
    const int width =
        problem.sums_apart() ? std::gcd(tiling.columns, 128) : std::min(tiling.columns, 256);
    return formatted("wgmma.m64n{}k{}", std::bit_floor<unsigned>(width), tiling.depth_step);
  }
  if (problem.sum == Precision::f64 && target.capability() < 90) return "mma.m8n8k4";
  if (target.capability() < 80) return is_integer(problem.sum) ? "mma.m8n8k16" : "mma.m16n8k8";
  return formatted("mma.m16n8k{}", tiling.depth_step);
}

std::string arithmetic_name(const Problem& problem, Engine engine) {
  if (problem.is_scaled) return ".scaled";
  if (problem.compute == Compute::rounded) return ".rounded";
  return problem.compute == Compute::split && engine != Engine::fma ? ".3xtf32" : "";
}

}  // namespace

bool is_matrix_vector(const Problem& problem) {
  return std::min(problem.extent.rows, problem.extent.columns) == 1;
}

Engine choose_engine(const Problem& problem, int threads, const Target& target) {
  const int first = first_mma_capability(problem);
  return first != 0 && first <= target.capability() && threads % warp_size == 0 &&
                 !is_matrix_vector(problem)
             ? Engine::mma
             : Engine::fma;
}

int suggested_threads(const Problem& problem, const Target& target) {
  const auto [rows, columns, depth] = problem.extent;
  const std::int64_t outputs = std::int64_t{rows} * columns;
  std::int64_t wanted = 0;
  if (problem.has_whole_rows) {
    // From the rows alone, so that products which chain get the same block.
    int warps = ceil_div(rows, 16);
    while (warps > 12) warps = ceil_div(warps, 2);
    return warps * warp_size;
  }
  if (problem.has_accumulator) {
    // 64 registers of sums a thread; from 256 threads on, up to 128.
    const std::int64_t words = outputs * problem.sum_words() * (problem.is_scaled ? 2 : 1);
    wanted = std::max(std::min<std::int64_t>(words / 64, 256), words / 128);
    wanted = std::max<std::int64_t>(wanted, std::min<std::int64_t>(outputs / 16, 128));
    return static_cast<int>(
        std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(wanted, 32, 1024)));
  }
  if (is_matrix_vector(problem)) {
    wanted = outputs * depth / 32;
  } else {
    const Engine engine = choose_engine(problem, warp_size, target);
    const bool has_small_tiles =
        engine == Engine::mma ? problem.left().element_bytes > 2 : outputs <= 1024;
    wanted = outputs / (has_small_tiles ? small_tile_outputs : large_tile_outputs);
    if (suits_few_threads(problem, engine)) wanted = std::min<std::int64_t>(wanted, few_threads);
  }
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<std::int64_t>(wanted, 32, 256)));
}

std::optional<double> choose_tiling(Config& config, const Problem& problem, Engine engine,
                                    const std::optional<Tiling>& given) {
  const int threads = config.callers.threads();
  const bool are_few =
      threads <= few_threads && problem.scope == Scope::block && suits_few_threads(problem, engine);
  const int most_sums = are_few ? few_threads_accumulator_registers : most_accumulator_registers;
  const int budget =
      std::min(register_share(threads + (config.ring.has_feeder ? warp_size : 0)),
               problem.has_accumulator || are_few ? max_thread_registers : most_registers);
  std::optional<Candidate> best;
  std::pair<int, double> lowest;  // Registers over the budget, then cycles.
  for (const Tiling& tiling :
       given ? std::vector{*given} : tilings(problem, engine, threads, config.part)) {
    const Candidate candidate = make_candidate(config, problem, tiling);
    if (problem.has_accumulator
            ? rounds(candidate.config) > 1 || candidate.accumulator_registers > budget
            : candidate.accumulator_registers > most_sums) {
      continue;
    }
    const int registers =
        candidate.accumulator_registers + candidate.operand_registers + addressing_registers;
    const std::pair cost{std::max(registers - budget, 0), total_cycles(candidate)};
    if (best && cost >= lowest) continue;
    lowest = cost;
    best = candidate;
  }
  if (!best) return {};
  config = best->config;
  const int steps = config.extent.depth / (config.tiling.depth_step * config.tiling.depth_split);
  // Shared memory leaves room for few blocks, so a block must overlap its own loads with products.
  // Split factors and a triangle's long tiles take too many registers for that.
  const bool is_whole_block = problem.scope == Scope::block && config.part == Part::whole;
  const bool overlaps = (problem.has_accumulator || is_whole_block) &&
                        (problem.compute != Compute::split || engine == Engine::fma);
  const int instructions = unrolled_instructions * (overlaps ? 8 : 1);
  // With 64 registers, the loads that unrolling moves forward would spill.
  const int most = budget <= 64 ? 1 : std::max(instructions / best->step_instructions, 1);
  config.tiling.unroll = steps <= most || problem.left().in_registers
                             ? std::max(steps, 1)
                             : static_cast<int>(std::bit_floor<unsigned>(std::min(most, 8)));
  return lowest.second;
}

std::string algorithm_name(const Config& config, const Problem& problem, const Target& target) {
  const char* const copies = config.ring.has_tma         ? "tma+"
                             : target.capability() >= 80 ? "cp.async+"
                                                         : "copy+";
  return (config.ring.stage_bytes > 0 ? copies : "") + engine_name(config.tiling, problem, target) +
         arithmetic_name(problem, config.tiling.engine);
}

}  // namespace inlay::codegen::matmul
