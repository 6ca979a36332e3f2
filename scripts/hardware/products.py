"""`mma`, `wmma` and `wgmma` on random bits, which tests their layouts and their sums at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from data import FLOATS, SPREADS, Random
from kernel import Kernel, vector

from driver import Array, Driver, Probe

BITS = {"f64": 64, "f32": 32, "s32": 32, "tf32": 32, "f16": 16, "bf16": 16, "s4": 4, "u4": 4, "b1": 1}
SHARED_BYTES = 96 * 1024
# What a descriptor has for each width of the swizzle in bytes.
SWIZZLES = {0: 0, 128: 1, 64: 2, 32: 3}


@dataclass(frozen=True)
class Form:
    """The shape and the types of a product."""

    m: int
    n: int
    k: int
    d: str
    a: str
    b: str
    suffix: str = ""
    selector: int | None = None
    """That of a sparse A."""

    def name(self) -> str:
        return f"m{self.m}n{self.n}k{self.k}.{self.d}.{self.a}.{self.b}{self.suffix}"

    def spreads(self) -> list[str]:
        return SPREADS if self.a in FLOATS else ["any"]

    def a_bytes(self) -> int:
        return self.m * self.k * BITS.get(self.a, 8) // (8 if self.selector is None else 16)

    def b_bytes(self) -> int:
        return self.n * self.k * BITS.get(self.b, 8) // 8

    def d_bytes(self) -> int:
        return self.m * self.n * BITS[self.d] // 8


def addends(random: Random, form: Form, spread: str, size: int) -> Array:
    """Integers are near the ends of their range, where they saturate."""
    if form.d == "s32":
        return np.asarray((1 << 31) - 20000 + random.below(40000, size // 4)).astype(np.uint32)
    return random.elements(form.d, spread, size)


def mma(form: Form, spread: str, driver: Driver) -> Array:
    random = Random(form.name() + spread)
    blocks = 8
    # On `f16`, this shape is four products.
    count = blocks * (4 if (form.m, form.k, form.a) == (8, 4, "f16") else 1)
    inputs = {
        "a": random.elements(form.a, spread, count * form.a_bytes()),
        "b": random.elements(form.b, spread, count * form.b_bytes()),
        "c": addends(random, form, spread, count * form.d_bytes()),
    }
    kernel = Kernel("", 0, blocks, 32, inputs, 64 if form.d == "f64" else 32)
    kernel.outputs = kernel.registers("c")
    operands = [vector("d", kernel.outputs)] + [vector(name, kernel.registers(name)) for name in "abc"]
    if form.selector is not None:
        inputs["e"] = random.metadata(form.a, blocks * 128)
        operands += ["%e0", str(form.selector)]
    opcode = "mma" if form.selector is None else "mma.sp::ordered_metadata"
    types = f"{form.d}.{form.a}.{form.b}.{form.d}{form.suffix}"
    kernel.body = f"{opcode}.sync.aligned.m{form.m}n{form.n}k{form.k}.row.col.{types} {', '.join(operands)};"
    return kernel.run(driver)


def wmma(form: Form, spread: str, driver: Driver) -> Array:
    """The fragments are opaque, so the matrices go through shared memory."""
    random = Random(form.name() + spread)
    image = np.concatenate([random.elements(kind, spread, 1024) for kind in (form.a, form.b, form.d)])
    shape = f"m{form.m}n{form.n}k{form.k}"
    counts = {"x": form.a_bytes() // 128, "y": form.b_bytes() // 128, "z": form.d_bytes() // 128}
    if form.a == "f16":
        counts |= {"x": 8, "y": 8}
    x, y, z = (vector(name, count) for name, count in counts.items())
    types = f"{form.d}.{form.d}" if form.a == "f16" else f"{form.d}.{form.a}.{form.b}.{form.d}"
    body = f""".reg .b32 %x<8>, %y<8>, %z<8>;
  wmma.load.a.sync.aligned.row.{shape}.shared.{form.a} {x}, [%base];
  wmma.load.b.sync.aligned.col.{shape}.shared.{form.b} {y}, [%base+1024];
  wmma.load.c.sync.aligned.row.{shape}.shared.{form.d} {z}, [%base+2048];
  wmma.mma.sync.aligned.row.col.{shape}.{types} {z}, {x}, {y}, {z};
  wmma.store.d.sync.aligned.row.{shape}.shared.{form.d} [%base], {z};
  bar.sync 0;
  mad.lo.u32 %near, %thread, 32, %base;
  ld.shared.v4.b32 {{%d0, %d1, %d2, %d3}}, [%near];
  ld.shared.v4.b32 {{%d4, %d5, %d6, %d7}}, [%near+16];"""
    return Kernel(body, 8, 1, 32, shared=image).run(driver)


@dataclass(frozen=True)
class Placing:
    """Where the factors of a `wgmma` are."""

    swizzle: int = 128
    holds_a: bool = False
    is_transposed: bool = False
    is_shifted: bool = False
    """Whether the start and the base offset are any multiples of their units."""

    def descriptor(self, random: Random, register: str, start: int) -> str:
        unit = 16 if self.swizzle == 0 or self.is_shifted else 8 * self.swizzle
        leading, stride = (unit * random.between(1, 1024 // unit) for _ in range(2))
        base_offset = random.between(0, 7) if self.is_shifted else 0
        start += 16 * random.between(0, 63) if self.is_shifted else 0
        bits = start // 16 | leading // 16 << 16 | stride // 16 << 32 | base_offset << 49 | SWIZZLES[self.swizzle] << 62
        return f"cvt.u64.u32 {register}, %base;\n  shr.u64 {register}, {register}, 4;\n  add.u64 {register}, {register}, {bits};"


def wgmma(form: Form, placing: Placing, spread: str, driver: Driver) -> Array:
    random = Random(f"{form} {placing} {spread}")
    half = SHARED_BYTES // 2
    image = np.concatenate([random.elements(kind, spread, half) for kind in (form.a, form.b)])
    inputs = {"c": addends(random, form, spread, form.d_bytes())}
    count = form.d_bytes() // 512
    operands = [vector("d", count), vector("a", 4) if placing.holds_a else "%left", "%right"]
    if placing.holds_a:
        inputs["a"] = random.elements(form.a, spread, form.a_bytes())
    if form.selector is not None:
        inputs["e"] = random.metadata(form.a, 512)
        operands += ["%e0", str(form.selector)]
    operands.append("1" if random.between(0, 7) else "0")
    if form.a in FLOATS:
        operands += [str(2 * random.between(0, 1) - 1) for _ in range(2)]
    if form.a in ("f16", "bf16"):
        operands += [str(int(placing.is_transposed))] * (1 if placing.holds_a else 2)
    copies = "\n  ".join(f"mov.b32 %d{index}, %c{index};" for index in range(count))
    body = f""".reg .b64 %left, %right;
  {placing.descriptor(random, "%left", 0)}
  {placing.descriptor(random, "%right", half)}
  {copies}
  wgmma.fence.sync.aligned;
  wgmma.mma_async{"" if form.selector is None else ".sp"}.sync.aligned.{form.name()} {", ".join(operands)};
  wgmma.commit_group.sync.aligned;
  wgmma.wait_group.sync.aligned 0;"""
    return Kernel(body, count, 1, 128, inputs, shared=image).run(driver)


def forms(m: int, n: int) -> Iterator[Form]:
    """Those that `mma` and `wgmma` both have."""
    types = [("f32", "f16", "f16"), ("f16", "f16", "f16"), ("f32", "bf16", "bf16"), ("f32", "tf32", "tf32")]
    types += [("f32", "e4m3", "e4m3"), ("f32", "e5m2", "e4m3"), ("f16", "e4m3", "e5m2"), ("s32", "s8", "u8")]
    for d, a, b in types:
        k = 256 // BITS.get(a, 8)
        yield Form(m, n, k, d, a, b)
        if m == 64 or (d, a) != ("f16", "e4m3"):
            yield Form(m, n, 2 * k, d, a, b, selector=int(a in BITS))
    yield Form(m, n, 32, "s32", "s8", "s8", ".satfinite")
    yield Form(m, n, 256, "s32", "b1", "b1", ".and.popc")


def warp_forms() -> Iterator[Form]:
    yield from forms(16, 8)
    for d, a, k in [("f32", "f16", 8), ("f16", "f16", 8), ("f32", "bf16", 8), ("f32", "tf32", 4), ("f64", "f64", 8)]:
        yield Form(16, 8, k, d, a, a)
    for d in ("f32", "f16"):
        yield Form(16, 8, 16, d, "e4m3", "e4m3")
        yield Form(16, 8, 16, d, "f16", "f16", selector=2)
        yield Form(8, 8, 4, d, "f16", "f16")
    yield Form(16, 8, 8, "f32", "tf32", "tf32", selector=3)
    yield Form(16, 8, 32, "s32", "s8", "s8", selector=1)
    yield Form(16, 8, 64, "s32", "s4", "u4", ".satfinite")
    yield Form(16, 8, 128, "s32", "s4", "s4", selector=0)


def probes() -> Iterator[tuple[str, Probe]]:
    def label(form: Form) -> str:
        return form.name() + ("" if form.selector is None else ".sp")

    for form in warp_forms():
        for spread in form.spreads():
            yield f"mma {label(form)} {spread}", partial(mma, form, spread)
    for d, a, k in [("f32", "f16", 16), ("f16", "f16", 16), ("f32", "bf16", 16), ("f32", "tf32", 8)]:
        for spread in SPREADS:
            form = Form(16, 16, k, d, a, a)
            yield f"wmma {label(form)} {spread}", partial(wmma, form, spread)
    for form in forms(64, 24):
        for spread in form.spreads():
            yield f"wgmma {label(form)} {spread}", partial(wgmma, form, Placing(holds_a=True), spread)
    for form, swizzle, is_transposed, is_shifted in product(forms(64, 80), SWIZZLES, (False, True), (False, True)):
        if form.d != "f16" and form.a in (
            ("f16",) if is_transposed or is_shifted else ("f16", "tf32", "e5m2", "s8", "b1")
        ):
            name = f"wgmma {label(form)} swizzle {swizzle}" + " transposed" * is_transposed + " shifted" * is_shifted
            yield name, partial(wgmma, form, Placing(swizzle, False, is_transposed, is_shifted), "narrow")
