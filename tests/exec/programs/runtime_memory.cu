// Every kind of memory, and copies and memsets in one, two and three dimensions.
#include "runtime_check.h"

__constant__ int table[4] = {1, 2, 3, 4};

__global__ void scale(int *data) { data[threadIdx.x] *= table[threadIdx.x]; }

static cudaMemoryType type_of(const void *address) {
  cudaPointerAttributes attributes;
  CALL(cudaPointerGetAttributes(&attributes, address));
  return attributes.type;
}

static void linear() {
  int host[4] = {10, 10, 10, 10}, back[4], *first, *second;
  CALL(cudaMalloc(&first, 0));
  CHECK(first == nullptr);
  CALL(cudaFree(nullptr));
  FAILS(cudaErrorMemoryAllocation, cudaMalloc(&first, size_t(1) << 60));

  CALL(cudaMalloc(&first, sizeof host));
  CALL(cudaMalloc(&second, sizeof host));
  CHECK(type_of(first + 1) == cudaMemoryTypeDevice && type_of(host) == cudaMemoryTypeUnregistered);
  CALL(cudaMemcpy(first, host, sizeof host, cudaMemcpyHostToDevice));
  scale<<<1, 4>>>(first);
  CALL(cudaMemcpy(second, first, sizeof host, cudaMemcpyDeviceToDevice));
  CALL(cudaMemset(second, 0x101, sizeof(int)));
  CALL(cudaMemcpyPeer(second + 1, 0, first + 2, 0, sizeof(int)));
  CALL(cudaMemcpy(back, second, sizeof host, cudaMemcpyDefault));
  CALL(cudaMemcpy(host, back, sizeof host, cudaMemcpyHostToHost));
  CHECK(host[0] == 0x01010101 && host[1] == 30 && host[3] == 40);
  FAILS(cudaErrorInvalidMemcpyDirection, cudaMemcpy(first, host, sizeof host, cudaMemcpyKind(7)));
  CALL(cudaFree(first));
  CALL(cudaFree(second));

  size_t available, total;
  CALL(cudaMemGetInfo(&available, &total));
  CHECK(0 < available && available <= total);
}

static void symbols() {
  int nine = 9, back[4], *address;
  size_t size;
  CALL(cudaGetSymbolSize(&size, table));
  CHECK(size == sizeof back);
  CALL(cudaMemcpyToSymbol(table, &nine, sizeof nine, 2 * sizeof(int)));
  CALL(cudaMemcpyFromSymbolAsync(back, table, sizeof back, 0, cudaMemcpyDeviceToHost));
  CALL(cudaStreamSynchronize(nullptr));
  CHECK(back[1] == 2 && back[2] == 9);
  CALL(cudaGetSymbolAddress((void **)&address, table));
  CHECK(fetch(address + 2) == 9);
  FAILS(cudaErrorInvalidValue, cudaMemcpyToSymbol(table, &nine, sizeof nine, sizeof back));
  FAILS(cudaErrorInvalidSymbol, cudaGetSymbolSize(&size, nine));
}

static void rows() {
  char host[3][5] = {"abcd", "efgh", "ijkl"}, back[3][5], *device;
  size_t pitch;
  CALL(cudaMallocPitch(&device, &pitch, 5, 3));
  CHECK(pitch >= 5);
  CALL(cudaMemcpy2D(device, pitch, host, 5, 5, 3, cudaMemcpyHostToDevice));
  CALL(cudaMemset2D(device + pitch + 1, pitch, '-', 2, 2));
  CALL(cudaMemcpy2D(back, 5, device, pitch, 5, 3, cudaMemcpyDefault));
  CHECK(std::memcmp(back, "abcd\0e--h\0i--l", sizeof back) == 0);
  FAILS(cudaErrorInvalidPitchValue, cudaMemcpy2D(back, 4, device, pitch, 5, 3, cudaMemcpyDeviceToHost));
  CALL(cudaFree(device));
}

