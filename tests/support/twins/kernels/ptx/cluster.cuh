#pragma once

#include "kernels/ptx/qualifiers.cuh"

namespace inlay::kernels::ptx {

inline unsigned rank_in_cluster() {
  return emulator::self().cluster_rank;
}

inline unsigned blocks_in_cluster() {
  return emulator::self().cluster_blocks;
}

template <typename T>
T* in_block(T* shared, unsigned rank) {
  emulator::expect(emulator::is_shared(shared, 1),
                   "only shared memory has a place in other blocks");
  const auto offset = reinterpret_cast<const unsigned char*>(shared) - emulator::self().shared;
  return reinterpret_cast<T*>(emulator::shared_memory_of(rank) + offset);
}

inline void arrive_in_cluster() {
  emulator::arrive_in_cluster();
}

inline void release_to_cluster() {
  arrive_in_cluster();
}

inline void wait_for_cluster() {
  emulator::wait_for_cluster();
}

inline void sync_cluster() {
  arrive_in_cluster();
  wait_for_cluster();
}

}  // namespace inlay::kernels::ptx
