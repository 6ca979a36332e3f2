"""Tensor copies with random maps, and what `cuTensorMapEncodeTiled` refuses."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil, prod
from typing import Any

import numpy as np
from data import Random
from kernel import DECLARATIONS, DYNAMIC, HEADER, shared_copy

from driver import Array, Driver, DriverError, Probe

# In the order of `CUtensorMapDataType`, each with its bytes.
TYPES = {"u8": 1, "u16": 2, "u32": 4, "s32": 4, "u64": 8, "s64": 8, "f16": 2, "f32": 4, "f64": 8, "bf16": 2}
TYPES |= {"f32.ftz": 4, "tf32": 4, "tf32.ftz": 4}
SWIZZLES = [0, 32, 64, 128]
SHARED_BYTES = 32 * 1024
REDUCTIONS = {
    "add": ["u32", "s32", "u64", "f16", "bf16", "f32", "f32.ftz", "tf32", "f64"],
    "min": ["u32", "s64", "f16"],
    "max": ["s32", "u64", "bf16"],
    "inc": ["u32"],
    "dec": ["u32"],
    "and": ["u32"],
    "or": ["u64"],
    "xor": ["s32"],
}


def c_array(kind: Any, values: list[int]) -> Any:
    return (kind * 5)(*values)


@dataclass
class Map:
    kind: str
    sizes: list[int]
    box: list[int]
    """For im2col, the channels and the pixels."""
    steps: list[int]
    swizzle: int = 0
    interleave: int = 0
    fills_nan: bool = False
    corners: list[list[int]] = field(default_factory=list)
    """Only im2col has them."""
    padding: int = 32
    misalignment: int = 0

    def strides(self) -> list[int]:
        """The last is the size of the whole."""
        strides = [ceil(self.sizes[0] * (self.interleave or TYPES[self.kind]) / 32) * 32 + self.padding]
        for size in self.sizes[1:]:
            strides.append(strides[-1] * size)
        return strides

    def copied_bytes(self) -> int:
        unit = self.interleave or TYPES[self.kind]
        if self.corners:
            return prod(self.box) * TYPES[self.kind]
        steps = [self.steps[0] if self.interleave else 1, *self.steps[1:]]
        return prod(ceil(size / step) for size, step in zip(self.box, steps, strict=True)) * unit

    def encode(self, driver: Driver, address: int) -> Any:
        storage = (ctypes.c_uint8 * 192)()
        encoded = (ctypes.c_uint8 * 128).from_buffer(storage, -ctypes.addressof(storage) % 64)
        shape = [c_array(ctypes.c_int, corner) for corner in self.corners] + self.box
        driver.call(
            "cuTensorMapEncodeIm2col" if self.corners else "cuTensorMapEncodeTiled",
            encoded,
            list(TYPES).index(self.kind),
            len(self.sizes),
            ctypes.c_uint64(address + self.misalignment),
            c_array(ctypes.c_uint64, self.sizes),
            c_array(ctypes.c_uint64, self.strides()[:-1]),
            *(shape if self.corners else [c_array(ctypes.c_uint32, self.box)]),
            c_array(ctypes.c_uint32, self.steps),
            self.interleave // 16,
            SWIZZLES.index(self.swizzle),
            0,
            int(self.fills_nan),
        )
        return encoded


@dataclass
class Copy:
    map: Map
    start: list[int]
    operation: str
    """`load`, `store` or a reduction."""
    offsets: list[int] = field(default_factory=list)
    shared_offset: int = 0

    def instructions(self) -> str:
        dimensions = f"{len(self.start)}d"
        place = f"[%map, {{{', '.join(map(str, self.start))}}}]"
        tile = f"[%base+{self.shared_offset}]"
        if self.operation != "load":
            opcode = "cp.async" if self.operation == "store" else "cp.reduce.async"
            modifiers = f".{self.operation}" * (self.operation != "store") + ".im2col_no_offs" * bool(self.map.corners)
            return f"""{opcode}.bulk.tensor.{dimensions}.global.shared::cta{modifiers}.bulk_group {place}, {tile};
  cp.async.bulk.commit_group;
  cp.async.bulk.wait_group 0;"""
        mode = ".im2col" * bool(self.map.corners)
        offsets = f", {{{', '.join(map(str, self.offsets))}}}" * bool(self.map.corners)
        return f"""mbarrier.init.shared.b64 [arrived], 1;
  fence.proxy.async;
  mbarrier.arrive.expect_tx.shared.b64 _, [arrived], {self.map.copied_bytes()};
  cp.async.bulk.tensor.{dimensions}.shared::cluster.global{mode}.mbarrier::complete_tx::bytes {tile}, {place}, [arrived]{offsets};
  mov.u32 %offset, 0;
