// Calls of the driver, with the answers that CUDA documents. The argument names a part.
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(9)))
#define CALL(call) CHECK((call) == CUDA_SUCCESS)
#define FAILS(call, error) CHECK((call) == CUDA_ERROR_##error)
#define HEADER ".version 7.8\n.target sm_70\n.address_size 64\n"

static const char PTX[] = HEADER
    ".global .u32 counter = 7;\n"
    ".const .align 4 .b8 table[12];\n"
    ".entry scale(.param .u8 unused, .param .u64 data, .param .f32 factor) .maxntid 128 {\n"
    "  .shared .align 4 .b8 tile[256];\n"
    "  .reg .u64 %p; .reg .u32 %i; .reg .f32 %x, %f;\n"
    "  ld.param.u64 %p, [data]; ld.param.f32 %f, [factor]; mov.u32 %i, %tid.x; mad.wide.u32 %p, %i, 4, %p;\n"
    "  ld.f32 %x, [%p]; mul.f32 %x, %x, %f; st.f32 [%p], %x; st.shared.u32 [tile], 1;\n"
    "}\n"
    ".entry count() { red.global.add.u32 [counter], 1; }\n"
    ".entry stop() { trap; }\n"
    ".entry spin() { again: red.global.add.u32 [counter], 1; bra again; }\n";

static CUcontext context;
static CUmodule module;

static void start(void) {
  CALL(cuInit(0));
  CALL(cuDevicePrimaryCtxRetain(&context, 0));
  CALL(cuCtxSetCurrent(context));
  CALL(cuModuleLoadData(&module, PTX));
}

static CUfunction kernel(const char *name) {
  CUfunction function;
  CALL(cuModuleGetFunction(&function, module, name));
  return function;
}

static CUresult launch(CUfunction function) { return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0); }

static CUresult scale(CUdeviceptr data, unsigned threads, float factor) {
  void *arguments[] = {"", &data, &factor};
  return cuLaunchKernel(kernel("scale"), 1, 1, 1, threads, 1, 1, 0, 0, arguments, 0);
}

static unsigned counter(void) {
  CUdeviceptr address;
  unsigned value;
  CALL(cuModuleGetGlobal(&address, 0, module, "counter"));
  CALL(cuMemcpyDtoH(&value, address, sizeof value));
  return value;
}

static void parameters(void) {
  CUdeviceptr data;
  float factor = 3;
  CALL(cuMemAllocManaged(&data, 4, CU_MEM_ATTACH_GLOBAL));
  *(float *)data = 1;
  CALL(scale(data, 1, 2));

  struct {
    char unused;
    CUdeviceptr data;
    float factor;
  } packed = {0, data, 5};
  size_t size = sizeof packed;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CALL(cuLaunchKernel(kernel("scale"), 1, 1, 1, 1, 1, 1, 0, 0, 0, extra));
  size = 16;
  FAILS(cuLaunchKernel(kernel("scale"), 1, 1, 1, 1, 1, 1, 0, 0, 0, extra), INVALID_VALUE);

  CUlibrary library;
  CUkernel of_library;
  CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, 0, 0, 0};
  void *arguments[] = {"", &data, &factor};
  CALL(cuLibraryLoadData(&library, PTX, 0, 0, 0, 0, 0, 0));
  CALL(cuLibraryGetKernel(&of_library, library, "scale"));
  CALL(cuLaunchKernelEx(&config, (CUfunction)of_library, arguments, 0));
  CALL(cuCtxSynchronize());
  CHECK(*(float *)data == 30);
}

