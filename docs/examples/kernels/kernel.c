__attribute__((noinline)) static float twice(float x) { return 2 * x; }

__attribute__((nvptx_kernel)) void scale(float *data) {
  int index = __nvvm_read_ptx_sreg_tid_x();
  data[index] = twice(data[index]) + 1;
}
