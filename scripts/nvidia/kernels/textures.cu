// gpus: 52 75 120
// Textures and surfaces, in each geometry.
__global__ void sample(cudaTextureObject_t texture, float4 *out, float x, float y, float z, int layer) {
  float2 slope = {x, y};
  float4 slopes = {x, y, z, 0};
  out[0] = tex1Dfetch<float4>(texture, layer);
  out[1] = tex2DLod<float4>(texture, x, y, z);
  out[2] = tex3DGrad<float4>(texture, x, y, z, slopes, slopes);
  out[3] = tex2Dgather<float4>(texture, x, y, 2);
  out[4].x = tex1D<unsigned char>(texture, x) + tex1DLayered<short2>(texture, x, layer).y + tex1DGrad<int>(texture, x, y, z);
  out[5].x = tex2DLayeredGrad<float>(texture, x, y, layer, slope, slope) + texCubemap<float>(texture, x, y, z);
  out[6].x = texCubemapLayeredLod<uint4>(texture, x, y, z, layer, 1).w + texCubemapGrad<float>(texture, x, y, z, slopes, slopes);
#if __CUDA_ARCH__ >= 600
  bool is_resident;
  out[7] = tex2D<float4>(texture, x, y, &is_resident);
  out[8].x = is_resident;
  out[9] = tex2Dgather<float4>(texture, x, y, &is_resident, 1);
  out[10].x = is_resident;
#endif
}

__global__ void paint(cudaSurfaceObject_t surface, int x, int y, int z) {
  surf1Dwrite(surf1Dread<char>(surface, x), surface, y, cudaBoundaryModeClamp);
  surf2Dwrite(surf2Dread<uchar4>(surface, x, y, cudaBoundaryModeZero), surface, y, x);
  surf3Dwrite(surf3Dread<float4>(surface, x, y, z), surface, z, y, x);
  surf1DLayeredwrite(surf1DLayeredread<ushort2>(surface, x, z), surface, y, z);
  surf2DLayeredwrite(surf2DLayeredread<longlong2>(surface, x, y, z), surface, y, x, z);
  surfCubemapwrite(surfCubemapLayeredread<int>(surface, x, y, z), surface, x, y, 3);
  surf2Dwrite(make_int2(0, 0), surface, x, y);
}
