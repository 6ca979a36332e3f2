// Arrays, their copies, and texture and surface objects.
#include "runtime_check.h"

__global__ void sample(cudaTextureObject_t texture, float x, float y, float *out) { *out = tex2D<float>(texture, x, y); }
__global__ void sample_layer(cudaTextureObject_t texture, int layer, int2 *out) {
  *out = tex2DLayered<int2>(texture, 1, 1, layer);
}
__global__ void sample_level(cudaTextureObject_t texture, float level, float *out) {
  *out = tex2DLod<float>(texture, 0.5f, 0.5f, level);
}
__global__ void sample_linear(cudaTextureObject_t texture, int index, float *out) {
  *out = tex1Dfetch<float>(texture, index);
}
__global__ void paint(cudaSurfaceObject_t surface, float value) {
  surf2Dwrite(value, surface, 4 * threadIdx.x, threadIdx.y);
}

static const cudaChannelFormatDesc FLOATS = {32, 0, 0, 0, cudaChannelFormatKindFloat};
static const float IMAGE[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
static float *out;

static cudaResourceDesc of_array(cudaArray_t array) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

static cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureDesc description = {}) {
  cudaTextureObject_t texture;
  CALL(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  return texture;
}

static void flat() {
  cudaArray_t array, other;
  CALL(cudaMallocArray(&array, &FLOATS, 4, 3));
  CALL(cudaMallocArray(&other, &FLOATS, 2, 2, cudaArraySurfaceLoadStore));
  CALL(cudaMemcpy2DToArray(array, 0, 0, IMAGE, 16, 16, 3, cudaMemcpyHostToDevice));
  FAILS(cudaErrorInvalidValue, cudaMemcpy2DToArray(array, 4, 0, IMAGE, 16, 16, 1, cudaMemcpyHostToDevice));
  FAILS(cudaErrorInvalidMemcpyDirection, cudaMemcpy2DToArray(array, 0, 0, IMAGE, 16, 16, 1, cudaMemcpyDeviceToHost));

  cudaTextureDesc description = {}, given;
  description.filterMode = cudaFilterModeLinear;
  description.addressMode[0] = cudaAddressModeBorder;
  description.borderColor[0] = 100;
  cudaTextureObject_t texture = texture_of(of_array(array), description);
  CALL(cudaGetTextureObjectTextureDesc(&given, texture));
  CHECK(std::memcmp(&given, &description, sizeof given) == 0);
  sample<<<1, 1>>>(texture, 4, 1.5f, out);
  CHECK(fetch(out) == 54);

  cudaSurfaceObject_t surface;
  cudaResourceDesc resource = of_array(other);
  CALL(cudaCreateSurfaceObject(&surface, &resource));
  paint<<<1, dim3(2, 2)>>>(surface, -1);
  CALL(cudaMemcpy2DArrayToArray(array, 8, 1, other, 0, 0, 8, 2));
  // These bytes go on in the next row.
  float back[4];
  CALL(cudaMemcpyFromArray(back, array, 4, 1, sizeof back, cudaMemcpyDefault));
  CHECK(back[0] == 6 && back[1] == -1 && back[2] == -1 && back[3] == 9);

  FAILS(cudaErrorInvalidValue, cudaDestroyTextureObject(surface));
  CALL(cudaDestroySurfaceObject(surface));
  CALL(cudaDestroyTextureObject(texture));
  CALL(cudaFreeArray(other));
  CALL(cudaFreeArray(array));
  FAILS(cudaErrorInvalidResourceHandle, cudaFreeArray(array));
}

static void layered() {
  cudaChannelFormatDesc pairs = cudaCreateChannelDesc<short2>(), given;
  cudaArray_t array;
  cudaExtent extent = make_cudaExtent(2, 2, 3), found;
  CALL(cudaMalloc3DArray(&array, &pairs, extent, cudaArrayLayered));
  CALL(cudaArrayGetInfo(&given, &found, nullptr, array));
  CHECK(given.y == 16 && given.z == 0 && given.f == cudaChannelFormatKindSigned && found.depth == 3);

  short2 texel = {-3, 4};
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(&texel, sizeof texel, 1, 1);
  copy.dstArray = array;
  copy.dstPos = make_cudaPos(1, 1, 2);
  copy.extent = make_cudaExtent(1, 1, 1);
  copy.kind = cudaMemcpyHostToDevice;
  CALL(cudaMemcpy3D(&copy));
  sample_layer<<<1, 1>>>(texture_of(of_array(array)), 2, (int2 *)out);
  CHECK(fetch((int2 *)out).x == -3 && fetch((int2 *)out).y == 4);

  cudaTextureObject_t texture;
  cudaResourceDesc resource = of_array(array);
  cudaTextureDesc filtered = {};
  filtered.filterMode = cudaFilterModeLinear;
  FAILS(cudaErrorInvalidFilterSetting, cudaCreateTextureObject(&texture, &resource, &filtered, nullptr));
  FAILS(cudaErrorInvalidValue, cudaMalloc3DArray(&array, &pairs, extent, cudaArrayCubemap));
  pairs.z = 16;
  FAILS(cudaErrorInvalidChannelDescriptor, cudaMalloc3DArray(&array, &pairs, extent));
}

static void mipmapped() {
  cudaMipmappedArray_t array;
  CALL(cudaMallocMipmappedArray(&array, &FLOATS, make_cudaExtent(4, 4, 0), 9));
  cudaArray_t level;
  for (int number = 0; number < 3; number++) {
    CALL(cudaGetMipmappedArrayLevel(&level, array, number));
    cudaSurfaceObject_t surface;
    cudaResourceDesc resource = of_array(level);
    CALL(cudaCreateSurfaceObject(&surface, &resource));
    paint<<<1, dim3(4 >> number, 4 >> number)>>>(surface, 8 * number);
  }
  FAILS(cudaErrorInvalidValue, cudaGetMipmappedArrayLevel(&level, array, 3));

  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeMipmappedArray;
  resource.res.mipmap.mipmap = array;
  cudaTextureDesc description = {};
  description.normalizedCoords = 1;
  description.mipmapFilterMode = cudaFilterModeLinear;
  description.maxMipmapLevelClamp = 2;
  sample_level<<<1, 1>>>(texture_of(resource, description), 1.25f, out);
  CHECK(fetch(out) == 10);
  CALL(cudaFreeMipmappedArray(array));
}

static void in_memory() {
  float *memory;
  size_t pitch;
  CALL(cudaMallocPitch(&memory, &pitch, 16, 3));
  CALL(cudaMemcpy2D(memory, pitch, IMAGE, 16, 16, 3, cudaMemcpyHostToDevice));
  cudaResourceDesc resource = {}, given;
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {memory, FLOATS, 4, 3, pitch};
  cudaTextureObject_t texture = texture_of(resource);
  CALL(cudaGetTextureObjectResourceDesc(&given, texture));
  CHECK(given.res.pitch2D.pitchInBytes == pitch && given.res.pitch2D.desc.x == 32);
  sample<<<1, 1>>>(texture, 1, 2, out);
  CHECK(fetch(out) == 10);

  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {memory, FLOATS, 12};
  sample_linear<<<1, 1>>>(texture_of(resource), 2, out);
  sample_linear<<<1, 1>>>(texture_of(resource), 3, out + 1);
  CHECK(fetch(out) == 3 && fetch(out + 1) == 0);
}

static void freed() {
  cudaArray_t array;
  CALL(cudaMallocArray(&array, &FLOATS, 4, 3));
  cudaTextureObject_t texture = texture_of(of_array(array));
  CALL(cudaFreeArray(array));
  sample<<<1, 1>>>(texture, 0, 0, out);
  CALL(cudaDeviceSynchronize());
}

int main(int count, char **) {
  CALL(cudaMalloc(&out, 8));
  if (count > 1) {
    freed();
    return 0;
  }
  flat();
  layered();
  mipmapped();
  in_memory();
}