static void slices() {
  cudaPitchedPtr device;
  CALL(cudaMalloc3D(&device, make_cudaExtent(4, 3, 3)));
  CALL(cudaMemset3D(device, '.', make_cudaExtent(4, 3, 3)));
  CALL(cudaMemset3D(device, '#', make_cudaExtent(2, 2, 2)));

  char back[2][2][2];
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = device;
  copy.srcPos = make_cudaPos(1, 0, 1);
  copy.dstPtr = make_cudaPitchedPtr(back, 2, 2, 2);
  copy.extent = make_cudaExtent(2, 2, 2);
  copy.kind = cudaMemcpyDeviceToHost;
  CALL(cudaMemcpy3D(&copy));
  CHECK(std::memcmp(back, "#.#.....", sizeof back) == 0);
  CALL(cudaFree(device.ptr));
}

static void scale_in_place(int *host) {
  int *device;
  host[0] = host[1] = 3;
  CHECK(type_of(host) == cudaMemoryTypeHost);
  CALL(cudaHostGetDevicePointer(&device, host, 0));
  scale<<<1, 2>>>(device);
  CALL(cudaDeviceSynchronize());
  CHECK(host[1] == 6);
}

static void pinned() {
  int *host;
  CALL(cudaHostAlloc(&host, 2 * sizeof(int), cudaHostAllocMapped));
  scale_in_place(host);
  CALL(cudaFreeHost(host));

  host = static_cast<int *>(std::aligned_alloc(4096, 4096));
  CALL(cudaHostRegister(host, 4096, cudaHostRegisterMapped));
  scale_in_place(host);
  CALL(cudaHostUnregister(host));
  std::free(host);
}

static void managed() {
  int *data;
  const size_t size = 2 * sizeof(int);
  CALL(cudaMallocManaged(&data, size));
  CHECK(type_of(data) == cudaMemoryTypeManaged);
  data[0] = data[1] = 4;
#if CUDART_VERSION >= 13000
  cudaMemLocation device = {};
  device.type = cudaMemLocationTypeDevice;
  CALL(cudaMemAdvise(data, size, cudaMemAdviseSetPreferredLocation, device));
  CALL(cudaMemPrefetchAsync(data, size, device, 0));
#else
  CALL(cudaMemAdvise(data, size, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  CALL(cudaMemPrefetchAsync(data, size, 0));
#endif
  scale<<<1, 2>>>(data);
  CALL(cudaDeviceSynchronize());
  CHECK(data[1] == 8);
  CALL(cudaFree(data));
}

// clang has no `__managed__` for CUDA.
#ifdef __NVCC__
__managed__ int counter = 40;

__global__ void count() { counter++; }

static void managed_variable() {
  counter++;
  count<<<1, 1>>>();
  CALL(cudaDeviceSynchronize());
  CHECK(counter == 42);
  int value;
  CALL(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  CHECK(value == 42);
}
#else
static void managed_variable() {}
#endif

static void pools() {
  cudaMemPool_t pool;
  unsigned long long threshold = 1 << 20, seen = 0;
  CALL(cudaDeviceGetDefaultMemPool(&pool, 0));
  CALL(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  CALL(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &seen));
  CHECK(seen == threshold);

  cudaStream_t stream;
  char *first, *second, back = 0;
  CALL(cudaStreamCreate(&stream));
  CALL(cudaMallocAsync(&first, 1, stream));
  CALL(cudaMallocFromPoolAsync(&second, 1, pool, stream));
  CALL(cudaMemsetAsync(first, 7, 1, stream));
  CALL(cudaMemcpyAsync(second, first, 1, cudaMemcpyDeviceToDevice, stream));
  CALL(cudaMemcpyAsync(&back, second, 1, cudaMemcpyDeviceToHost, stream));
  CALL(cudaFreeAsync(first, stream));
  CALL(cudaFreeAsync(second, stream));
  CALL(cudaStreamSynchronize(stream));
  CHECK(back == 7);
  CALL(cudaStreamDestroy(stream));
}

int main() {
  linear();
  symbols();
  rows();
  slices();
  pinned();
  managed();
  managed_variable();
  pools();
}
