// What clang needs of CUDA's headers to compile the host's side of a kernel.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int cudaConfigureCall(dim3, dim3, unsigned long = 0, void * = 0);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
