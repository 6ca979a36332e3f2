// What the kernels of all libraries share.
#pragma once

#define KERNEL extern "C" __global__ void

// A key and a value, with three bytes of padding between them.
struct Pair {
  unsigned char key;
  int value;
};

struct ByKey {
  __device__ bool operator()(const Pair &left, const Pair &right) const { return left.key < right.key; }
};

// Keeps the last key and adds the values, which is associative and does not commute.
struct AddValues {
  __device__ Pair operator()(const Pair &left, const Pair &right) const {
    Pair sum;
    sum.key = right.key;
    sum.value = left.value + right.value;
    return sum;
  }
};
