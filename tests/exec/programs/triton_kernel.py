"""Triton compiles by itself, and gives its PTX to ptxas and the result to the driver."""

import numpy as np
import triton
import triton.language as tl
from numba import cuda


class Pointer:
    dtype = tl.int32

    def __init__(self, array):
        self.array = array

    def data_ptr(self):
        return self.array.__cuda_array_interface__["data"][0]


@triton.jit
def add_up(numbers, total):
    tl.store(total, tl.sum(tl.load(numbers + tl.arange(0, 256))))


total = cuda.device_array(1, np.int32)
add_up[(1,)](Pointer(cuda.to_device(np.arange(256, dtype=np.int32))), Pointer(total))
assert total.copy_to_host()[0] == 255 * 128
