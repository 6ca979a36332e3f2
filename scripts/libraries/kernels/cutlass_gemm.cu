// CUTLASS's GEMM kernels: D = 2 A B + 3 C, where B is stored by columns and the others by rows.
// CUTLASS uses cp.async, ldmatrix and mma only if it knows the release of CUDA, which clang does not tell it.
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 9
#include <cutlass/gemm/device/gemm.h>

#include "common.cuh"

using cutlass::half_t;
using cutlass::gemm::GemmShape;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using Swizzle = cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>;
template <int WIDTH> using Scale = cutlass::epilogue::thread::LinearCombination<float, WIDTH, float, float>;

// With several blocks along z, each takes a part of K, and a semaphore lets them add to D in turn.
template <bool SPLITS_K>
using Simt = cutlass::gemm::device::Gemm<float, Rows, float, Columns, float, Rows, float, cutlass::arch::OpClassSimt,
                                         cutlass::arch::Sm50, GemmShape<64, 64, 8>, GemmShape<32, 32, 8>,
                                         GemmShape<1, 1, 1>, Scale<1>, Swizzle, 2, 1, 1, SPLITS_K>;

using TensorOp =
    cutlass::gemm::device::Gemm<half_t, Rows, half_t, Columns, float, Rows, float, cutlass::arch::OpClassTensorOp,
                                cutlass::arch::Sm80, GemmShape<64, 64, 32>, GemmShape<32, 32, 32>, GemmShape<16, 8, 16>,
                                Scale<4>, Swizzle, 3>;

template <class Gemm, class T> __device__ void gemm(T *a, T *b, float *c, float *d, int *locks, int m, int n, int k) {
  using Kernel = typename Gemm::GemmKernel;
  static_assert(Kernel::kThreadCount == 128);
  static_assert(sizeof(typename Kernel::SharedStorage) <= 24576);
  extern __shared__ __align__(16) char storage[];
  cutlass::gemm::GemmCoord tiles(gridDim.x, gridDim.y, gridDim.z);
  typename Kernel::Params params({m, n, k}, tiles, {a, k}, {b, k}, {c, n}, {d, n}, {2.0f, 3.0f}, locks);
  Kernel()(params, *reinterpret_cast<typename Kernel::SharedStorage *>(storage));
}

KERNEL gemm_simt(float *a, float *b, float *c, float *d, int *locks, int m, int n, int k) {
  gemm<Simt<false>>(a, b, c, d, locks, m, n, k);
}

KERNEL gemm_split_k(float *a, float *b, float *c, float *d, int *locks, int m, int n, int k) {
  gemm<Simt<true>>(a, b, c, d, locks, m, n, k);
}

KERNEL gemm_tensor_op(half_t *a, half_t *b, float *c, float *d, int *locks, int m, int n, int k) {
  gemm<TensorOp>(a, b, c, d, locks, m, n, k);
}
