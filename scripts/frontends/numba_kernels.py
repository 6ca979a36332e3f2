"""Writes NAME.ll and NAME.ptx, Numba's own, for a few kernels into the working folder."""

import math
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numba import cuda, float32, float64, int32, uint8, uint32, void
from numba.cuda.compiler import compile_cuda, kernel_fixup

# Numba asks the GPU for its version when it compiles a helper.
cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(8, 0))


@cuda.jit(device=True)
def escape(x: Any, y: Any, most: Any) -> Any:
    z, c = 0j, complex(x, y)
    for step in range(most):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag >= 4:
            return step
    return most


@cuda.jit(device=True)
def normal(d: Any) -> Any:
    return 0.5 * math.erfc(-d / math.sqrt(2.0))


def saxpy(a: Any, x: Any, y: Any) -> None:
    i = cuda.grid(1)
    if i < x.size:
        y[i] = a * x[i] + y[i]


def mandelbrot(image: Any, most: Any) -> None:
    x, y = cuda.grid(2)
    if y < image.shape[0] and x < image.shape[1]:
        image[y, x] = escape(3.0 * x / image.shape[1] - 2, 2.0 * y / image.shape[0] - 1, most)


def options(price: Any, strike: Any, years: Any, out: Any) -> None:
    i = cuda.grid(1)
    spread = 0.3 * math.sqrt(years[i])
    d = (math.log(price[i] / strike[i]) + 0.065 * years[i]) / spread
    out[i] = price[i] * normal(d) - strike[i] * math.exp(-0.02 * years[i]) * normal(d - spread)


def matmul(a: Any, b: Any, c: Any) -> None:
    left = cuda.shared.array((16, 16), float32)
    right = cuda.shared.array((16, 16), float32)
    x, y = cuda.grid(2)
    column, row, total = cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for tile in range(cuda.gridDim.x):
        left[row, column] = a[y, column + 16 * tile]
        right[row, column] = b[row + 16 * tile, x]
        cuda.syncthreads()
        for k in range(16):
            total += left[row, k] * right[k, column]
        cuda.syncthreads()
    c[y, x] = total


def histogram(data: Any, bins: Any) -> None:
    own = cuda.shared.array(256, uint32)
    own[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), data.size, cuda.gridsize(1)):
        cuda.atomic.add(own, data[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, cuda.threadIdx.x, own[cuda.threadIdx.x])
    cuda.atomic.inc(bins, 256, 1000)


def softmax(x: Any) -> None:
    row, total = cuda.grid(1), float32(0)
    for column in range(x.shape[1]):
        x[row, column] = math.exp(x[row, column])
        total += x[row, column]
    for column in range(x.shape[1]):
        x[row, column] /= total


def blur(source: Any, out: Any) -> None:
    x, y = cuda.grid(2)
    if 0 < y < source.shape[0] - 1 and 0 < x < source.shape[1] - 1:
        out[y, x] = 0.25 * (source[y - 1, x] + source[y + 1, x] + source[y, x - 1] + source[y, x + 1])


KERNELS: dict[Any, tuple[Any, ...]] = {
    saxpy: (float32, float32[::1], float32[::1]),
    mandelbrot: (uint8[:, ::1], int32),
    options: (float64[::1],) * 4,
    matmul: (float32[:, ::1],) * 3,
    histogram: (uint8[::1], uint32[::1]),
    softmax: (float32[:, :],),
    blur: (float32[:, ::1],) * 2,
}

for kernel, types in KERNELS.items():
    result = compile_cuda(kernel, void, types, cc=(8, 0), nvvm_options={"opt": 3})
    kernel_fixup(result.library.get_function(result.fndesc.llvm_func_name), False)
    Path(f"{kernel.__name__}.ll").write_text(result.library.get_llvm_str())
    Path(f"{kernel.__name__}.ptx").write_text(result.library.get_asm_str(cc=(8, 0)))
