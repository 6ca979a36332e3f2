// Times 10,000 launches of one warp on the first OpenCL device, each an enqueue and a finish, and prints the median of
// nine such rounds.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAUNCHES = 10000, ROUNDS = 9, THREADS = 32 };

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *one, const void *other) {
  double difference = *(const double *)one - *(const double *)other;
  return (difference > 0) - (difference < 0);
}

int main(void) {
  const char *source = "kernel void k(global uint *data) { data[get_local_id(0)] += 1; }";
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return EXIT_FAILURE;

  // Each call refuses the null that an earlier failure has left, so only the last ones are tested.
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "k", NULL);
  cl_uint data[THREADS] = {0};
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  size_t threads = THREADS;
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    double start = microseconds();
    for (int launch = 0; launch < LAUNCHES; launch++)
      if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &threads, &threads, 0, NULL, NULL) || clFinish(queue))
        return EXIT_FAILURE;
    times[round] = (microseconds() - start) / LAUNCHES;
  }
  if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL) || data[0] != LAUNCHES * ROUNDS)
    return EXIT_FAILURE;
  qsort(times, ROUNDS, sizeof *times, compare);
  printf("PoCL      %6.2f us\n", times[ROUNDS / 2]);
  return EXIT_SUCCESS;
}
