// Faults that pass unseen on a GPU. The first argument names one, and with a second argument it is fixed.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

constexpr int COUNT = 64;
constexpr int BYTES = COUNT * sizeof(int);

__global__ void reverse(int *data, bool has_barrier) {
  __shared__ int tile[COUNT];
  tile[threadIdx.x] = threadIdx.x;
  if (has_barrier) __syncthreads();
  data[threadIdx.x] = tile[COUNT - 1 - threadIdx.x];  // reverses
}

__global__ void fill(int *data) {
  data[threadIdx.x] = threadIdx.x + 1;  // fills
}

__global__ void test(const int *data, int *out) {
  if (data[threadIdx.x] > 100) out[threadIdx.x] = 1;  // tests
}

__global__ void take_from_heap(bool is_written) {
  volatile int *block = static_cast<int *>(malloc(sizeof(int)));
  if (is_written) *block = 0;
  if (*block != 0) __trap();  // expects zero
}

__global__ void count(const int *data, int *sum, char *byte) {
  atomicAdd(sum, data[threadIdx.x]);
  if (threadIdx.x == 0) *byte = 1;
}

struct Node {
  Node *next;
  int value;
};

__device__ int start = 5;

__global__ void walk(const Node *node) {
  int sum = start;
  for (; node; node = node->next) sum += node->value;
  printf("sum %d\n", sum);
}

int main(int argc, char **argv) {
  std::string part = argv[1];
  bool is_fixed = argc > 2;
  int *data, *out, *pinned, host[COUNT + 1] = {};
  cudaStream_t first, second, free_running;
  cudaEvent_t event;
  if (cudaMalloc(&data, BYTES) != cudaSuccess) return 0;
  cudaMalloc(&out, BYTES);
  cudaMallocHost(&pinned, BYTES);
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaStreamCreateWithFlags(&free_running, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  auto order_if_fixed = [&](cudaStream_t earlier, cudaStream_t later) {
    cudaEventRecord(event, earlier);
    if (is_fixed) cudaStreamWaitEvent(later, event);
  };

  if (part == "race" || part == "crash" || part == "wait") {
    reverse<<<1, COUNT>>>(data, is_fixed);
    if (part == "crash") raise(SIGKILL);
    if (part == "wait") {
      signal(SIGINT, SIG_DFL);
      std::puts("waiting");
      std::fflush(stdout);
      sleep(600);
    }
  } else if (part == "overrun") {
    fill<<<1, COUNT + !is_fixed>>>(data);
  } else if (part == "freed") {
    cudaFree(is_fixed ? out : data);
    fill<<<1, COUNT>>>(data);
  } else if (part == "freed-copy") {
    cudaFree(is_fixed ? out : data);
    cudaMemcpy(host, data, BYTES, cudaMemcpyDeviceToHost);
  } else if (part == "freed-twice") {
    cudaFree(is_fixed ? out : data);
    cudaFree(data);
  } else if (part == "long-copy") {
    cudaMemcpy(data, host, is_fixed ? BYTES : sizeof host, cudaMemcpyHostToDevice);
  } else if (part == "long-fill") {
    cudaMemset(data + !is_fixed, 0, BYTES);
  } else if (part == "unwritten" || part == "unwritten-copied") {
    cudaMemset(data, 0, is_fixed ? BYTES : BYTES / 2);
    cudaMemset(out, 0, BYTES);
    if (part == "unwritten-copied") {
      cudaMemcpy(out, data, BYTES, cudaMemcpyDeviceToDevice);
      std::swap(data, out);
    }
    test<<<1, COUNT>>>(data, out);
  } else if (part == "unwritten-heap") {
    take_from_heap<<<1, 1>>>(is_fixed);
  } else if (part == "streams") {
    fill<<<1, COUNT, 0, first>>>(data);
    order_if_fixed(first, second);
    test<<<1, COUNT, 0, second>>>(data, out);
  } else if (part == "non-blocking") {
    cudaMemset(data, 0, BYTES);
    test<<<1, COUNT, 0, is_fixed ? first : free_running>>>(data, out);
  } else if (part == "asynchronous-copy") {
    fill<<<1, COUNT, 0, first>>>(data);
    if (is_fixed) cudaStreamSynchronize(first);
    cudaMemcpyAsync(pinned, data, BYTES, cudaMemcpyDeviceToHost, second);
  } else if (part == "two-copies") {
    cudaMemcpyAsync(data, pinned, BYTES, cudaMemcpyHostToDevice, first);
    order_if_fixed(first, second);
    cudaMemcpyAsync(pinned, out, BYTES, cudaMemcpyDeviceToHost, second);
  } else if (part == "asynchronous-free") {
    cudaMallocAsync(&data, BYTES, first);
    fill<<<1, COUNT, 0, first>>>(data);
    cudaFreeAsync(data, is_fixed ? first : second);
  } else if (part == "graph") {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
    fill<<<1, COUNT, 0, first>>>(data);
    order_if_fixed(first, second);
    test<<<1, COUNT, 0, second>>>(data, out);
    cudaEventRecord(event, second);
    cudaStreamWaitEvent(first, event);
    cudaStreamEndCapture(first, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, first);
    cudaGraphLaunch(executable, first);
  } else if (part == "harmless") {
    cudaMemset(out, 0, BYTES);
    fill<<<1, COUNT>>>(data);
    count<<<1, COUNT, 0, first>>>(data, out, (char *)out + 8);
    count<<<1, COUNT, 0, second>>>(data, out + 1, (char *)out + 9);
    count<<<1, COUNT, 0, second>>>(data, out, (char *)out + 10);
    cudaStreamDestroy(first);
    fill<<<1, COUNT>>>(out);
  } else if (part == "list") {
    Node node = {};
    for (int value : {10, 20, 30}) {
      Node *copy;
      node.value = value;
      cudaMalloc(&copy, sizeof node);
      cudaMemcpy(copy, &node, sizeof node, cudaMemcpyHostToDevice);
      node.next = copy;
    }
    int thousand = 1000;
    cudaMemcpyToSymbol(start, &thousand, sizeof thousand);
    walk<<<1, 1>>>(node.next);
  } else {
    return 9;
  }
  if (cudaDeviceSynchronize() == cudaSuccess) std::puts("the end");
}
