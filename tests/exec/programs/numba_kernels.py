"""Numba's way through libNVVM, NVRTC, nvJitLink and the driver. The arguments name the functions to call."""

import sys

import numpy as np
from numba import cuda, int32


@cuda.jit
def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < x.size:
        y[i] += a * x[i]


@cuda.jit
def square(halves):
    halves[cuda.grid(1)] *= halves[cuda.grid(1)]


twice = cuda.declare_device(
    "twice",
    "int32(int32)",
    link=cuda.CUSource('extern "C" __device__ int twice(int *result, int x) { *result = 2 * x; return 0; }'),
)


@cuda.jit(debug=True, opt=False)
def double(numbers):
    numbers[cuda.grid(1)] = twice(numbers[cuda.grid(1)])


@cuda.jit(lineinfo=True)
def reverse(data):
    tile = cuda.shared.array(64, int32)
    tile[cuda.threadIdx.x] = data[cuda.threadIdx.x]
    data[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]  # races


def right():
    x = np.arange(9_000, dtype=np.float32)
    y = cuda.to_device(np.ones_like(x))
    saxpy[36, 256](np.float32(2), cuda.to_device(x), y)
    assert (y.copy_to_host() == 2 * x + 1).all()

    halves = cuda.to_device(np.float16([1.5, 3]))
    square[1, 2](halves)
    assert list(halves.copy_to_host()) == [2.25, 9]

    numbers = cuda.to_device(np.int32([3, -4]))
    double[1, 2](numbers)
    assert list(numbers.copy_to_host()) == [6, -8]


def test_integers():
    reverse[1, 64](cuda.to_device(np.arange(64, dtype=np.int32)))


def test_floats():
    reverse[1, 64](cuda.to_device(np.arange(64, dtype=np.float32)))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
