// Clusters of blocks. From sm_90.
#pragma once

#include "kernels/ptx/qualifiers.cuh"

namespace inlay::kernels::ptx {

INLAY_DEVICE unsigned rank_in_cluster() {
  unsigned rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

INLAY_DEVICE unsigned blocks_in_cluster() {
  unsigned count;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(count));
  return count;
}

/// The same place in the shared memory of another block of the cluster.
template <typename T>
INLAY_DEVICE T* in_block(T* shared, unsigned rank) {
  T* other;
  asm("mapa.u64 %0, %1, %2;" : "=l"(other) : "l"(shared), "r"(rank));
  return other;
}

/// Each arrival is followed by one wait, which ends once every thread of the cluster has arrived.
/// As at the block's barrier, the lanes of a warp must be at the same instruction.
INLAY_DEVICE void arrive_in_cluster() {
  asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
}

/// An arrival that orders only this thread's accesses to its own block's shared memory. From
/// PTX 8.6 on, that needs no fence across the whole GPU.
INLAY_DEVICE void release_to_cluster() {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  asm volatile(
      "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed.aligned;" ::
          : "memory");
#else
  arrive_in_cluster();
#endif
}

INLAY_DEVICE void wait_for_cluster() {
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

/// Both, for lanes that may have diverged.
INLAY_DEVICE void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

}  // namespace inlay::kernels::ptx
