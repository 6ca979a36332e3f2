// The synchronisation of libcu++. Blocks have 64 threads.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>

#include "common.cuh"

namespace cg = cooperative_groups;

constexpr int THREADS = 64;
constexpr int STAGES = 2;
constexpr auto BLOCK = cuda::thread_scope_block;
constexpr auto DEVICE = cuda::thread_scope_device;
constexpr size_t CHUNK_BYTES = THREADS * sizeof(int);

// Shared memory for an object that has a constructor. One thread makes the object.
template <class T> struct Place {
  alignas(T) char bytes[sizeof(T)];
  __device__ T &operator*() { return *reinterpret_cast<T *>(bytes); }
};

// The kernels that copy reverse each chunk of 64 items. A block has `chunks` of them.
__device__ int chunk_start(int chunk, int chunks) { return (blockIdx.x * chunks + chunk) * THREADS; }

KERNEL thread_pipeline(const int *in, int *out, int chunks) {
  __shared__ int stages[STAGES][THREADS];
  auto pipeline = cuda::make_pipeline();
  for (int chunk = 0, fetched = 0; chunk < chunks; ++chunk) {
    for (; fetched < chunks && fetched < chunk + STAGES; ++fetched) {
      pipeline.producer_acquire();
      const int *source = in + chunk_start(fetched, chunks) + threadIdx.x;
      cuda::memcpy_async(&stages[fetched % STAGES][threadIdx.x], source, sizeof(int), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    out[chunk_start(chunk, chunks) + THREADS - 1 - threadIdx.x] = stages[chunk % STAGES][threadIdx.x];
    pipeline.consumer_release();
  }
}

KERNEL block_pipeline(const int *in, int *out, int chunks) {
  __shared__ __align__(16) int stages[STAGES][THREADS];
  __shared__ Place<cuda::pipeline_shared_state<BLOCK, STAGES>> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &*state);
  for (int chunk = 0, fetched = 0; chunk < chunks; ++chunk) {
    for (; fetched < chunks && fetched < chunk + STAGES; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % STAGES], in + chunk_start(fetched, chunks), CHUNK_BYTES, pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    out[chunk_start(chunk, chunks) + threadIdx.x] = stages[chunk % STAGES][THREADS - 1 - threadIdx.x];
    pipeline.consumer_release();
  }
}

// The first warp only copies, and the second only reads.
KERNEL split_pipeline(const int *in, int *out, int chunks) {
  __shared__ __align__(16) int stages[STAGES][THREADS];
  __shared__ Place<cuda::pipeline_shared_state<BLOCK, STAGES>> state;
  bool produces = threadIdx.x < 32;
  auto role = produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &*state, role);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    int *stage = stages[chunk % STAGES];
    int start = chunk_start(chunk, chunks);
    int first = 2 * (threadIdx.x % 32);
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(stage + first, in + start + first, cuda::aligned_size_t<8>(8), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      for (int at = first; at < first + 2; ++at) out[start + at] = stage[THREADS - 1 - at];
      pipeline.consumer_release();
    }
  }
}

// From sm_90 on the copy is a bulk copy, and the fence shows the new barrier to it, as CUDA's programming guide asks.
KERNEL barrier_copy(const int *in, int *out, int chunks) {
  __shared__ __align__(16) int stage[THREADS];
  __shared__ Place<cuda::barrier<BLOCK>> barrier;
  auto block = cg::this_thread_block();
  if (threadIdx.x == 0) {
    init(&*barrier, THREADS);
#if __CUDA_ARCH__ >= 900
    cuda::device::experimental::fence_proxy_async_shared_cta();
#endif
  }
  block.sync();
  for (int chunk = 0; chunk < chunks; ++chunk) {
    int start = chunk_start(chunk, chunks);
    cuda::memcpy_async(block, stage, in + start, cuda::aligned_size_t<16>(CHUNK_BYTES), *barrier);
    (*barrier).arrive_and_wait();
    out[start + threadIdx.x] = stage[THREADS - 1 - threadIdx.x];
    block.sync();
  }
}

// An atomic operation on a byte or a half is a compare-and-swap of its whole word.
KERNEL small_atomics(const int *in, cuda::atomic<unsigned char, DEVICE> *bytes, unsigned short *halves) {
  int index = blockIdx.x * THREADS + threadIdx.x;
  bytes[index % 8].fetch_add(in[index], cuda::memory_order_relaxed);
  cuda::atomic_ref<unsigned short, DEVICE>(halves[index % 8]).fetch_add(in[index]);
}

// Each block waits for the flag of the one before it, and adds that block's items to its own.
KERNEL flag_chain(int *items, unsigned char *flags) {
  using Flag = cuda::atomic_ref<unsigned char, DEVICE>;
  int index = blockIdx.x * THREADS + threadIdx.x;
  if (blockIdx.x > 0) {
    if (threadIdx.x == 0) Flag(flags[blockIdx.x - 1]).wait(0, cuda::memory_order_acquire);
    __syncthreads();
    items[index] += items[index - THREADS];
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    Flag(flags[blockIdx.x]).store(1, cuda::memory_order_release);
    Flag(flags[blockIdx.x]).notify_all();
  }
}

__device__ cuda::binary_semaphore<DEVICE> total_lock(1);

// One semaphore guards the sum of a block, and another the total. The latch says when a block's sum is complete.
KERNEL semaphores(const int *in, int *total) {
  __shared__ Place<cuda::counting_semaphore<BLOCK>> lock;
  __shared__ Place<cuda::latch<BLOCK>> complete;
  __shared__ int sum;
  if (threadIdx.x == 0) {
    new (&*lock) cuda::counting_semaphore<BLOCK>(1);
    new (&*complete) cuda::latch<BLOCK>(THREADS);
    sum = 0;
  }
  __syncthreads();
  (*lock).acquire();
  sum += in[blockIdx.x * THREADS + threadIdx.x];
  (*lock).release();
  (*complete).count_down();
  if (threadIdx.x == 0) {
    (*complete).wait();
    total_lock.acquire();
    *total += sum;
    total_lock.release();
  }
}
