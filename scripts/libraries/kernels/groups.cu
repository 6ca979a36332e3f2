// Cooperative groups. Blocks have 128 threads.
// Under another compiler than nvcc, clusters are there only on request.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "common.cuh"

namespace cg = cooperative_groups;

constexpr int THREADS = 128;

// A tile of more than 32 threads meets in the shared memory that the GPU reserves.
template <int SIZE> __device__ void tiles(const int *in, int *sums, int *prefixes) {
  auto tile = cg::tiled_partition<SIZE>(cg::this_thread_block());
  int index = cg::this_grid().thread_rank();
  sums[index] = cg::reduce(tile, in[index], cg::plus<int>());
  prefixes[index] = cg::inclusive_scan(tile, in[index]);
  tile.sync();
}

KERNEL tiles_of_8(const int *in, int *sums, int *prefixes) { tiles<8>(in, sums, prefixes); }
KERNEL tiles_of_32(const int *in, int *sums, int *prefixes) { tiles<32>(in, sums, prefixes); }
KERNEL tiles_of_64(const int *in, int *sums, int *prefixes) { tiles<64>(in, sums, prefixes); }
KERNEL tiles_of_128(const int *in, int *sums, int *prefixes) { tiles<128>(in, sums, prefixes); }

// Each tile of 64 threads reverses its items, with nothing but its own barrier between the stores and the loads.
KERNEL tile_sync(const int *in, int *out) {
  __shared__ int items[THREADS];
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  int index = cg::this_grid().thread_rank();
  items[threadIdx.x] = in[index];
  tile.sync();
  out[index] = items[threadIdx.x ^ 63];
}

// The lanes of a warp whose items have the same parity form a group.
KERNEL uneven_groups(const int *in, int *sums, int *prefixes) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int index = cg::this_grid().thread_rank();
  auto group = cg::binary_partition(warp, in[index] % 2 != 0);
  sums[index] = cg::reduce(group, float(in[index]), cg::plus<float>());
  prefixes[index] = cg::inclusive_scan(group, in[index]);
}

// Reverses each chunk of 128 items, and the shorter last one, while the next chunk is on its way.
KERNEL copy_async(const int *in, int *out, int count) {
  __shared__ __align__(16) int stages[2][THREADS];
  auto block = cg::this_thread_block();
  cg::memcpy_async(block, stages[0], in, sizeof(int) * min(THREADS, count));
  for (int start = 0, stage = 0; start < count; start += THREADS, stage ^= 1) {
    int next = start + THREADS;
    if (next < count) {
      cg::memcpy_async(block, stages[stage ^ 1], in + next, sizeof(int) * min(THREADS, count - next));
      cg::wait_prior<1>(block);
    } else {
      cg::wait(block);
    }
    int length = min(THREADS, count - start);
    if (threadIdx.x < length) out[start + threadIdx.x] = stages[stage][length - 1 - threadIdx.x];
    block.sync();
  }
}

// Three times, each item grows by the one at the other end of the grid.
KERNEL grid_sync(int *items) {
  auto grid = cg::this_grid();
  int index = grid.thread_rank();
  for (int round = 1; round <= 3; ++round) {
    int other = items[grid.size() - 1 - index];
    grid.sync();
    items[index] += round * other;
    grid.sync();
  }
}

#if __CUDA_ARCH__ >= 900
// Each block takes the items of the next block of its cluster, and the first block gathers the sum of them all.
KERNEL cluster_exchange(const int *in, int *out, int *sums) {
  __shared__ int items[THREADS];
  __shared__ int sum;
  auto cluster = cg::this_cluster();
  int index = cg::this_grid().thread_rank();
  items[threadIdx.x] = in[index];
  if (threadIdx.x == 0) sum = 0;
  cluster.sync();
  int next = (cluster.block_rank() + 1) % cluster.num_blocks();
  out[index] = cluster.map_shared_rank(&items[0], next)[threadIdx.x];
  atomicAdd(cluster.map_shared_rank(&sum, 0), in[index]);
  cluster.barrier_wait(cluster.barrier_arrive());
  if (cluster.thread_rank() == 0) sums[blockIdx.x / cluster.num_blocks()] = sum;
}
#endif
