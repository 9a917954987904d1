#include "codegen/fft/choice.hpp"

#include <algorithm>
#include <bit>

#include "codegen/core/hardware.hpp"

namespace inlay::codegen::fft {
namespace {

// On chip on an H100, one thread did 17 and 60 points of f32 over twice as fast as several did.
constexpr int lone_thread_bytes = 512;
constexpr int least_on_chip_threads = 64;
constexpr int most_on_chip_threads = 256;

/// For a power of two, from `inlay tune` on an H100: two passes if they leave a transform enough
/// threads for its caller to read long runs, and a thread at most 64 registers of data.
int measured_threads(const Problem& problem, int points) {
  if (points <= 4) return std::max(points / 2, 1);
  if (points > 4096) return points / 32;
  const bool is_narrow = problem.value_bytes == 8;
  if (problem.on_chip && is_narrow && points <= 1024 &&
      problem.form.kind == kernels::fft::Kind::c2c)
    return 1 << std::countr_zero(static_cast<unsigned>(points)) / 2;  // Always two passes.
  const int root = 1 << (std::countr_zero(static_cast<unsigned>(points)) + (is_narrow ? 1 : 0)) / 2;
  // A real transform's spectrum starts off a sector, and untangling it takes more registers.
  const bool is_real = problem.form.kind != kernels::fft::Kind::c2c;
  const int least = std::min(points / 4, is_real && is_narrow ? 16 : 4);
  return std::max({root, least, points / (points == 1024 && is_narrow && !is_real ? 32 : 16)});
}

/// 0 if the cost model has to say.
int known_threads(const Problem& problem, int points) {
  if (problem.scope == Scope::thread) return 0;
  const bool is_power_of_two = std::has_single_bit(static_cast<unsigned>(points));
  if (problem.on_chip &&
      (is_power_of_two ? 2 * points * problem.value_bytes <= lone_thread_bytes
                       : points * problem.value_bytes <= lone_thread_bytes &&
                             largest_prime_factor(points) <= kernels::fft::max_prime_radix)) {
    return 1;
  }
  return problem.scope == Scope::block && is_power_of_two ? measured_threads(problem, points) : 0;
}

/// On chip the losses are the idle lanes of a block's last warp, and warps that wait for each other
/// or load the four schedulers unevenly.
int on_chip_rows(int threads, int most) {
  for (const int block : {warp_size, 2 * warp_size, 4 * warp_size}) {
    if (warp_size % threads != 0 && threads <= block && block % threads <= block / 16)
      return std::min(block / threads, most);
  }
  int best = std::min(ceil_div(least_on_chip_threads, threads), most);
  const auto filled = [&](int rows) {
    return 1.0 * rows * threads / round_up(rows * threads, warp_size);
  };
  for (int rows = best + 1; rows <= std::min(most, most_on_chip_threads / threads); ++rows) {
    if (filled(rows) > 1.03 * filled(best)) best = rows;
  }
  return best;
}

}  // namespace

Choice fastest(const Problem& problem, std::vector<Candidate> list,
               std::optional<std::int64_t> given) {
  const int size = problem.sizes[0];
  const auto known = std::ranges::find(list, known_threads(problem, problem.form.points(size)),
                                       &Candidate::threads);
  if (known != list.end()) list = {*known};
  const int bytes = problem.bytes(problem.form.signal(size));
  Choice best;
  for (const Candidate& each : list) {
    const int most = most_rows(problem, size, each);
    const int rows = given             ? static_cast<int>(*given)
                     : problem.on_chip ? on_chip_rows(each.threads, most)
                                       : suggested_rows(each.threads, bytes, most);
    if (relative_time(problem, size, optimistic_estimate(problem, size, each), rows) > best.time)
      continue;
    Estimate estimated = estimate(problem, size, each);
    const double time = relative_time(problem, size, estimated, rows);
    if (time < best.time) best = {std::move(estimated), rows, time};
  }
  return best;
}

}  // namespace inlay::codegen::fft
