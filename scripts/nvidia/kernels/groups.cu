// gpus: 61 80 90 100
// Cooperative groups, from tiles to clusters.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

__global__ void tiles(int *data, const int4 *from) {
  __shared__ int4 staged[64];
  auto block = cg::this_thread_block();
  auto tile = cg::tiled_partition<16>(block);
  cg::memcpy_async(block, staged, from, sizeof staged);
  cg::wait(block);
  int value = staged[block.thread_rank() % 64].y;
  value += cg::reduce(tile, value, cg::plus<int>()) + cg::inclusive_scan(tile, value) + tile.ballot(value > 0);
  if (value & 1) value += cg::coalesced_threads().shfl(value, 0);
  value += __syncthreads_count(value) + __syncthreads_or(value > 3);
#if __CUDA_ARCH__ >= 700
  value += cg::labeled_partition(tile, value).size() + tile.match_any(value);
#endif
  cg::this_grid().sync();
  data[cg::this_grid().thread_rank()] = value;
}

#if __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2, 1, 1) neighbours(int *data) {
  extern __shared__ int bins[];
  auto cluster = cg::this_cluster();
  cluster.sync();
  int *other = cluster.map_shared_rank(bins, cluster.block_rank() ^ 1);
  atomicAdd(other + data[threadIdx.x], cluster.query_shared_rank(other));
  cluster.barrier_wait(cluster.barrier_arrive());
  data[threadIdx.x] = bins[threadIdx.x] + cluster.num_blocks() + __isClusterShared(other);
}
#endif
