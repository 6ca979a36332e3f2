// Without CUDA's headers, so that it needs no toolkit.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

__device__ __attribute__((noinline)) float twice(float x) { return 2 * x; }

extern "C" __global__ void scale(float *data) {
  int index = __nvvm_read_ptx_sreg_tid_x();
  data[index] = twice(data[index]) + 1;
}
