// gpus: 60 80 89 90 100a 120a
// Floating-point formats of 16 bits and fewer.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

template <class One, class Two> __global__ void arithmetic(One *one, Two *two, int *n, double *d) {
  One a = one[0], b = one[1];
  Two p = two[0], q = __ldg(two + 1);
  one[2] = a * b + a / b - hsqrt(a) + hexp(b) + hlog(a) + hsin(b) + hrint(a) + __habs(b) + __hmax_nan(a, b) + htanh(a);
  two[2] = p * q + h2rcp(p) + h2exp2(q) + __hneg2(p) + __hmin2(p, q) + __lowhigh2highlow(p) + __hgtu2(p, q) + __hisnan2(p);
  n[0] = (a < b) + __hbeq2(p, q) + __hisinf(a) + __hne2_mask(p, q) + int(a) + (signed char)(b) + (unsigned char)(a) + short(b);
  one[3] = One(n[1]) + One(d[0]) + One((unsigned long long)(n[2])) + One(short(n[3])) + __shfl_xor_sync(~0u, a, 1);
  atomicAdd(two + 3, p);
  __stcs(one + 4, __ldcv(one + 5));
#if __CUDA_ARCH__ >= 800
  two[4] = __hfma2_relu(p, q, two[5]) + __hfma2_sat(p, q, q) + __hcmadd(p, q, p);
  atomicAdd(one + 6, a);
#endif
}
template __global__ void arithmetic(half *, half2 *, int *, double *);
template __global__ void arithmetic(nv_bfloat16 *, nv_bfloat162 *, int *, double *);

template <class Pair> __device__ void there_and_back(float2 *f, half2 *h, Pair *pairs) {
  pairs[0] = Pair(f[0]);
  pairs[1] = Pair(h[0]);
}

__global__ void formats(float2 *f, half2 *h, char *bytes) {
  there_and_back(f, h, reinterpret_cast<__nv_fp8x2_e4m3 *>(bytes));
  there_and_back(f, h, reinterpret_cast<__nv_fp8x2_e5m2 *>(bytes + 8));
  there_and_back(f, h, reinterpret_cast<__nv_fp8x2_e8m0 *>(bytes + 16));
  there_and_back(f, h, reinterpret_cast<__nv_fp6x2_e3m2 *>(bytes + 24));
  there_and_back(f, h, reinterpret_cast<__nv_fp4x2_e2m1 *>(bytes + 32));
  h[1] = __nv_cvt_fp8x2_to_halfraw2(bytes[40], __NV_E4M3);
  h[2] = __nv_cvt_fp4x2_to_halfraw2(bytes[41], __NV_E2M1);
}
