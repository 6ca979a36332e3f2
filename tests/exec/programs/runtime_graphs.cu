// Graphs: built node by node, changed after instantiation, and captured from two streams.
#include <initializer_list>

#include "runtime_check.h"

__device__ int base;

__global__ void add(int *sum, int amount) { *sum += base + amount; }

static void CUDART_CB negate(void *data) { *static_cast<int *>(data) *= -1; }

static void run(cudaGraphExec_t exec, cudaStream_t stream) {
  CALL(cudaGraphLaunch(exec, stream));
  CALL(cudaStreamSynchronize(stream));
}

static size_t count_edges(cudaGraph_t graph) {
  size_t count;
#if CUDART_VERSION >= 13000
  CALL(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
#else
  CALL(cudaGraphGetEdges(graph, nullptr, nullptr, &count));
#endif
  return count;
}

static void add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
#if CUDART_VERSION >= 13000
  CALL(cudaGraphAddDependencies(graph, &from, &to, nullptr, 1));
#else
  CALL(cudaGraphAddDependencies(graph, &from, &to, 1));
#endif
}

static void built(cudaStream_t stream, int *sum) {
  int *host;
  CALL(cudaMallocHost(&host, 3 * sizeof(int)));
  int *input = host, *other_input = host + 1, *output = host + 2;
  *input = 20;
  *other_input = 50;

  cudaGraph_t graph;
  cudaGraphNode_t roots[2], kernel, download, call;
  CALL(cudaGraphCreate(&graph, 0));
  cudaMemsetParams fill = {};
  fill.dst = sum;
  fill.value = 100;
  fill.elementSize = sizeof(int);
  fill.width = fill.height = 1;
  CALL(cudaGraphAddMemsetNode(&roots[0], graph, nullptr, 0, &fill));
  CALL(cudaGraphAddMemcpyNodeToSymbol(&roots[1], graph, nullptr, 0, base, input, sizeof(int), 0, cudaMemcpyDefault));
  int amount = 3;
  void *arguments[] = {&sum, &amount};
  cudaKernelNodeParams launch = {(void *)add, 1, 1, 0, arguments, nullptr};
  CALL(cudaGraphAddKernelNode(&kernel, graph, roots, 2, &launch));
  CALL(cudaGraphAddMemcpyNode1D(&download, graph, &kernel, 1, output, sum, sizeof(int), cudaMemcpyDeviceToHost));
  cudaHostNodeParams function = {negate, output};
  CALL(cudaGraphAddHostNode(&call, graph, nullptr, 0, &function));
  add_edge(graph, download, call);
  CHECK(count_edges(graph) == 4);

  cudaKernelNodeParams seen_launch;
  CALL(cudaGraphKernelNodeGetParams(kernel, &seen_launch));
  CHECK(seen_launch.func == (void *)add && *static_cast<int *>(seen_launch.kernelParams[1]) == 3);
  cudaMemcpy3DParms seen_copy;
  CALL(cudaGraphMemcpyNodeGetParams(download, &seen_copy));
  CHECK(seen_copy.srcPtr.ptr == sum && seen_copy.dstPtr.ptr == output && seen_copy.extent.width == sizeof(int));

  cudaGraphExec_t exec;
  CALL(cudaGraphInstantiate(&exec, graph));
  CALL(cudaGraphUpload(exec, stream));
  run(exec, stream);
  CHECK(*output == -123);

  amount = 4;
  fill.value = 200;
  CALL(cudaGraphExecKernelNodeSetParams(exec, kernel, &launch));
  CALL(cudaGraphExecMemsetNodeSetParams(exec, roots[0], &fill));
  CALL(cudaGraphExecMemcpyNodeSetParamsToSymbol(exec, roots[1], base, other_input, sizeof(int), 0, cudaMemcpyDefault));
  run(exec, stream);
  CHECK(*output == -254);

  // The graph itself has kept its first parameters.
  cudaGraphExecUpdateResultInfo outcome;
  CALL(cudaGraphKernelNodeSetParams(kernel, &launch));
  CALL(cudaGraphExecUpdate(exec, graph, &outcome));
  CHECK(outcome.result == cudaGraphExecUpdateSuccess);
  run(exec, stream);
  CHECK(*output == -124);

  CALL(cudaGraphExecDestroy(exec));
  CALL(cudaGraphDestroy(graph));
  CALL(cudaFreeHost(host));
}

static void captured(cudaStream_t stream, int *sums) {
  const int zero = 0;
  CALL(cudaMemcpyToSymbolAsync(base, &zero, sizeof zero, 0, cudaMemcpyHostToDevice, stream));
  CALL(cudaMemsetAsync(sums, 0, 2 * sizeof(int), stream));
  cudaStream_t side;
  cudaEvent_t forked, joined;
  CALL(cudaStreamCreate(&side));
  CALL(cudaEventCreate(&forked));
  CALL(cudaEventCreate(&joined));

  cudaGraph_t graph;
  cudaStreamCaptureStatus status;
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CALL(cudaEventRecord(forked, stream));
  CALL(cudaStreamWaitEvent(side, forked));
  CALL(cudaStreamGetCaptureInfo(side, &status));
  CHECK(status == cudaStreamCaptureStatusActive);
  add<<<1, 1, 0, stream>>>(sums, 1);
  add<<<1, 1, 0, side>>>(sums + 1, 10);
  CALL(cudaEventRecord(joined, side));
  CALL(cudaStreamWaitEvent(stream, joined));
  add<<<1, 1, 0, stream>>>(sums + 1, 100);
  CALL(cudaStreamEndCapture(stream, &graph));
  CALL(cudaStreamIsCapturing(stream, &status));
  CHECK(status == cudaStreamCaptureStatusNone);
  CHECK(count_edges(graph) == 2);

  // Twice in a row, as children of another graph.
  cudaGraph_t clone, parent;
  cudaGraphNode_t first, between, second;
  cudaGraphNodeType type;
  cudaGraphExec_t exec;
  CALL(cudaGraphClone(&clone, graph));
  CALL(cudaGraphCreate(&parent, 0));
  CALL(cudaGraphAddChildGraphNode(&first, parent, nullptr, 0, graph));
  CALL(cudaGraphAddEmptyNode(&between, parent, &first, 1));
  CALL(cudaGraphAddChildGraphNode(&second, parent, &between, 1, clone));
  CALL(cudaGraphNodeGetType(second, &type));
  CHECK(type == cudaGraphNodeTypeGraph);
  CALL(cudaGraphInstantiateWithFlags(&exec, parent, 0));
  run(exec, stream);
  CHECK(fetch(sums) == 2 && fetch(sums + 1) == 220);

  CALL(cudaGraphExecDestroy(exec));
  for (cudaGraph_t each : {graph, clone, parent}) CALL(cudaGraphDestroy(each));
}

int main() {
  cudaStream_t stream;
  int *sums;
  CALL(cudaStreamCreate(&stream));
  CALL(cudaMalloc(&sums, 2 * sizeof(int)));
  built(stream, sums);
  captured(stream, sums);
}
