// The FFT's entry points.
#pragma once

#include "kernels/fft/tile.cuh"

namespace inlay::kernels::fft {

template <typename Plan>
INLAY_DEVICE unsigned row_in_block() {
  require_block<Callers{Scope::block, Plan::config.width, 1, 1}, Surplus::other_rows>();
  if constexpr (Plan::config.rows == 1) return 0;
  return ptx::thread_y();
}

template <typename Plan>
INLAY_DEVICE Line<Plan, 0> own_line(void* scratch) {
  using L = Line<Plan, 0>;
  if constexpr (L::uses_scratch) {
    constexpr int scratch_stride = L::axis.scratch_stride;
    const unsigned row = row_in_block<Plan>();
    // Another function may have divided the scratch among the warps in another way. Coming after
    // the check of the block, the barrier also tells ptxas that the warps are converged again.
    if constexpr (L::axis.exchange == Exchange::scratch_in_warp) ptx::sync_block();
    const unsigned rank = ptx::thread_x();
    INLAY_ASSUME(rank < L::block_threads);
    unsigned first = 0;
    if constexpr (L::blocks > 1) {
      ptx::trap_unless_below<false>(ptx::blocks_in_cluster() ^ L::blocks, 1,
                                    "the cluster is not the function's cluster_size");
      first = ptx::rank_in_cluster() * L::block_threads;
      INLAY_ASSUME(first <= L::threads - L::block_threads);
    }
    return {static_cast<typename L::Value*>(scratch) + row * scratch_stride, first + rank};
  } else {
    return {nullptr, ptx::lane_id() % L::threads};
  }
}

/// Callers: the whole block, of exactly the plan's dimensions; at cluster scope, all its blocks;
///          at warp scope, the whole warp; at thread scope, any one thread.
/// Memory:  `thread_data` is the thread's own, in any memory. `scratch` is shared, aligned to one
///          complex value; warps and threads do not use it.
/// Sync:    none needed before; the caller's, before it uses the scratch for something else.
template <typename Plan>
INLAY_DEVICE void execute_in_registers(void* thread_data, void* scratch) {
  Transform<Plan, 0>::run(own_line<Plan>(scratch),
                          static_cast<typename Plan::Number*>(thread_data));
}

/// Callers: the whole block, of exactly the plan's dimensions.
/// Memory:  `shared` is aligned to one complex value. It starts with the transforms, one after the
///          other, and all of it serves as scratch.
/// Sync:    block barriers of its own, first and last.
template <typename Plan>
INLAY_DEVICE void execute_in_shared_memory(void* shared) {
  using Fft = Transform<Plan, 0>;
  using L = typename Fft::L;
  constexpr int input_numbers = L::form.input(L::size).length * Fft::Input::numbers_per_element;
  constexpr int output_numbers = L::form.output(L::size).length * Fft::Output::numbers_per_element;
  auto* const rows = static_cast<typename Plan::Number*>(shared);
  const L line{nullptr, L::threads == 1 ? 0 : ptx::thread_x()};
  INLAY_ASSUME(line.rank < L::threads);

  typename Plan::Number data[Fft::numbers];
  ptx::sync_block();
  Fft::Input::template load<1>(line, rows + row_in_block<Plan>() * input_numbers, data);
  execute_in_registers<Plan>(data, shared);
  ptx::sync_block();
  Fft::Output::template store<1>(line, data, rows + row_in_block<Plan>() * output_numbers);
  ptx::sync_block();
}

/// Callers: the whole block, of exactly the plan's dimensions.
/// Memory:  `shared` is aligned to one complex value. It starts with the tiles, one after the
///          other; the rest is scratch.
/// Sync:    block barriers of its own, first and last.
template <typename Plan>
INLAY_DEVICE void execute_on_tiles(void* shared) {
  constexpr Side input = Plan::config.input();
  constexpr Side output = Plan::config.output();
  constexpr int parts = max(input.length * input.parts, output.length * output.parts);
  const unsigned row = row_in_block<Plan>();
  ptx::sync_block();
  transform_tiles<Plan, 0>(
      static_cast<typename Plan::Number*>(shared),
      static_cast<Complex<typename Plan::Real>*>(shared) + ceil_div(Plan::config.rows * parts, 2),
      row);
}

}  // namespace inlay::kernels::fft
