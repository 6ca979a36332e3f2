// gpus: 70 90 120
// Atomic operations, fences and hints to the caches.
#include <cuda/annotated_ptr>
#include <cuda/atomic>
#include <cuda/discard_memory>
#include <cuda/semaphore>

template <class T, cuda::thread_scope Scope> __global__ void ordered(T *data) {
  cuda::atomic_ref<T, Scope> cell(data[0]);
  T seen = cell.load(cuda::memory_order_acquire);
  cell.compare_exchange_strong(seen, data[1], cuda::memory_order_acq_rel);
  data[2] = cell.fetch_add(seen, cuda::memory_order_relaxed) + cell.exchange(seen) + cell.fetch_max(data[3]);
  cell.store(seen, cuda::memory_order_release);
  cuda::atomic_thread_fence(cuda::memory_order_seq_cst, Scope);
}
template __global__ void ordered<int, cuda::thread_scope_block>(int *);
template __global__ void ordered<unsigned long long, cuda::thread_scope_system>(unsigned long long *);
template __global__ void ordered<double, cuda::thread_scope_device>(double *);

struct alignas(16) Wide { long long low, high; };

__global__ void plain(unsigned *u, float4 *f, Wide *wide, volatile short *flag, cuda::binary_semaphore<cuda::thread_scope_device> *lock) {
  __shared__ unsigned counter;
  lock->acquire();
  u[0] = atomicInc(&counter, 9) + atomicDec_system(u + 1, 9) + atomicXor_block(u + 2, 5) + *flag;
  u[3] = atomicCAS(reinterpret_cast<unsigned short *>(u + 4), 1, 2) + __isShared(u) + __isConstant(f);
  u[5] = __nv_atomic_fetch_or(u + 6, 1u, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);
  __threadfence_system();
  __stwt(f, __ldlu(f + 1));
#if __CUDA_ARCH__ >= 900
  f[2] = atomicAdd(f + 3, f[4]);
  wide[0] = atomicCAS(wide + 1, wide[2], atomicExch(wide + 3, wide[4]));
  u[7] = __reduce_min_sync(__activemask(), u[8]);
#endif
  lock->release();
}

__global__ void hinted(cuda::annotated_ptr<int, cuda::access_property::streaming> out, int *in, int count) {
  cuda::apply_access_property(in, 256, cuda::access_property::persisting{});
  cuda::access_property range(in, count, 2 * count, cuda::access_property::persisting{});
  out[threadIdx.x] = *cuda::associate_access_property(in, range);
  cuda::discard_memory(in, 256);
}