WAIT:
  nanosleep.u32 10000;
  mbarrier.test_wait.parity.shared.b64 %p, [arrived], 0;
  add.u32 %offset, %offset, 1;
  setp.lt.and.u32 %p, %offset, 100, !%p;
  @%p bra WAIT;
  setp.lt.u32 %p, %offset, 100;
  @!%p st.shared.u32 [%base+{SHARED_BYTES - 4}], 0;"""

    def ptx(self) -> str:
        return f"""{HEADER}{DYNAMIC}.visible .entry k(.param .align 64 .b8 map[128], .param .u64 image) {{
  .shared .align 8 .b64 arrived;
  .reg .b64 %map;
  {DECLARATIONS}
  ld.param.u64 %image, [image];
  cvta.param.u64 %map, map;
  {shared_copy(SHARED_BYTES, 32, True)}
  setp.ne.u32 %p, %thread, 0;
  @%p bra DONE;
  {self.instructions()}
DONE:
  bar.sync 0;
  {shared_copy(SHARED_BYTES, 32, False)}
}}
"""

    def data(self) -> list[Array]:
        """The tensor, and shared memory."""
        random = Random(str(self))
        kind = self.map.kind.removesuffix(".ftz")
        spread = "tiny" if self.map.kind in ("f32", "f32.ftz", "tf32.ftz") else "narrow"
        tile = random.elements(kind, spread, SHARED_BYTES)
        if self.operation == "load":
            tile[:] = 0xEE
        return [random.elements(kind, spread, self.map.strides()[-1]), tile]

    def run(self, driver: Driver) -> Array:
        tensor, tile = self.data()
        buffers = [driver.upload(tensor), driver.upload(tile)]
        driver.launch(self.ptx(), 1, 32, [self.map.encode(driver, buffers[0].value), buffers[1]], SHARED_BYTES + 1024)
        if self.operation == "load":
            return driver.download(buffers[1], tile.nbytes)
        return driver.download(buffers[0], tensor.nbytes)


def tiled(name: str, rank: int, kind: str, operation: str, swizzle: int = 0) -> Copy:
    random = Random(name)
    unit = 16 // TYPES[kind]
    width = (swizzle or 16 * random.between(1, 5)) // TYPES[kind]
    sizes = [random.between(width, 2 * width)] + [random.between(3, 20 // rank + 2) for _ in range(rank - 1)]
    box = [width] + [random.between(2, 16 // rank) for _ in range(rank - 1)]
    steps = [1] + [1 + (random.between(0, 3) == 0) for _ in range(rank - 1)]
    least = -1 if operation == "load" else 0
    start = [unit * random.between(least, sizes[0] // unit)] + [random.between(least, size - 2) for size in sizes[1:]]
    fills_nan = "f" in kind and random.between(0, 1) == 1
    return Copy(Map(kind, sizes, box, steps, swizzle, 0, fills_nan), start, operation, [], 128 * random.between(0, 7))


def im2col(name: str, rank: int, operation: str, swizzle: int) -> Copy:
    random = Random(name)
    space = range(rank - 2)
    sizes = [80] + [random.between(4, 7) for _ in space] + [2]
    lower = [random.between(-2, 0) if operation == "load" else random.between(0, 1) for _ in space]
    upper = [random.between(-2, int(operation == "load")) for _ in space]
    steps = [1] + [random.between(1, 2) for _ in space] + [1]
    start = [8 * random.between(0, 5)] + [corner + random.between(0, 1) for corner in lower] + [random.between(0, 1)]
    box = [(swizzle or 48) // 2, random.between(10, 60)]
    shape = Map("u16", sizes, box, steps, swizzle, corners=[lower, upper])
    return Copy(shape, start, operation, [random.between(0, 2) for _ in space])


def cases() -> Iterator[tuple[str, Copy]]:
    for operation in ("load", "store"):
        for index, kind in enumerate(list(TYPES) * 2):
            name = f"tensor {operation} {index} {kind}"
            yield name, tiled(name, index % 5 + 1, kind, operation, SWIZZLES[index % 4])
        for rank in (3, 4, 5):
            for swizzle in SWIZZLES:
                name = f"im2col {operation} {rank}d swizzle {swizzle}"
                yield name, im2col(name, rank, operation, swizzle)
        for swizzle, width in [(32, 8), (64, 16), (128, 16), (128, 24)]:
            shape = Map("u16", [64, 20], [width, 12], [1, 1], swizzle)
            yield f"tensor {operation} of {2 * width} bytes in swizzle {swizzle}", Copy(shape, [8, 1], operation)
        yield f"tensor {operation} with a first step", Copy(Map("u16", [64, 9], [32, 4], [2, 1]), [8, 1], operation)
        yield f"tensor {operation} misaligned", Copy(Map("u16", [64, 9], [32, 4], [1, 1]), [3, 1], operation)
        yield f"tensor {operation} from before", Copy(Map("u16", [64, 9], [32, 4], [1, 1]), [-8, -1], operation)
        yield f"tensor {operation} at 64", Copy(Map("u16", [64, 9], [32, 4], [1, 1]), [0, 0], operation, [], 64)
        yield f"tensor {operation} of another rank", Copy(Map("u16", [64, 9], [32, 4], [1, 1]), [0, 0, 0], operation)
        for interleave, swizzle in [(16, 0), (32, 32)]:
            for step in (1, 2):
                shape = Map("u16", [20, 5, 3, 4], [8, 3, 2, 2], [step, 1, 1, 1], swizzle, interleave)
                yield f"tensor {operation} interleaved {interleave} step {step}", Copy(shape, [15, 1, 1, 1], operation)
            shape = Map(
                "u16", [6, 5, 3, 4], [interleave // 2, 20], [1] * 4, swizzle, interleave, corners=[[0, 0], [-1, -1]]
            )
            yield f"im2col {operation} interleaved {interleave}", Copy(shape, [1, 1, 1, 1], operation, [1, 0])
    for operation, kinds in REDUCTIONS.items():
        for kind in kinds:
            name = f"tensor {operation} {kind}"
            yield name, tiled(name, 2, kind, operation)


def refusals(driver: Driver) -> Array:
    """Whether each of some maps is refused."""
    address = driver.upload(np.zeros(256, np.uint8)).value
    plain = Map("f16", [64, 64, 4], [16, 8, 1], [1, 1, 1])
    image = replace(plain, box=[16, 32], corners=[[0], [0]])
    maps = [plain, image]
    maps += [
        replace(plain, box=box) for box in ([4, 8, 1], [0, 8, 1], [256, 8, 1], [264, 8, 1], [16, 257, 1], [256, 256, 2])
    ]
    maps += [replace(plain, box=[256, rows, 2]) for rows in (227, 228, 229)]
    maps += [replace(plain, steps=steps) for steps in ([0, 1, 1], [8, 1, 1], [1, 8, 1], [1, 9, 1], [1, 0, 1])]
    maps += [
        replace(plain, sizes=sizes)
        for sizes in ([0, 1, 1], [64, 1 << 32, 1], [8, 1, (1 << 32) + 1], [1 << 30, 1 << 10, 1])
    ]
    maps += [replace(plain, padding=padding) for padding in (8, 16, -64, -128)]
    maps += [
        replace(plain, misalignment=offset, interleave=size, swizzle=size) for offset in (8, 16) for size in (0, 32)
    ]
    maps += [replace(plain, box=[width, 8, 1], swizzle=swizzle) for width in (16, 32, 64, 128) for swizzle in SWIZZLES]
    maps += [replace(plain, interleave=size, swizzle=swizzle) for size in (16, 32) for swizzle in SWIZZLES]
    maps += [replace(plain, interleave=16, box=[width, 8, 1]) for width in (1, 4)]
    maps += [Map("f16", [64, 64], [16, 8], [1, 1], interleave=16), replace(plain, kind="u16", fills_nan=True)]
    maps += [replace(image, box=box) for box in ([4, 32], [264, 32], [16, 1024], [16, 1025], [16, 0])]
    maps += [replace(image, corners=[[low], [high]]) for low, high in [(-32768, 0), (-32769, 0), (32, -32), (31, -32)]]
    results = []
    for each in maps:
        try:
            each.encode(driver, address)
            results.append(0)
        except DriverError:
            results.append(1)
    return np.array(results, np.uint8)


def probes() -> Iterator[tuple[str, Probe]]:
    yield "tensor maps that are refused", refusals
    for name, copy in cases():
        yield name, partial(Copy.run, copy)
