"""Triton's matrix kernels, as the cases compile them."""

import triton
import triton.language as tl


@triton.jit
def by_pointers(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor, k: tl.tensor, tile: tl.constexpr, transposes_b: tl.constexpr
) -> None:
    rows = tl.program_id(0) * tile[0] + tl.arange(0, tile[0])
    columns = tl.program_id(1) * tile[1] + tl.arange(0, tile[1])
    total = tl.zeros((tile[0], tile[1]), tl.int32 if a.dtype.element_ty == tl.int8 else c.dtype.element_ty)
    for start in range(0, k, tile[2]):
        depth = start + tl.arange(0, tile[2])
        left = tl.load(a + rows[:, None] * k + depth[None, :])
        steps = (1, k) if transposes_b else (n, 1)
        right = tl.load(b + depth[:, None] * steps[0] + columns[None, :] * steps[1])
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    tl.store(c + rows[:, None] * n + columns[None, :], total)


@triton.jit
def by_descriptors(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    tile: tl.constexpr,
    specialises: tl.constexpr,
) -> None:
    """B is transposed."""
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [tile[0], tile[2]])
    right = tl.make_tensor_descriptor(b, [n, k], [k, 1], [tile[1], tile[2]])
    result = tl.make_tensor_descriptor(c, [m, n], [n, 1], [tile[0], tile[1]])
    row = tl.program_id(0) * tile[0]
    column = tl.program_id(1) * tile[1]
    total = tl.zeros((tile[0], tile[1]), tl.float32)
    for step in tl.range(tl.cdiv(k, tile[2]), warp_specialize=specialises):
        total = tl.dot(left.load([row, step * tile[2]]), right.load([column, step * tile[2]]).T, total)
    result.store([row, column], total)


@triton.jit
def scaled(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    a_scales: tl.tensor,
    b_scales: tl.tensor,
    k: tl.tensor,
    kinds: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """One tile of 128 by 128. B is transposed, and each `block` elements of a row have a scale factor."""
    rows = tl.arange(0, 128)[:, None]
    per_byte_a: tl.constexpr = 2 if kinds[0] == "e2m1" else 1
    per_byte_b: tl.constexpr = 2 if kinds[1] == "e2m1" else 1
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, k, 128):
        left = tl.load(a + (rows * k + start) // per_byte_a + tl.arange(0, 128 // per_byte_a)[None, :])
        right = tl.load(b + (rows * k + start) // per_byte_b + tl.arange(0, 128 // per_byte_b)[None, :])
        blocks = (rows * k + start) // block + tl.arange(0, 128 // block)[None, :]
        total = tl.dot_scaled(
            left, tl.load(a_scales + blocks), kinds[0], right.T, tl.load(b_scales + blocks), kinds[1], total
        )
    tl.store(c + rows * 128 + tl.arange(0, 128)[None, :], total)


@triton.jit
def chained(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, length: tl.tensor, tile: tl.constexpr) -> None:
    """Attention with a ReLU in the place of the softmax, so that it is exact. One product is the A of the next."""
    rows = tl.program_id(0) * tile[0] + tl.arange(0, tile[0])
    depth = tl.arange(0, tile[2])
    query = tl.load(q + rows[:, None] * tile[2] + depth[None, :])
    total = tl.zeros((tile[0], tile[2]), tl.float32)
    for start in range(0, length, tile[1]):
        cells = (start + tl.arange(0, tile[1]))[:, None] * tile[2] + depth[None, :]
        weights = tl.maximum(tl.dot(query, tl.load(k + cells).T), 0)
        total = tl.dot(weights.to(query.dtype), tl.load(v + cells), total)
    tl.store(out + rows[:, None] * tile[2] + depth[None, :], total)


@triton.jit
def gathered(a: tl.tensor, indices: tl.tensor, out: tl.tensor, rows: tl.tensor) -> None:
    """Takes 32 rows of 64 elements from where the indices say, and puts them there again in the opposite order."""
    source = tl.make_tensor_descriptor(a, [rows, 64], [64, 1], [1, 64])
    target = tl.make_tensor_descriptor(out, [rows, 64], [64, 1], [1, 64])
    turns = tl.arange(0, 32)
    target.scatter(source.gather(tl.load(indices + turns), 0), tl.load(indices + 31 - turns), 0)
