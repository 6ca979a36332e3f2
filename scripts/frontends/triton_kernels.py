"""Writes NAME.ll and NAME.ptx, Triton's own, for a few kernels into the working folder."""

from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def saxpy(x: tl.tensor, y: tl.tensor, n: tl.tensor, a: tl.tensor) -> None:
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


@triton.jit
def normalise(x: tl.tensor, y: tl.tensor, weight: tl.tensor, n: tl.tensor) -> None:
    column = tl.arange(0, 2048)
    at = tl.program_id(0) * n + column
    value = tl.load(x + at, column < n, other=0).to(tl.float32)
    centred = tl.where(column < n, value - tl.sum(value, 0) / n, 0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    tl.store(y + at, centred * scale * tl.load(weight + column, column < n), column < n)


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor) -> None:
    row = tl.program_id(0) * 128 + tl.arange(0, 128)
    column = tl.program_id(1) * 128 + tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, n, 32):
        k = tl.multiple_of(start, 32) + tl.arange(0, 32)
        total += tl.dot(tl.load(a + row[:, None] * n + k[None, :]), tl.load(b + k[:, None] * n + column[None, :]))
    tl.store(c + row[:, None] * n + column[None, :], total.to(tl.float16))


@triton.jit
def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, n: tl.tensor) -> None:
    row, depth = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64)
    query = tl.load(q + row[:, None] * 64 + depth[None, :])
    most = tl.full((64,), -1e30, tl.float32)
    weight = tl.zeros((64,), tl.float32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, n, 64):
        at = (start + depth[:, None]) * 64 + depth[None, :]
        score = tl.dot(query, tl.trans(tl.load(k + at))) * 0.18
        highest = tl.maximum(most, tl.max(score, 1))
        share, decay = tl.exp2(score - highest[:, None]), tl.exp2(most - highest)
        weight = weight * decay + tl.sum(share, 1)
        total = total * decay[:, None] + tl.dot(share.to(tl.float16), tl.load(v + at))
        most = highest
    tl.store(out + row[:, None] * 64 + depth[None, :], (total / weight[:, None]).to(tl.float16))


@triton.jit
def scan(x: tl.tensor, bins: tl.tensor) -> None:
    i = tl.arange(0, 512)
    tl.atomic_add(bins + (tl.cumsum(tl.load(x + i), 0) & 255), 1)


KERNELS = {
    saxpy: ["*fp32", "*fp32", "i32", "fp32"],
    normalise: ["*bf16", "*bf16", "*fp32", "i32"],
    matmul: ["*fp16"] * 3 + ["i32"],
    attention: ["*fp16"] * 4 + ["i32"],
    scan: ["*i32"] * 2,
}

for kernel, types in KERNELS.items():
    aligned = {(index,): [["tt.divisibility", 16]] for index, name in enumerate(types) if name != "fp32"}
    source = triton.compiler.ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)), attrs=aligned)
    for gpu in (80, 90):
        made = triton.compile(source, target=GPUTarget("cuda", gpu, 32)).asm
        Path(f"{kernel.__name__}-{gpu}.ll").write_text(made["llir"])
        Path(f"{kernel.__name__}-{gpu}.ptx").write_text(made["ptx"])
