// gpus: 70 75 80 100
// wmma, in each of its types.
#include <mma.h>
using namespace nvcuda::wmma;

template <int M, int N, int K, class In, class Out, class Stored = In> __device__ void product(void *memory) {
  fragment<matrix_a, M, N, K, In, row_major> a;
  fragment<matrix_b, M, N, K, In, col_major> b;
  fragment<accumulator, M, N, K, Out> sum, zero;
  fill_fragment(zero, 0);
  load_matrix_sync(a, static_cast<Stored *>(memory), 128);
  load_matrix_sync(b, static_cast<Stored *>(memory) + 1024, 128);
  load_matrix_sync(sum, static_cast<Out *>(memory), 32, mem_col_major);
  if constexpr (K == 128) {
    bmma_sync(sum, a, b, sum);
  } else {
    mma_sync(sum, a, b, sum);
    mma_sync(zero, a, b, zero);
  }
  store_matrix_sync(static_cast<Out *>(memory), sum, 32, mem_row_major);
  store_matrix_sync(static_cast<Out *>(memory) + 2048, zero, 32, mem_row_major);
  // Fragments of nothing but constants.
  fill_fragment(zero, 1);
  store_matrix_sync(static_cast<Out *>(memory) + 4096, zero, 32, mem_row_major);
}

__global__ void products(void *memory) {
  extern __shared__ int4 tile[];
  product<16, 16, 16, half, float>(memory);
  product<32, 8, 16, half, half>(tile);
#if __CUDA_ARCH__ >= 750
  product<8, 32, 16, signed char, int>(memory);
  product<8, 8, 32, experimental::precision::u4, int, int>(tile);
  product<8, 8, 128, experimental::precision::b1, int, int>(memory);
#endif
#if __CUDA_ARCH__ >= 800
  product<16, 16, 16, __nv_bfloat16, float>(tile);
  product<16, 16, 8, precision::tf32, float, float>(memory);
  product<8, 8, 4, double, double>(memory);
#endif
}