static void refusals(void) {
  CUdeviceptr data;
  CUmodule other;
  CUfunction function;
  CUstream stream;
  char host[8], log[200] = "";
  void *wild = (void *)0x123456789000;
  CALL(cuMemAlloc(&data, 1024));
  FAILS(cuMemAlloc(0, 4), INVALID_VALUE);
  FAILS(cuMemAlloc(&data, 1ull << 50), OUT_OF_MEMORY);
  FAILS(cuMemFree(data + 4), INVALID_VALUE);
  FAILS(cuMemcpyHtoD(data, wild, 8), INVALID_VALUE);
  FAILS(cuMemcpyDtoH(0, data, 8), INVALID_VALUE);
  FAILS(cuMemcpyHtoD((CUdeviceptr)host, host, 8), INVALID_VALUE);
  FAILS(cuMemsetD32(data + 1, 0, 1), INVALID_VALUE);
  FAILS(launch(wild), INVALID_HANDLE);
  FAILS(launch((CUfunction)module), INVALID_HANDLE);
  FAILS(launch(kernel("scale")), INVALID_VALUE);
  FAILS(scale(data, 129, 1), INVALID_VALUE);
  FAILS(cuLaunchKernel(kernel("count"), 0, 1, 1, 1, 1, 1, 0, 0, 0, 0), INVALID_VALUE);
  FAILS(cuLaunchKernel(kernel("count"), 1, 1, 1, 1, 1, 1, 49153, 0, 0, 0), INVALID_VALUE);
  FAILS(cuLaunchCooperativeKernel(kernel("count"), 100000, 1, 1, 32, 1, 1, 0, 0, 0), COOPERATIVE_LAUNCH_TOO_LARGE);
  FAILS(cuModuleGetFunction(&function, module, "absent"), NOT_FOUND);
  CALL(cuStreamCreate(&stream, 0));
  CALL(cuStreamDestroy(stream));
  FAILS(cuStreamSynchronize(stream), INVALID_HANDLE);
  FAILS(cuCtxSetCurrent(wild), INVALID_CONTEXT);
  FAILS(cuModuleLoadData(&other, wild), INVALID_VALUE);
  FAILS(cuModuleLoadData(&other, "no image at all"), INVALID_IMAGE);
  FAILS(cuModuleLoadData(&other, "\x50\xed\x55\xba\1\0\20\0\xff\xff\xff\xff\xff\xff\xff\xff"), INVALID_IMAGE);
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  FAILS(cuModuleLoadDataEx(&other, HEADER ".entry k() { nonsense.u32; }", 2, options, values), INVALID_PTX);
  CHECK(strstr(log, "nonsense") && (size_t)values[1] == strlen(log));
  CALL(launch(kernel("count")));
  CHECK(counter() == 8);
}

static void contexts(void) {
  CUcontext own, current;
  CUdeviceptr data;
  CUmodule other;
  size_t before, during, after;
  CALL(cuMemGetInfo(&before, 0));
  CALL(cuCtxCreate(&own, 0, 0));
  CALL(cuMemAlloc(&data, 1 << 30));
  CHECK(data % 4096 == 0);
  CALL(cuModuleLoadData(&other, PTX));
  CALL(cuMemGetInfo(&during, 0));
  CALL(cuCtxDestroy(own));
  CALL(cuCtxGetCurrent(&current));
  CALL(cuMemGetInfo(&after, 0));
  CHECK(current == context && before - during >= 1 << 30 && after == before);
  FAILS(cuModuleUnload(other), INVALID_HANDLE);
  CALL(cuCtxPopCurrent(0));
  FAILS(cuMemAlloc(&data, 4), INVALID_CONTEXT);
}

static void load_linked(char *caller, char *callee) {
  CUlinkState state;
  void *image;
  CALL(cuLinkCreate(0, 0, 0, &state));
  CALL(cuLinkAddData(state, CU_JIT_INPUT_PTX, caller, strlen(caller) + 1, "caller", 0, 0, 0));
  CALL(cuLinkAddData(state, CU_JIT_INPUT_PTX, callee, strlen(callee), 0, 0, 0, 0));
  CALL(cuLinkComplete(state, &image, 0));
  CALL(cuModuleLoadData(&module, image));
  CALL(cuLinkDestroy(state));
}

static void linking(void) {
  char caller[] = HEADER ".extern .func add();\n.visible .global .u32 counter;\n.entry k() { call add; call add; }";
  char callee[] = HEADER ".extern .global .u32 counter;\n.visible .func add() { red.global.add.u32 [counter], 21; ret; }";
  load_linked(caller, callee);
  CALL(launch(kernel("k")));
  CHECK(counter() == 42);
}

