"""Launches of CUTLASS's GEMMs, on matrices that fill no tile in any of the three dimensions."""

import numpy as np
from build import Unit
from numpy.typing import DTypeLike
from runner import Case, Runner, Shape

# A tile has 64 rows and 64 columns. Tensor operations load eight items along K at once, and store four along N.
M = 70
N = 76


def gemm(runner: Runner, kernel: str, element: DTypeLike, k: int, slices: int = 1) -> None:
    """The items are small integers, so every sum is exact."""
    a = runner.integers(M * k, 8).reshape(M, k)
    b = runner.integers(N * k, 8).reshape(N, k)
    c = runner.integers(M * N).reshape(M, N).astype(np.float32)
    d = np.zeros_like(c)
    locks = np.zeros(4, np.int32)
    shape = Shape(128, f"2,2,{slices}", shared=24576)
    runner.launch(kernel, shape, a.astype(element), b.astype(element), c, d, locks, M, N, k)
    runner.expect(d, 2 * a @ b.T + 3 * c)


def simt(runner: Runner) -> None:
    gemm(runner, "gemm_simt", np.float32, 27)


def split_k(runner: Runner) -> None:
    gemm(runner, "gemm_split_k", np.float32, 43, slices=3)


def tensor_op(runner: Runner) -> None:
    for instruction in ["cp.async", "ldmatrix", "mma.sync"]:
        runner.require("gemm_tensor_op", instruction)
    gemm(runner, "gemm_tensor_op", np.float16, 136)


UNITS = [Unit("cutlass_gemm")]

CASES = {
    "simt": Case(simt, UNITS),
    "split-k": Case(split_k, UNITS),
    "tensor-op": Case(tensor_op, UNITS),
}
