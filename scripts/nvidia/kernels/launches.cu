// gpus: 60 90
// needs: -rdc=true
// Kernels that launch kernels, and symbols of another file.
extern __device__ int depth_limit;
extern __constant__ float weights[];
extern __device__ float weigh(float4 values);
extern __global__ void elsewhere(float *data);
template <class T> __device__ T shared_by_all = T(1);

__global__ void leaf(float *data, float4 values) { data[threadIdx.x] = weigh(values) * weights[blockIdx.x] + shared_by_all<float>; }

__global__ void branch(float *data, int depth) {
  if (depth > depth_limit) return;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  branch<<<1, 2, 0, stream>>>(data, depth + 1);
  leaf<<<dim3(2, 2), 32, 128, cudaStreamTailLaunch>>>(data, make_float4(1, 2, 3, depth));
  elsewhere<<<1, 1>>>(data);
  data[0] = cudaGetLastError();
  cudaStreamDestroy(stream);
}