static void memory(void) {
  static float in_program[4] = {1, 2, 3, 4};
  float *in_heap = memcpy(malloc(sizeof in_program), in_program, sizeof in_program), on_stack[4] = {1, 2, 3, 4};
  float *all[] = {in_program, in_heap, on_stack};
  CUdeviceptr data;
  for (int i = 0; i < 3; i++) {
    CALL(cuMemHostRegister(all[i] + 1, 8, CU_MEMHOSTREGISTER_DEVICEMAP));
    FAILS(cuMemHostRegister(all[i] + 2, 8, 0), HOST_MEMORY_ALREADY_REGISTERED);
    CALL(cuMemHostGetDevicePointer(&data, all[i] + 1, 0));
    CALL(scale(data, 2, 10));
    CALL(cuMemHostUnregister(all[i] + 1));
    CHECK(all[i][0] == 1 && all[i][1] == 20 && all[i][2] == 30 && all[i][3] == 4);
  }

  // One allocation at two addresses, and a copy across both.
  CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle allocation;
  size_t size;
  float pair[] = {5, 6};
  CALL(cuMemGetAllocationGranularity(&size, &properties, 0));
  CALL(cuMemAddressReserve(&data, 2 * size, 0, 0, 0));
  CALL(cuMemCreate(&allocation, size, &properties, 0));
  FAILS(cuMemcpyHtoD(data, pair, sizeof pair), INVALID_VALUE);
  CALL(cuMemMap(data, size, 0, allocation, 0));
  CALL(cuMemMap(data + size, size, 0, allocation, 0));
  CALL(cuMemRelease(allocation));
  CALL(cuMemSetAccess(data, 2 * size, &access, 1));
  CALL(cuMemcpyHtoD(data + size - 4, pair, sizeof pair));
  CALL(scale(data, 1, 2));
  CALL(cuMemcpyDtoH(pair, data + size - 4, sizeof pair));
  CHECK(pair[0] == 5 && pair[1] == 12);
  FAILS(cuMemAddressFree(data, 2 * size), INVALID_VALUE);
  CALL(cuMemUnmap(data, 2 * size));
  CALL(cuMemAddressFree(data, 2 * size));

  // Rows that start and end within words.
  char bytes[17] = "";
  CALL(cuMemAlloc(&data, 16));
  CALL(cuMemsetD8(data, '.', 16));
  CALL(cuMemsetD2D8(data + 1, 7, 'x', 2, 2));
  CALL(cuMemsetD16(data + 10, 'a' | 'b' << 8, 3));
  CALL(cuMemcpyDtoH(bytes, data, 16));
  CHECK(!strcmp(bytes, ".xx.....xxababab"));
}

static void *find(const char *name, int release, int flags) {
  void *function;
  CALL(cuGetProcAddress(name, &function, release, flags, 0));
  return function;
}

static void lookup(void) {
  CUresult cuStreamSynchronize_ptsz(CUstream);
  const char *text;
  CHECK(find("cuMemAlloc", 12000, 0) == (void *)cuMemAlloc_v2);
  CHECK(find("cuCtxCreate", 11030, 0) == (void *)cuCtxCreate_v2);
  CHECK(find("cuCtxCreate", 12000, 0) == (void *)cuCtxCreate_v3);
  CHECK(find("cuCtxCreate", 13000, 0) == (void *)cuCtxCreate_v4);
  CHECK(find("cuStreamGetCtx", 12000, 0) == (void *)cuStreamGetCtx);
  CHECK(find("cuStreamSynchronize", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) == cuStreamSynchronize_ptsz);
  CHECK(find("cuInit", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) == (void *)cuInit);
  CHECK(!find("cuNothing", 12000, 0) && !find("malloc", 12000, 0));
  CALL(cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &text));
  CHECK(!strcmp(text, "CUDA_ERROR_ILLEGAL_ADDRESS"));
  FAILS(cuGetErrorString(12345, &text), INVALID_VALUE);
}

static void *count_often(void *unused) {
  FAILS(launch(kernel("count")), INVALID_CONTEXT);
  CALL(cuCtxSetCurrent(context));
  for (int i = 0; i < 100; i++) CALL(cuLaunchKernel(kernel("count"), 4, 1, 1, 1, 1, 1, 0, CU_STREAM_PER_THREAD, 0, 0));
  return unused;
}

static void in_child(int is_initialised) {
  int status;
  if (fork() == 0) {
    if (is_initialised) {
      FAILS(cuCtxSynchronize(), NOT_INITIALIZED);
    } else {
      start();
      CALL(launch(kernel("count")));
    }
    exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0);
}

static void threads(void) {
  pthread_t all[4];
  for (int i = 0; i < 4; i++) pthread_create(&all[i], 0, count_often, 0);
  for (int i = 0; i < 4; i++) pthread_join(all[i], 0);
  CHECK(counter() == 7 + 4 * 100 * 4);
  in_child(1);
}

static void floats(void) {
  CUdeviceptr data;
  unsigned bits, flushing = _mm_getcsr() | 0x8040;
  CALL(cuMemAlloc(&data, 4));
  CALL(cuMemsetD32(data, 3, 1));
  _mm_setcsr(flushing);
  CALL(scale(data, 1, 2));
  CALL(cuMemcpyDtoH(&bits, data, 4));
  CHECK(bits == 6 && (_mm_getcsr() & 0x8040) == 0x8040);
}

