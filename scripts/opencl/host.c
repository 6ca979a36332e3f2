// usage: host SIZE <product.cl
// Runs the kernel on matrices of zeros, on the first OpenCL device.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
  static char text[1 << 16];
  const char *source = text;
  cl_platform_id platform;
  cl_device_id device;
  if (count != 2 || !fread(text, 1, sizeof text - 1, stdin) || clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return EXIT_FAILURE;

  // Each call refuses the null that an earlier failure has left, so only the last ones are tested.
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "product", NULL);
  cl_int size = (cl_int)strtol(words[1], NULL, 10);
  size_t threads[] = {size, size}, tile[] = {16, 16}, bytes = threads[0] * threads[1] * sizeof(float);
  for (cl_uint index = 0; index < 3; index++) {
    cl_mem matrix = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, calloc(bytes, 1), NULL);
    clSetKernelArg(kernel, index, sizeof matrix, &matrix);
  }
  clSetKernelArg(kernel, 3, sizeof size, &size);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  return clEnqueueNDRangeKernel(queue, kernel, 2, NULL, threads, tile, 0, NULL, NULL) || clFinish(queue);
}
