"""The few calls of CUDA's driver API that the probes need. The driver is a GPU's, or that of `ptxgen exec`."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


class DriverError(Exception):
    """A call has failed."""


class Driver:
    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        self.kernels: dict[tuple[str, str], ctypes.c_void_p] = {}
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def status(self, name: str, *arguments: object) -> int:
        return int(getattr(self.library, name)(*arguments))

    def call(self, name: str, *arguments: object) -> None:
        if status := self.status(name, *arguments):
            raise DriverError(f"{name} has returned {status}")

    def upload(self, array: Array) -> ctypes.c_uint64:
        address = ctypes.c_uint64()
        size = ctypes.c_size_t(array.nbytes)
        self.call("cuMemAlloc_v2", ctypes.byref(address), size)
        self.call("cuMemcpyHtoD_v2", address, np.ascontiguousarray(array).ctypes, size)
        return address

    def download(self, address: ctypes.c_uint64, size: int) -> Array:
        array = np.empty(size, np.uint8)
        self.call("cuMemcpyDtoH_v2", array.ctypes, address, ctypes.c_size_t(size))
        return array

    def kernel(self, ptx: str, name: str = "k") -> ctypes.c_void_p:
        if (ptx, name) not in self.kernels:
            module = ctypes.c_void_p()
            kernel = ctypes.c_void_p()
            self.call("cuModuleLoadData", ctypes.byref(module), ptx.encode())
            self.call("cuModuleGetFunction", ctypes.byref(kernel), module, name.encode())
            self.kernels[ptx, name] = kernel
        return self.kernels[ptx, name]

    def launch(self, ptx: str, blocks: int, threads: int, arguments: Sequence[Any], shared: int = 0) -> None:
        """Each argument is a value of ctypes."""
        kernel = self.kernel(ptx)
        pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        self.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        self.call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, shared, None, pointers, None)
        self.call("cuCtxSynchronize")


Probe = Callable[[Driver], Array]
"""It gives the bytes that a GPU and ptxgen must agree on."""
