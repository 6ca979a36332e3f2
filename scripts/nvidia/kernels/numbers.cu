// gpus: 52 80 120
// needs: --device-int128
// The math library, and integer and SIMD intrinsics.
template <class T> __global__ void library(T *x) {
  T a = x[0], b = x[1];
  x[2] = sin(a) + exp(b) + pow(a, b) + atan2(a, b) + cbrt(a) + erf(b) + fmod(a, b) + rsqrt(a);
  x[3] = rint(a) + floor(b) + copysign(a, b) + fmin(a, b) + ldexp(a, int(b)) + a / b + sqrt(b) + isnan(a);
}
template __global__ void library(float *);
template __global__ void library(double *);

__global__ void rounded(float *f, double *d, long long *n) {
  f[0] = __fadd_rd(f[1], f[2]) + __fmaf_ru(f[1], f[2], f[3]) + __fdiv_rz(f[1], f[2]) + __saturatef(f[4]) + __tanf(f[5]);
  d[0] = __dmul_ru(d[1], d[2]) + __drcp_rd(d[3]) + __dsqrt_rz(d[4]) + __hiloint2double(n[1], n[2]);
  n[0] = __float2ll_ru(f[1]) + __double2uint_rd(d[1]) + __double2hiint(d[2]) + __ll2float_rz(n[3]);
}

__global__ void integers(unsigned *u, long long *n, signed char *c, __int128 *wide) {
  unsigned a = u[0], b = u[1];
  u[2] = __brev(a) + __clz(b) + __ffs(a) + __popcll(n[0]) + __byte_perm(a, b, u[3]) + __funnelshift_lc(a, b, u[4]);
  u[3] = __umul24(a, b) + __umulhi(a, b) + __usad(a, b, 3) + __uhadd(a, b) + __fns(a, b, 2);
  u[4] = __vaddss2(a, b) + __vabsdiffu4(a, b) + __vcmpgts4(a, b) + __vavgu2(a, b) + __vsads2(a, b) + __vsetne4(a, b);
  u[5] = __vimax3_s16x2_relu(a, b, u[6]) + __viaddmin_u32(a, b, u[7]);
  n[1] = __mul64hi(n[2], n[3]) + n[4] / n[5] + c[0] % c[1];
  wide[0] = wide[1] * wide[2] + wide[3] / wide[4] + (wide[5] >> a);
#if __CUDA_ARCH__ >= 610
  u[8] = __dp4a(a, b, u[9]) + __dp2a_lo(int(a), int(b), 1);
#endif
}
