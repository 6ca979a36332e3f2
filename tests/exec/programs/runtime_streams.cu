// Streams, events, host functions, host threads, and calls while the program ends.
#include <thread>

#include "runtime_check.h"

__global__ void append(int *number, int digit) { *number = 10 * *number + digit; }

static int *new_number() {
  int *number;
  CALL(cudaMallocManaged(&number, sizeof(int)));
  *number = 0;
  return number;
}

static void CUDART_CB append_three(void *data) {
  int *number = static_cast<int *>(data);
  *number = 10 * *number + 3;
}

static void CUDART_CB append_three_on_success(cudaStream_t, cudaError_t status, void *data) {
  if (status == cudaSuccess) append_three(data);
}

static void order() {
  int least, greatest, priority;
  unsigned flags;
  cudaStream_t first, second;
  CALL(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  CALL(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  CALL(cudaStreamCreateWithPriority(&second, cudaStreamDefault, greatest));
  CALL(cudaStreamGetFlags(first, &flags));
  CALL(cudaStreamGetPriority(second, &priority));
  CHECK(flags == cudaStreamNonBlocking && priority == greatest);

  cudaEvent_t start, handover, end;
  CALL(cudaEventCreate(&start));
  CALL(cudaEventCreateWithFlags(&handover, cudaEventDisableTiming));
  CALL(cudaEventCreate(&end));
  int *number = new_number();
  CALL(cudaEventRecord(start, first));
  append<<<1, 1, 0, first>>>(number, 1);
  CALL(cudaEventRecord(handover, first));
  CALL(cudaStreamWaitEvent(second, handover));
  append<<<1, 1, 0, second>>>(number, 2);
  CALL(cudaLaunchHostFunc(second, append_three, number));
  append<<<1, 1, 0, second>>>(number, 4);
  CALL(cudaStreamAddCallback(second, append_three_on_success, number, 0));
  CALL(cudaEventRecord(end, second));
  CALL(cudaEventSynchronize(end));
  CHECK(*number == 12343);
  CALL(cudaEventQuery(handover));
  CALL(cudaStreamQuery(second));

  float milliseconds = -1;
  CALL(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds >= 0);
  FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&milliseconds, start, handover));

  for (cudaEvent_t event : {start, handover, end}) CALL(cudaEventDestroy(event));
  for (cudaStream_t stream : {first, second}) CALL(cudaStreamDestroy(stream));
  CALL(cudaFree(number));
}

// The null stream is the one that the compiler's `--default-stream` chose.
static void default_stream() {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  const cudaStream_t meant = cudaStreamPerThread;
#else
  const cudaStream_t meant = cudaStreamLegacy;
#endif
  unsigned long long null_id, meant_id;
  CALL(cudaStreamGetId(nullptr, &null_id));
  CALL(cudaStreamGetId(meant, &meant_id));
  CHECK(null_id == meant_id);
}

// A new thread finds the context by itself, and has its own last error.
static void threads() {
  CHECK(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  auto work = [](int digit) {
    CALL(cudaPeekAtLastError());
    int *number = new_number();
    append<<<1, 1, 0, cudaStreamPerThread>>>(number, digit);
    append<<<1, 1, 0, cudaStreamPerThread>>>(number, digit);
    CALL(cudaStreamSynchronize(cudaStreamPerThread));
    CHECK(*number == 11 * digit);
    CALL(cudaFree(number));
  };
  std::thread one(work, 1), two(work, 2);
  one.join();
  two.join();
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}

// Its destructor runs after those of the main thread's own variables.
struct LastWords {
  int *number = new_number();

  ~LastWords() {
    append<<<1, 1>>>(number, 7);
    if (cudaDeviceSynchronize() == cudaSuccess && *number == 7 && cudaFree(number) == cudaSuccess) return;
    std::fprintf(stderr, "line %d: the runtime failed at exit\n", __LINE__);
    std::_Exit(1);
  }
};

int main() {
  order();
  default_stream();
  threads();
  static LastWords last_words;
}
