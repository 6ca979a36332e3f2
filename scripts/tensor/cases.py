"""Launches of the kernels. The operands are small whole numbers, so each result is exact."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import kernels
import ml_dtypes
import numpy as np
import triton
from numpy.typing import NDArray
from triton.backends.compiler import GPUTarget

Array = NDArray[Any]
TYPES: dict[str, Any] = {
    "fp32": np.float32,
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i8": np.int8,
    "u8": np.uint8,
}
TYPES |= {"fp8e4nv": ml_dtypes.float8_e4m3fn, "fp8e5": ml_dtypes.float8_e5m2, "i32": np.int32}
# Triton chooses its inline assembly by the version, and its own choice may be newer than LLVM 22 writes.
PTX_VERSION = 88
NAMES = {np.dtype(kind): name for name, kind in TYPES.items()}


@dataclass
class Launch:
    ptx: str
    ir: str
    arch: str
    flags: list[str]
    arguments: list[Array | int | None]
    """An array is a buffer, and `None` a null pointer."""
    result: int
    expected: Array


@dataclass
class Call:
    function: Any
    arguments: list[Array | int]
    constants: list[object]
    grid: tuple[int, int]
    result: int
    expected: Array
    options: dict[str, int] = field(default_factory=dict)

    def compile(self, gpu: int) -> Launch:
        names = self.function.arg_names
        kinds = [f"*{NAMES[each.dtype]}" if isinstance(each, np.ndarray) else "i32" for each in self.arguments]
        signature = dict(zip(names, kinds + ["constexpr"] * len(self.constants), strict=True))
        constants = dict(zip(names[len(kinds) :], self.constants, strict=True))
        aligned = [index for index, each in enumerate(self.arguments) if isinstance(each, np.ndarray) or each % 16 == 0]
        source = triton.compiler.ASTSource(
            self.function, signature, constants, {(n,): [["tt.divisibility", 16]] for n in aligned}
        )
        kernel = triton.compile(
            source,
            target=GPUTarget("cuda", gpu, 32),
            options={"ptx_version": PTX_VERSION, "enable_fp_fusion": True, **self.options},
        )
        facts = kernel.metadata
        width = self.grid[0] * facts.num_ctas
        scratch = (
            np.zeros(facts.global_scratch_size * width * self.grid[1], np.uint8) if facts.global_scratch_size else None
        )
        flags = [f"--grid={width},{self.grid[1]}", f"--shared={facts.shared}"] + [f"--cluster={facts.num_ctas}"] * (
            facts.num_ctas > 1
        )
        arch = f"sm_{gpu}{'a' * (gpu >= 90)}"
        return Launch(
            kernel.asm["ptx"],
            kernel.asm["llir"],
            arch,
            flags,
            [*self.arguments, scratch, None],
            self.result,
            self.expected,
        )


def integers(seed: int, rows: int, columns: int, most: int = 3) -> Array:
    return np.random.default_rng(seed).integers(-most, most + 1, (rows, columns)).astype(np.float32)


def tiles(sizes: tuple[int, int, int], tile: tuple[int, int, int]) -> tuple[int, int]:
    return -(-sizes[0] // tile[0]), -(-sizes[1] // tile[1])


def by_pointers(
    kind: str, sizes: tuple[int, int, int], tile: tuple[int, int, int], result: str = "fp32", **options: int
) -> Call:
    m, n, k = sizes
    a, b = integers(1, m, k), integers(2, k, n)
    transposes = kind not in ("fp16", "bf16")
    buffers = [
        a.astype(TYPES[kind]),
        (b.T.copy() if transposes else b).astype(TYPES[kind]),
        np.zeros((m, n), TYPES[result]),
    ]
    return Call(kernels.by_pointers, [*buffers, n, k], [tile, transposes], tiles(sizes, tile), 2, a @ b, options)


def by_descriptors(
    kind: str, sizes: tuple[int, int, int], tile: tuple[int, int, int], specialises: bool, **options: int
) -> Call:
    m, n, k = sizes
    a, b = integers(1, m, k), integers(2, n, k)
    buffers = [a.astype(TYPES[kind]), b.astype(TYPES[kind]), np.zeros((m, n), np.float32)]
    return Call(
        kernels.by_descriptors, [*buffers, m, n, k], [tile, specialises], tiles(sizes, tile), 2, a @ b.T, options
    )


def scaled(kinds: tuple[str, str], block: int) -> Call:
    k = 256
    stored = []
    factors = []
    values = []
    for seed, kind in enumerate(kinds):
        matrix = integers(seed, 128, k)
        powers = integers(seed + 2, 128, k // block, 2)
        values.append(matrix * np.repeat(2**powers, block, axis=1))
        factors.append((2**powers).astype(TYPES["fp8e4nv"]) if block == 16 else (powers + 127).astype(np.uint8))
        if kind == "e2m1":
            nibbles = matrix.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
            stored.append(nibbles[:, ::2] | nibbles[:, 1::2] << 4)
        else:
            stored.append(matrix.astype(TYPES["fp8e4nv" if kind == "e4m3" else "fp8e5"]))
    arguments: list[Array | int] = [*stored, np.zeros((128, 128), np.float32), *factors, k]
    return Call(kernels.scaled, arguments, [kinds, block], (1, 1), 2, values[0] @ values[1].T)


def chained(tile: tuple[int, int, int]) -> Call:
    length = 4 * tile[1]
    q, k, v = (integers(seed, length, tile[2], 1) for seed in range(3))
    arguments: list[Array | int] = [*(each.astype(np.float16) for each in (q, k, v)), np.zeros_like(q), length]
    return Call(kernels.chained, arguments, [tile], (length // tile[0], 1), 3, np.maximum(q @ k.T, 0) @ v)


def gathered() -> Call:
    a = integers(1, 48, 64)
    indices = np.random.default_rng(2).permutation(48)[:32].astype(np.int32)
    expected = np.zeros_like(a)
    expected[indices[::-1]] = a[indices]
    return Call(kernels.gathered, [a, indices, np.zeros_like(a), 48], [], (1, 1), 2, expected)


def calls(gpu: int) -> Iterator[tuple[str, Callable[[], Call]]]:
    if gpu in (90, 100):
        yield "pointers-f16", partial(by_pointers, "fp16", (128, 64, 256), (128, 64, 32))
        yield "pointers-f16-sum", partial(by_pointers, "fp16", (64, 32, 128), (64, 32, 16), "fp16")
        yield "pointers-bf16-wide", partial(by_pointers, "bf16", (128, 256, 128), (128, 256, 64), num_warps=8)
        yield "pointers-tf32", partial(by_pointers, "fp32", (64, 16, 96), (64, 16, 16))
        yield "pointers-e5m2", partial(by_pointers, "fp8e5", (128, 64, 256), (128, 64, 64))
        yield "pointers-s8", partial(by_pointers, "i8", (128, 32, 256), (128, 32, 32))
        yield "descriptors", partial(by_descriptors, "fp16", (100, 72, 360), (128, 64, 64), False)
        yield "descriptors-specialised", partial(by_descriptors, "bf16", (128, 128, 256), (128, 128, 32), True)
        yield (
            "descriptors-cluster",
            partial(by_descriptors, "fp8e4nv", (256, 128, 512), (256, 128, 128), False, num_ctas=2),
        )
        yield "chained", partial(chained, (128, 64, 64))
    if gpu >= 100:
        yield "scaled-8-bits", partial(scaled, ("e4m3", "e5m2"), 32)
        yield "scaled-mixed", partial(scaled, ("e4m3", "e2m1"), 32)
        yield "scaled-mxf4", partial(scaled, ("e2m1", "e2m1"), 32)
        yield "scaled-nvf4", partial(scaled, ("e2m1", "e2m1"), 16)
    if gpu == 100:
        yield "gathered", gathered
