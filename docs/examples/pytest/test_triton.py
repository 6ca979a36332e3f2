"""Runs a Triton kernel on the CPU, and compares with NumPy."""

import numpy
import ptxgen
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

OPTIONS = {"arch": "sm_80", "fmad": True, "approx_sqrt": True}


@triton.jit
def softmax(x, y, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    value = tl.load(x + at, column < columns, other=-1e30)
    weight = tl.exp(value - tl.max(value, 0))
    tl.store(y + at, weight / tl.sum(weight, 0), column < columns)


def test_softmax():
    signature = {"x": "*fp32", "y": "*fp32", "columns": "i32", "BLOCK": "constexpr"}
    source = triton.compiler.ASTSource(softmax, signature, {"BLOCK": 256})
    kernel = triton.compile(source, target=GPUTarget("cuda", 80, 32))
    x = numpy.random.default_rng(0).standard_normal((6, 200), numpy.float32)
    y = numpy.zeros_like(x)

    # Triton adds two pointers to scratch memory, which this kernel does not use.
    arguments = x, y, numpy.int32(200), None, None
    ptxgen.run(kernel.asm["llir"], *arguments, grid=6, shared=kernel.metadata.shared, **OPTIONS)

    numpy.testing.assert_allclose(y, numpy.exp(x) / numpy.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)