static int attribute(CUfunction_attribute which) {
  int value;
  CALL(cuFuncGetAttribute(&value, which, kernel("scale")));
  return value;
}

static void attributes(void) {
  int blocks, grid, block;
  size_t offset, size;
  CHECK(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == 128 && attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION) == 70);
  CHECK(attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) == 256 && attribute(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES) == 12);
  CALL(cuFuncGetParamInfo(kernel("scale"), 2, &offset, &size));
  CHECK(offset == 16 && size == 4);
  CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel("scale"), 128, 40 << 10));
  CALL(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel("scale"), 0, 0, 0));
  CHECK(blocks == 3 && block == 128 && grid % 16 == 0);
  printf("%sregisters %d\n", PTX, attribute(CU_FUNC_ATTRIBUTE_NUM_REGS));
}

static void clusters(void) {
  const char text[] = ".version 7.8\n.target sm_90\n.address_size 64\n.global .u32 counter;\n"
                      ".entry k() { .reg .u32 %r; mov.u32 %r, %cluster_ctarank; red.global.add.u32 [counter], %r; }";
  CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {4, 1, 1}};
  CUlaunchConfig config = {8, 1, 1, 1, 1, 1, 0, 0, &cluster, 1};
  CALL(cuModuleLoadData(&module, text));
  CALL(cuLaunchKernelEx(&config, kernel("k"), 0, 0));
  CHECK(counter() == 2 * (1 + 2 + 3));
  config.gridDimX = 6;
  FAILS(cuLaunchKernelEx(&config, kernel("k"), 0, 0), INVALID_CLUSTER_SIZE);
}

static void hold(void *gate) { pthread_mutex_lock(gate); }

static void callback(void) {
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  CUstream held, idle;
  CUevent event;
  CALL(cuStreamCreate(&held, 0));
  CALL(cuStreamCreate(&idle, 0));
  CALL(cuEventCreate(&event, 0));
  pthread_mutex_lock(&gate);
  CALL(cuLaunchHostFunc(held, hold, &gate));
  CALL(cuLaunchKernel(kernel("count"), 1, 1, 1, 1, 1, 1, 0, held, 0, 0));
  CALL(cuEventRecord(event, held));
  FAILS(cuEventQuery(event), NOT_READY);
  FAILS(cuStreamQuery(held), NOT_READY);
  CALL(cuStreamSynchronize(idle));
  pthread_mutex_unlock(&gate);
  CHECK(counter() == 8);
  CALL(cuEventQuery(event));
}

static void mismatch(void) {
  char caller[] = HEADER ".extern .func (.param .b32 r) add();\n.entry k() { .param .b32 r; call (r), add; }";
  char callee[] = HEADER ".global .u32 counter;\n.visible .func add() { red.global.add.u32 [counter], 21; ret; }";
  load_linked(caller, callee);
  CALL(launch(kernel("k")));
  CHECK(counter() == 21);
}

static void trap(void) {
  CUdeviceptr data;
  CALL(launch(kernel("stop")));
  FAILS(cuCtxSynchronize(), LAUNCH_FAILED);
  FAILS(cuMemAlloc(&data, 4), LAUNCH_FAILED);
  CALL(cuDevicePrimaryCtxReset(0));
  start();
  CALL(launch(kernel("count")));
  CHECK(counter() == 8);
}

static void endless(void) {
  FAILS(launch(kernel("spin")), LAUNCH_TIMEOUT);
  CALL(launch(kernel("count")));
  CALL(cuCtxSynchronize());
}

static void unimplemented(void) {
  CUipcMemHandle handle;
  FAILS(cuIpcGetMemHandle(&handle, 0), NOT_SUPPORTED);
  FAILS(cuIpcGetMemHandle(&handle, 0), NOT_SUPPORTED);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } parts[] = {
      {"parameters", parameters}, {"refusals", refusals}, {"contexts", contexts}, {"link", linking},
      {"memory", memory},         {"lookup", lookup},     {"threads", threads},   {"floats", floats},
      {"attributes", attributes}, {"clusters", clusters}, {"trap", trap},         {"endless", endless},
      {"callback", callback},     {"mismatch", mismatch}, {"unimplemented", unimplemented},
  };
  CHECK(argc == 2);
  FAILS(cuCtxSynchronize(), NOT_INITIALIZED);
  if (!strcmp(argv[1], "threads")) in_child(0);
  start();
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    if (!strcmp(argv[1], parts[i].name)) {
      parts[i].run();
      return 0;
    }
  }
  return 9;
}
