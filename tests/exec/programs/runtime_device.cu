// The device, its kernels, every way to launch one, errors, and a reset.
#include <cuda.h>

#include "runtime_check.h"

__device__ int total = 5;

extern "C" __global__ void add(char scale, int amount) { atomicAdd(&total, scale * amount); }

__global__ void reverse(int *data) {
  __shared__ int words[32];
  extern __shared__ int more[];
  words[threadIdx.x] = threadIdx.x;
  more[threadIdx.x] = 100;
  __syncthreads();
  data[threadIdx.x] = words[31 - threadIdx.x] + more[31 - threadIdx.x];
}

static int read_total() {
  int value;
  CALL(cudaMemcpyFromSymbol(&value, total, sizeof value));
  return value;
}

static int attribute(cudaDeviceAttr which) {
  int value;
  CALL(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

static void device() {
  int version, count, ordinal;
  CALL(cudaRuntimeGetVersion(&version));
  CHECK(version / 1000 == CUDART_VERSION / 1000);
  CALL(cudaDriverGetVersion(&version));
  CHECK(version >= 12000);
  CALL(cudaGetDeviceCount(&count));
  CHECK(count == 1);
  FAILS(cudaErrorInvalidDevice, cudaSetDevice(1));
  CALL(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
  CALL(cudaSetDevice(0));
  CALL(cudaGetDevice(&ordinal));
  CHECK(ordinal == 0);
  unsigned flags;
  CALL(cudaGetDeviceFlags(&flags));
  CHECK((flags & cudaDeviceScheduleMask) == cudaDeviceScheduleBlockingSync);

  cudaDeviceProp properties;
  CALL(cudaGetDeviceProperties(&properties, 0));
  CHECK(properties.name[0] != 0 && properties.totalGlobalMem != 0);
  CHECK(properties.warpSize == 32 && properties.maxThreadsDim[2] == 64);
  CHECK(properties.major == attribute(cudaDevAttrComputeCapabilityMajor));
  CHECK(properties.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  CHECK(properties.sharedMemPerBlockOptin == size_t(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)));
  CHECK(properties.memoryPoolsSupported == 1);

  size_t heap;
  CALL(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  CALL(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize));
  CHECK(heap == 16 << 20);

  void *found;
  cudaDriverEntryPointQueryResult status;
  CALL(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &found, 12000, cudaEnableDefault, &status));
  CHECK(status == cudaDriverEntryPointSuccess);
  count = 0;
  CHECK(reinterpret_cast<CUresult (*)(int *)>(found)(&count) == CUDA_SUCCESS && count == 1);
}

static void kernels() {
  cudaFuncAttributes attributes;
  CALL(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 4096));
  CALL(cudaFuncSetCacheConfig(reverse, cudaFuncCachePreferShared));
  CALL(cudaFuncGetAttributes(&attributes, reverse));
  CHECK(attributes.sharedSizeBytes == 128 && attributes.maxDynamicSharedSizeBytes == 4096);
  CHECK(attributes.maxThreadsPerBlock == 1024);

  const char *name;
  size_t offset, size;
  CALL(cudaFuncGetName(&name, (const void *)add));
  CHECK(std::strcmp(name, "add") == 0);
  CALL(cudaFuncGetParamInfo((const void *)add, 1, &offset, &size));
  CHECK(offset == 4 && size == 4);

  int blocks, grid, block;
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 1024, 0));
  CHECK(blocks == attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / 1024);
  CALL(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
  CHECK(grid > 0 && block > 0 && block % 32 == 0);

  int *data;
  CALL(cudaMalloc(&data, 32 * sizeof(int)));
  reverse<<<1, 32, 32 * sizeof(int)>>>(data);
  CHECK(fetch(data + 1) == 130);
  CALL(cudaFree(data));
}

static int launch_and_give(int amount) {
  add<<<1, 1>>>(1, 1000);
  return amount;
}

static void launches() {
  add<<<2, dim3(2, 2, 2)>>>(1, launch_and_give(1));
  CHECK(read_total() == 5 + 1000 + 16);

  char scale = 2;
  int amount = 5;
  void *arguments[] = {&scale, &amount};
  cudaKernel_t kernel;
  CALL(cudaGetKernel(&kernel, (const void *)add));
  CALL(cudaLaunchKernel((const void *)add, 1, 1, arguments, 0, nullptr));
  CALL(cudaLaunchKernel((const void *)kernel, 1, 2, arguments, 0, nullptr));
  CALL(cudaLaunchCooperativeKernel((const void *)add, 2, 2, arguments, 0, nullptr));
  cudaLaunchConfig_t config = {};
  config.gridDim = 4;
  config.blockDim = 2;
  CALL(cudaLaunchKernelEx(&config, add, scale, amount));
  CHECK(read_total() == 1021 + 10 + 20 + 40 + 80);
}

static void errors() {
  CHECK(std::strcmp(cudaGetErrorName(cudaErrorMemoryAllocation), "cudaErrorMemoryAllocation") == 0);
  CHECK(std::strcmp(cudaGetErrorString(cudaSuccess), "no error") == 0);

  add<<<1, 2048>>>(1, 1);
  CALL(cudaDeviceSynchronize());
  FAILS(cudaErrorInvalidConfiguration, cudaPeekAtLastError());
  CALL(cudaGetLastError());
  add<<<0, 1>>>(1, 1);
  FAILS(cudaErrorInvalidConfiguration, cudaPeekAtLastError());
  add<<<1, 1, 1 << 20>>>(1, 1);
  FAILS(cudaErrorInvalidValue, cudaPeekAtLastError());
  FAILS(cudaErrorInvalidDeviceFunction, cudaLaunchKernel((const void *)read_total, 1, 1, nullptr, 0, nullptr));
}

// Variables start again from their initialisers, and kernels can still be launched.
static void reset() {
  CALL(cudaDeviceReset());
  add<<<1, 1>>>(1, 2);
  CHECK(read_total() == 7);
}

int main() {
  device();
  kernels();
  launches();
  errors();
  reset();
}
