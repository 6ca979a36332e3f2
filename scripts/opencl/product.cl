// A product of square matrices in tiles of 16 by 16. scripts/bench gives it to Oclgrind, to PoCL and to ptxgen.
#ifdef __NVPTX__
#define get_local_id(axis) (axis ? __nvvm_read_ptx_sreg_tid_y() : __nvvm_read_ptx_sreg_tid_x())
#define get_group_id(axis) (axis ? __nvvm_read_ptx_sreg_ctaid_y() : __nvvm_read_ptx_sreg_ctaid_x())
#define barrier(flags) __syncthreads()
#endif

enum { TILE = 16 };

kernel void product(global const float *left, global const float *right, global float *result, int size) {
  local float lefts[TILE][TILE], rights[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1);
  int column = TILE * get_group_id(0) + x, row = TILE * get_group_id(1) + y;
  float sum = 0;
  for (int start = 0; start < size; start += TILE) {
    lefts[y][x] = left[size * row + start + x];
    rights[y][x] = right[size * (start + y) + column];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int step = 0; step < TILE; step++)
      sum += lefts[y][step] * rights[step][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  result[size * row + column] = sum;
}
