"""Runs a Numba kernel on the CPU, and compares with NumPy."""

from types import SimpleNamespace

import numpy
import ptxgen
from numba import cuda, typeof, void
from numba.cuda.compiler import compile_cuda, kernel_fixup

# Numba asks the GPU for its version when it compiles a helper.
cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(8, 0))
OPTIONS = {"arch": "sm_80", "opt_level": 1, "fmad": True, "relaxed_atomics": True, "kernels_only": True}


def llvm_ir(kernel, *arguments):
    result = compile_cuda(kernel, void, tuple(map(typeof, arguments)), cc=(8, 0), lineinfo=True)
    kernel_fixup(result.library.get_function(result.fndesc.llvm_func_name), False)
    return result.library.get_llvm_str()


def parameters(argument):
    """Numba passes an array as two unused pointers, its size, its item size, its data, its shape and its strides."""
    if not isinstance(argument, numpy.ndarray):
        return [argument]
    sizes = numpy.array([argument.size, argument.itemsize, *argument.shape, *argument.strides], numpy.int64)
    return [None, None, *sizes[:2], argument, *sizes[2:]]


def launch(kernel, *arguments, grid, block):
    flat = [each for argument in arguments for each in parameters(argument)]
    ptxgen.run(llvm_ir(kernel, *arguments), *flat, grid=grid, block=block, **OPTIONS)


@cuda.jit(device=True)
def square(x):
    return x * x


def row_norms(matrix, out):
    part = cuda.shared.array(32, numpy.float32)
    row, lane = cuda.blockIdx.x, cuda.threadIdx.x
    part[lane] = 0
    for column in range(lane, matrix.shape[1], 32):
        part[lane] += square(matrix[row, column])
    cuda.syncthreads()
    if lane == 0:
        for each in part:
            out[row] += each


def test_row_norms():
    matrix = numpy.random.default_rng(0).random((8, 100), numpy.float32)
    out = numpy.zeros(8, numpy.float32)
    launch(row_norms, matrix, out, grid=8, block=32)
    numpy.testing.assert_allclose(out, (matrix**2).sum(axis=1), rtol=1e-5)


def test_a_bad_access_is_found_in_the_python():
    matrix, too_short = numpy.ones((8, 100), numpy.float32), numpy.zeros(7, numpy.float32)
    with numpy.testing.assert_raises_regex(ptxgen.Fault, r"(?s)out-of-bounds.*test_numba\.py:\d+"):
        launch(row_norms, matrix, too_short, grid=8, block=32)
