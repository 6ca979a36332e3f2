// Reductions in one launch, where the block that takes the last ticket adds up what the others left.
#include <cub/block/block_reduce.cuh>

#include "common.cuh"

constexpr int THREADS = 64;

__device__ int block_sum(int item) {
  using Reduce = cub::BlockReduce<int, THREADS>;
  __shared__ Reduce::TempStorage storage;
  int sum = Reduce(storage).Sum(item);
  __syncthreads();
  return sum;
}

// One thread stores, fences and takes the ticket. The partial sums are volatile, and the last block does not fence.
// That is the form in CUDA's programming guide.
KERNEL one_thread_publishes(const int *in, volatile int *partial, unsigned *ticket, int *out) {
  __shared__ bool is_last;
  int sum = block_sum(in[blockIdx.x * THREADS + threadIdx.x]);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(ticket, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  int total = block_sum(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
  if (threadIdx.x == 0) {
    *out = total;
    *ticket = 0;
  }
}

// All threads store and fence, and after a barrier one takes the ticket. That is the form in PyTorch's reductions.
KERNEL all_threads_publish(const int *in, int *partial, unsigned *ticket, int *out) {
  __shared__ bool is_last;
  int index = blockIdx.x * THREADS + threadIdx.x;
  partial[index] = in[index];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(ticket, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  int sum = 0;
  for (int block = 0; block < gridDim.x; ++block) sum += partial[block * THREADS + threadIdx.x];
  int total = block_sum(sum);
  if (threadIdx.x == 0) {
    *out = total;
    *ticket = 0;
  }
}
