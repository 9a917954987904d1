// A core of N = blocks * M points across a cluster. One pass, whose radix is the number of blocks,
// runs in registers. Block b then has a DFT of M points to do alone, which gives X[b + blocks * k].
//
// Blocks only write to each other: after a barrier that says the scratch is free, and before one
// that says it is full. So once a function returns, its block may reuse the scratch, or exit.
#pragma once

#include "kernels/fft/stockham.cuh"

namespace inlay::kernels::fft {

template <typename L>
class Cluster {
 public:
  using Value = typename L::Value;
  using Alone = typename L::NextAxis;

  static INLAY_DEVICE Alone alone(const L& line) { return {line.scratch, line.rank % threads}; }

  static INLAY_DEVICE void transform(const L& line, Value* data) {
    split<L::points>(line, data);
    Stockham<Alone, Ends{.frees_scratch = true}>::transform(alone(line), data);
    interleave(line, data);
  }

  /// From the line's array, which is zero from Length on, to the input of each block's own DFT.
  template <int Length>
  static INLAY_DEVICE void split(const L& line, Value* data) {
    ptx::release_to_cluster();
    INLAY_UNROLL
    for (int group = 0; group < groups; ++group) {
      run_butterfly<L::axis.passes[0], groups, ceil_div(Length, Alone::points)>(
          data + group, 0, L::twiddles(), L::roots());
      twiddle(line, data, group);
    }
    ptx::wait_for_cluster();
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i)
      (ptx::in_block(line.scratch, i / groups) + line.rank)[i % groups * L::threads] = data[i];
    receive(line, data);
  }

  /// The transpose of `split`: from the blocks' own DFTs of the elements b + blocks * k to the
  /// line's DFT. The callers have arrived at the cluster's barrier.
  static INLAY_DEVICE void join(const L& line, Value* data) {
    const unsigned first = line.rank / threads * (groups * threads) + line.rank % threads;
    ptx::wait_for_cluster();
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i)
      (ptx::in_block(line.scratch, i % blocks) + first)[i / blocks * threads] = data[i];
    receive(line, data);
    INLAY_UNROLL
    for (int group = 0; group < groups; ++group) {
      twiddle(line, data, group);
      run_butterfly<L::axis.passes[0], groups>(data + group, 0, L::twiddles(), L::roots());
    }
  }

 private:
  static constexpr int blocks = L::blocks;
  static constexpr int threads = L::block_threads;
  static constexpr int slots = L::points / L::threads;
  static constexpr int groups = slots / blocks;
  static_assert(groups * blocks * L::threads == L::points, "a thread holds whole butterflies");

  static INLAY_DEVICE void receive(const L& line, Value* data) {
    L::sync();
    alone(line).collect(line.scratch, data, Alone::points);
  }

  /// Input or output q of butterfly n takes w^(q n). The tables have the powers for q = 1, 2 and 4,
  /// as a value for each rank times a constant for each group.
  static INLAY_DEVICE void twiddle(const L& line, Value* data, int group) {
    constexpr int turns = L::axis.passes[0].twiddle_offset;
    constexpr int steps = L::axis.group_offset;
    Value powers[blocks];
    INLAY_UNROLL
    for (int q = 1; q < blocks; ++q) {
      if (const int rest = q & (q - 1); rest != 0) {
        powers[q] = powers[rest] * powers[q - rest];
      } else {
        powers[q] = (L::twiddles() + turns + q / 2 * L::threads)[line.rank];
        if (group > 0) powers[q] = powers[q] * L::roots()[steps + q * group];
      }
      data[group + q * groups] = data[group + q * groups] * powers[q];
    }
  }

  /// Puts X[b + blocks * k] in order. Each value keeps its slot, and only changes its thread.
  static INLAY_DEVICE void interleave(const L& line, Value* data) {
    constexpr int parcel = L::axis.parcel(sizeof(Value));
    const auto place = [](unsigned thread) { return thread % blocks * parcel + thread / blocks; };
    const unsigned owner = line.rank / threads + line.rank % threads * blocks;
    ptx::wait_for_cluster();
    Value* const target = ptx::in_block(line.scratch, owner / threads) + place(owner % threads);
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i) target[i * blocks * parcel] = data[i];
    L::sync();
    const Value* const own = line.scratch + place(line.rank % threads);
    INLAY_UNROLL
    for (int i = 0; i < slots; ++i) data[i] = own[i * blocks * parcel];
  }
};

}  // namespace inlay::kernels::fft
