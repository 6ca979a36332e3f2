// gpus: 70 80 90 100a
// Barriers, pipelines and bulk copies.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>
#pragma nv_diag_suppress static_var_with_dynamic_init
using Barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void staged(float4 *out, const float4 *in) {
  __shared__ Barrier barrier;
  __shared__ float4 tile[128];
  auto block = cooperative_groups::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  block.sync();
  cuda::memcpy_async(block, tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.wait(barrier.arrive(2));
  out[threadIdx.x] = tile[127 - threadIdx.x];
  barrier.arrive_and_drop();
}

__global__ void piped(int *out, const int *in, int rounds) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ int tiles[2][64];
  auto block = cooperative_groups::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int round = 0; round < rounds; round++) {
    pipe.producer_acquire();
    cuda::memcpy_async(block, tiles[round % 2], in + 64 * round, sizeof tiles[0], pipe);
    pipe.producer_commit();
    pipe.consumer_wait();
    out[threadIdx.x] += tiles[round % 2][threadIdx.x];
    pipe.consumer_release();
  }
}

__global__ void primitives(int2 *out, const int2 *in) {
  __shared__ __mbarrier_t barrier;
  __shared__ int2 slot;
  __mbarrier_init(&barrier, 32);
  __pipeline_memcpy_async(&slot, in, 8, 4);
  __pipeline_arrive_on(&barrier);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  auto token = __mbarrier_arrive(&barrier);
  while (!__mbarrier_test_wait(&barrier, token)) __nanosleep(20);
  __mbarrier_inval(&barrier);
  *out = slot;
}

#if __CUDA_ARCH__ >= 900
namespace ptx = cuda::ptx;
struct alignas(64) Map { char opaque[128]; };

__global__ void tensors(const __grid_constant__ Map map, int *out) {
  __shared__ alignas(128) int tile[256];
  __shared__ cuda::std::uint64_t barrier;
  const int corner[2] = {out[0], out[1]};
  ptx::mbarrier_init(&barrier, 1);
  ptx::fence_proxy_async();
  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map, corner, &barrier);
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &barrier, sizeof tile);
  while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) {}
  ptx::st_async(tile, out[2], &barrier);
  ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, out, tile, sizeof tile);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}
#endif
