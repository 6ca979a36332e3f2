/* libcudart.so.12: the functions whose signature or result differs from that of the same name in CUDA 13.
 *
 * Everything else comes straight from libptxgen_cudart.so, which follows CUDA 13. A function here must call a name that
 * this file does not define, or it would call itself. It is built with no headers and no C library. */

typedef __SIZE_TYPE__ size_t;
typedef unsigned long long flags_t;

/* Results that depend on the release. */

int ptxgenCudart12RuntimeGetVersion(int *);
int cudaRuntimeGetVersion(int *version) {
  return ptxgenCudart12RuntimeGetVersion(version);
}

int ptxgenCudart12GetDriverEntryPoint(const char *, void **, flags_t, int *);
int cudaGetDriverEntryPoint(const char *name, void **function, flags_t flags, int *status) {
  return ptxgenCudart12GetDriverEntryPoint(name, function, flags, status);
}

int ptxgenCudart12GetDriverEntryPoint_ptsz(const char *, void **, flags_t, int *);
int cudaGetDriverEntryPoint_ptsz(const char *name, void **function, flags_t flags, int *status) {
  return ptxgenCudart12GetDriverEntryPoint_ptsz(name, function, flags, status);
}

/* CUDA 13 has a longer struct. */

int ptxgenCudart12PointerGetAttributes(void *, const void *);
int cudaPointerGetAttributes(void *attributes, const void *address) {
  return ptxgenCudart12PointerGetAttributes(attributes, address);
}

/* CUDA 13 takes a location in place of the device. */

int ptxgenCudart12MemAdvise(const void *, size_t, int, int);
int cudaMemAdvise(const void *address, size_t size, int advice, int device) {
  return ptxgenCudart12MemAdvise(address, size, advice, device);
}

int ptxgenCudart12MemPrefetchAsync(const void *, size_t, int, void *);
int cudaMemPrefetchAsync(const void *address, size_t size, int device, void *stream) {
  return ptxgenCudart12MemPrefetchAsync(address, size, device, stream);
}

int ptxgenCudart12MemPrefetchAsync_ptsz(const void *, size_t, int, void *);
int cudaMemPrefetchAsync_ptsz(const void *address, size_t size, int device, void *stream) {
  return ptxgenCudart12MemPrefetchAsync_ptsz(address, size, device, stream);
}

/* CUDA 13 has more parameters, mostly for data on the edges of a graph. The forms named _v2 take them as null. */

int cudaGraphGetEdges_v2(void *, void **, void **, void *, size_t *);
int cudaGraphGetEdges(void *graph, void **from, void **to, size_t *count) {
  return cudaGraphGetEdges_v2(graph, from, to, 0, count);
}

int cudaGraphAddDependencies_v2(void *, void **, void **, void *, size_t);
int cudaGraphAddDependencies(void *graph, void **from, void **to, size_t count) {
  return cudaGraphAddDependencies_v2(graph, from, to, 0, count);
}

int cudaGraphRemoveDependencies_v2(void *, void **, void **, void *, size_t);
int cudaGraphRemoveDependencies(void *graph, void **from, void **to, size_t count) {
  return cudaGraphRemoveDependencies_v2(graph, from, to, 0, count);
}

int cudaGraphNodeGetDependencies_v2(void *, void **, void *, size_t *);
int cudaGraphNodeGetDependencies(void *node, void **nodes, size_t *count) {
  return cudaGraphNodeGetDependencies_v2(node, nodes, 0, count);
}

int cudaGraphNodeGetDependentNodes_v2(void *, void **, void *, size_t *);
int cudaGraphNodeGetDependentNodes(void *node, void **nodes, size_t *count) {
  return cudaGraphNodeGetDependentNodes_v2(node, nodes, 0, count);
}

int cudaStreamGetCaptureInfo_v2(void *, int *, unsigned long long *, void **, void **, size_t *);
int cudaStreamGetCaptureInfo(void *stream, int *status, unsigned long long *id) {
  return cudaStreamGetCaptureInfo_v2(stream, status, id, 0, 0, 0);
}

int cudaStreamGetCaptureInfo_v2_ptsz(void *, int *, unsigned long long *, void **, void **, size_t *);
int cudaStreamGetCaptureInfo_ptsz(void *stream, int *status, unsigned long long *id) {
  return cudaStreamGetCaptureInfo_v2_ptsz(stream, status, id, 0, 0, 0);
}

int cudaStreamUpdateCaptureDependencies_v2(void *, void **, void *, size_t, unsigned);
int cudaStreamUpdateCaptureDependencies(void *stream, void **nodes, size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies_v2(stream, nodes, 0, count, flags);
}

int cudaStreamUpdateCaptureDependencies_v2_ptsz(void *, void **, void *, size_t, unsigned);
int cudaStreamUpdateCaptureDependencies_ptsz(void *stream, void **nodes, size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies_v2_ptsz(stream, nodes, 0, count, flags);
}
