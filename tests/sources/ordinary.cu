// Kernels of the usual kinds, for `tests/verify/planted.rs`. A macro selects one.

#define __global__ extern "C" __attribute__((global))
#define __shared__ __attribute__((shared))

#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define THREADS __nvvm_read_ptx_sreg_ntid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define BLOCKS __nvvm_read_ptx_sreg_nctaid_x()

extern "C" __attribute__((device)) float __nv_expf(float);

#ifdef AXPY
__global__ void axpy(int count, float factor, const float *x, float *y) {
  for (int index = BLOCK * THREADS + THREAD; index < count; index += BLOCKS * THREADS)
    y[index] += factor * x[index];
}
#endif

#ifdef REDUCE
__global__ void reduce(const float *values, float *sums, int count) {
  __shared__ float partial[64];
  int index = BLOCK * 64 + THREAD;
  partial[THREAD] = index < count ? values[index] : 0.0f;
  __syncthreads();
  for (int distance = 32; distance > 0; distance /= 2) {
    if (THREAD < distance)
      partial[THREAD] += partial[THREAD + distance];
    __syncthreads();
  }
  if (THREAD == 0)
    sums[BLOCK] = partial[0];
}
#endif

#ifdef SCAN
// The running sums within each warp.
__global__ void scan(const int *values, int *sums) {
  int index = BLOCK * THREADS + THREAD;
  int sum = values[index];
  for (int distance = 1; distance < 32; distance *= 2) {
    int below = __nvvm_shfl_sync_up_i32(~0u, sum, distance, 0);
    if (THREAD % 32 >= distance)
      sum += below;
  }
  sums[index] = sum;
}
#endif

#ifdef TRANSPOSE
__global__ void transpose(const float *in, float *out, int rows, int columns) {
  __shared__ float tile[8][8];
  int x = THREAD, y = __nvvm_read_ptx_sreg_tid_y();
  int left = BLOCK * 8, top = __nvvm_read_ptx_sreg_ctaid_y() * 8;
  if (left + x < columns && top + y < rows)
    tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  if (top + x < rows && left + y < columns)
    out[(left + y) * rows + top + x] = tile[x][y];
}
#endif

#ifdef NORMALISE
// Each thread takes the logistic function of a row, less its mean.
__global__ void normalise(const float *in, float *out, int rows, int columns) {
  int row = BLOCK * THREADS + THREAD;
  if (row >= rows)
    return;
  float sum = 0.0f;
  for (int column = 0; column < columns; column++)
    sum += in[row * columns + column];
  float mean = sum / columns;
  for (int column = 0; column < columns; column++)
    out[row * columns + column] = 1.0f / (1.0f + __nv_expf(mean - in[row * columns + column]));
}
#endif

#ifdef COMPACT
// Gathers the odd values, in any order.
__global__ void compact(const int *values, int count, int *odd, int *found) {
  int index = BLOCK * THREADS + THREAD;
  if (index < count && values[index] % 2 != 0)
    odd[__nvvm_atom_add_gen_i(found, 1)] = values[index];
}
#endif
