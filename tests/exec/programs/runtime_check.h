// Checks for the programs that test the runtime. A failure prints its line, and ends the program with status 1.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

inline void check(bool holds, const char *text, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s\n", line, text);
  std::exit(1);
}

inline void check_status(cudaError_t status, cudaError_t expected, const char *text, int line) {
  if (status == expected) return;
  std::fprintf(stderr, "line %d: %s gave %s, not %s\n", line, text, cudaGetErrorName(status),
               cudaGetErrorName(expected));
  std::exit(1);
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define CALL(...) check_status((__VA_ARGS__), cudaSuccess, #__VA_ARGS__, __LINE__)

// The call must return the error, and leave it for cudaGetLastError.
#define FAILS(expected, ...)                                       \
  (check_status((__VA_ARGS__), expected, #__VA_ARGS__, __LINE__), \
   check_status(cudaGetLastError(), expected, "cudaGetLastError()", __LINE__))

// One value from device memory.
template <typename T> T fetch(const T *address) {
  T value;
  CALL(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}
