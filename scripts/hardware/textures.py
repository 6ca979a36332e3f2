"""Textures and surfaces of each geometry, format and mode, at random coordinates."""

import ctypes
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from data import Random
from kernel import Kernel

from driver import Array, Driver, Probe

# The values of `CUarray_format`, each with its bytes.
FORMATS = {
    "u8": (1, 1),
    "u16": (2, 2),
    "u32": (3, 4),
    "s8": (8, 1),
    "s16": (9, 2),
    "s32": (10, 4),
    "f16": (16, 2),
    "f32": (32, 4),
}
MODES = ["wrap", "clamp", "mirror", "border"]
LAYERED, SURFACE, CUBE, GATHER = 1, 2, 4, 8
# The size of each geometry, and its flags.
GEOMETRIES = {
    "1d": ([13, 0, 0], 0),
    "2d": ([13, 8, 0], 0),
    "3d": ([8, 5, 6], 0),
    "a1d": ([13, 0, 3], LAYERED),
    "a2d": ([13, 8, 3], LAYERED),
    "cube": ([8, 8, 6], CUBE),
    "acube": ([8, 8, 12], CUBE | LAYERED),
}
POINTS = 512
RESULTS = "{%d0, %d1, %d2, %d3}"


def packed(size: int, layout: str, *values: float) -> Any:
    """A struct of C, whose other fields are zero."""
    return ctypes.create_string_buffer(struct.pack(layout, *values).ljust(size, b"\0"), size)


@dataclass(frozen=True)
class Texture:
    geometry: str = "2d"
    format: str = "f32"
    channels: int = 1
    mode: str = "clamp"
    is_linear: bool = False
    is_normalised: bool = False
    flags: int = 0
    """Those of `CUDA_TEXTURE_DESC` but for normalised coordinates."""
    memory: str = "array"
    """Or `mipmap`, `linear` or `pitch`."""
    blends_levels: bool = False

    def axes(self) -> int:
        return 3 if "cube" in self.geometry else int(self.geometry[-2])

    def sizes(self, level: int = 0) -> list[int]:
        sizes, flags = GEOMETRIES[self.geometry]
        return [
            size if size == 0 or (axis == 2 and flags) else max(size >> level, 1) for axis, size in enumerate(sizes)
        ]

    def texel_bytes(self) -> int:
        return FORMATS[self.format][1] * self.channels

    def texels(self, level: int = 0) -> Array:
        width, height, depth = (max(size, 1) for size in self.sizes(level))
        data = Random(f"{self.format} {level}").elements(
            self.format, "narrow", width * height * depth * self.texel_bytes()
        )
        return data.reshape(depth, height, -1)

    def transfer(self, driver: Driver, array: ctypes.c_uint64, data: Array, is_upload: bool) -> None:
        depth, height, row = data.shape
        in_host = struct.pack("4QQ4Q2Q", 0, 0, 0, 0, 1, data.ctypes.data, 0, 0, 0, row, height)
        in_array = struct.pack("4QQ4Q2Q", 0, 0, 0, 0, 3, 0, 0, array.value, 0, 0, 0)
        ends = in_host + in_array if is_upload else in_array + in_host
        driver.call("cuMemcpy3D_v2", ends + struct.pack("3Q", row, height, depth))

    def array(self, driver: Driver, flags: int) -> ctypes.c_uint64:
        flags |= GEOMETRIES[self.geometry][1]
        descriptor = packed(40, "3Q3I", *self.sizes(), FORMATS[self.format][0], self.channels, flags)
        array = ctypes.c_uint64()
        if self.memory == "array":
            driver.call("cuArray3DCreate_v2", ctypes.byref(array), descriptor)
            self.transfer(driver, array, self.texels(), True)
            return array
        driver.call("cuMipmappedArrayCreate", ctypes.byref(array), descriptor, 3)
        for number in range(3):
            level = ctypes.c_uint64()
            driver.call("cuMipmappedArrayGetLevel", ctypes.byref(level), array, number)
            self.transfer(driver, level, self.texels(number), True)
        return array

    def resource(self, driver: Driver, flags: int) -> Any:
        element = (FORMATS[self.format][0], self.channels)
        if self.memory == "linear":
            return packed(144, "QQ2IQ", 2, driver.upload(self.texels()).value, *element, self.texels().nbytes)
        if self.memory == "pitch":
            rows = np.pad(self.texels()[0], [(0, 0), (0, 256 - self.texels().shape[2])])
            return packed(144, "QQ2I3Q", 3, driver.upload(rows).value, *element, *self.sizes()[:2], 256)
        return packed(144, "QQ", int(self.memory == "mipmap"), self.array(driver, flags).value)

    def create(self, driver: Driver, flags: int = 0) -> ctypes.c_uint64:
        sampling = [
            *[MODES.index(self.mode)] * 3,
            self.is_linear,
            self.flags | 2 * self.is_normalised,
            0,
            self.blends_levels,
        ]
        border = [0.25, -3.0, 0.7, 1.5]
        descriptor = packed(104, "7I7f", *sampling, 0.0, 0.0, 2.0 * (self.memory == "mipmap"), *border)
        handle = ctypes.c_uint64()
        driver.call("cuTexObjectCreate", ctypes.byref(handle), self.resource(driver, flags), descriptor, None)
        return handle

    def coordinates(self, kind: str) -> Array:
        """Four for each point. Half of the points lie on a grid that has the edges and the centres of texels."""
        random = Random(f"{self} {kind}")
        columns = [random.below(4, POINTS).astype(np.uint32)] if self.geometry[0] == "a" else []
        for size in self.sizes()[: self.axes()]:
            values = random.reals(-1.2 * size, 2.2 * size, POINTS)
            values[: POINTS // 2] = random.reals(-1, size + 1, POINTS // 2)
            values[::2] = np.round(values[::2] * 4) / 4
            if "cube" in self.geometry:
                values = random.reals(-1, 1, POINTS)
            elif self.is_normalised and kind == "f32":
                values /= np.float32(size)
            columns.append((values if kind == "f32" else np.floor(values).astype(np.int32)).view(np.uint32))
        return np.stack(columns + [np.zeros(POINTS, np.uint32)] * (4 - len(columns)), axis=1)

    def place(self) -> str:
        count = {"1d": 1, "2d": 2, "a1d": 2}.get(self.geometry, 4)
        return f"[%handle, {{{', '.join(f'%x{index}' for index in range(count))}}}]"

    def result(self) -> str:
        is_integer = self.format[0] != "f" and (self.flags & 1 or self.format[1:] == "32")
        return f"{self.format[0]}32" if is_integer else "f32"


def extras(texture: Texture) -> Array:
    """A level of detail, and then two gradients of three."""
    random = Random(f"{texture} extras")
    return np.stack([random.reals(-0.5, 2.5, POINTS)] + [random.reals(-0.25, 0.25, POINTS) for _ in range(7)], axis=1)


def sample(texture: Texture, opcode: str, kind: str, rest: str, driver: Driver) -> Array:
    body = f"{opcode}.{texture.geometry}.v4.{texture.result()}.{kind} {RESULTS}, {texture.place()}{rest};"
    handle = texture.create(driver, GATHER * (opcode.startswith("tld4") and texture.geometry == "2d"))
    return Kernel(body, 4, POINTS // 32, 32, {"x": texture.coordinates(kind), "e": extras(texture)}).run(driver, handle)


def query(texture: Texture, driver: Driver) -> Array:
    names = ["width", "height", "depth", "array_size", "num_mipmap_levels", "num_samples"]
    body = "\n".join(f"txq.{name}.b32 %d{index}, [%handle];" for index, name in enumerate(names))
    body += "\ntxq.level.width.b32 %d6, [%handle], 1;"
    return Kernel(body, 7, 1, 1).run(driver, texture.create(driver))


def surface(texture: Texture, instruction: str, driver: Driver) -> Array:
    """What a load gives, and then the array. No two points that are within it are at one place."""
    random = Random(f"{texture} {instruction}")
    is_formatted = ".p." in instruction
    margin = 0 if ".trap" in instruction or (".clamp" in instruction and "suld" not in instruction) else 2
    ranges = [range(-margin, size + margin) for size in texture.sizes()[: texture.axes()]]
    if texture.geometry[0] == "a":
        ranges.append(range(texture.sizes()[2] + margin))
    points = np.array(list(product(*ranges)), np.int32)[::2][:1024]
    points[:, 0] *= 1 if is_formatted else texture.texel_bytes()
    points = np.roll(points, int(texture.geometry[0] == "a"), axis=1)
    values = (
        random.reals(-1.5, 1.5, 4 * len(points))
        if texture.format[0] == "f"
        else random.below(600, 4 * len(points)) - 300
    )
    inputs = {"x": np.pad(points, [(0, 0), (0, 4 - points.shape[1])]), "v": values.astype(f"{values.dtype.kind}4")}
    array = texture.array(driver, SURFACE)
    handle = ctypes.c_uint64()
    driver.call("cuSurfObjectCreate", ctypes.byref(handle), packed(144, "QQ", 0, array.value))
    body = "".join(f"mov.b32 %d{index}, 0;\n" for index in range(4)) + instruction.replace("PLACE", texture.place())
    loaded = Kernel(body.replace("GEOMETRY", texture.geometry), 4, 1, len(points), inputs).run(driver, handle)
    texels = np.zeros_like(texture.texels())
    texture.transfer(driver, array, texels, False)
    return np.concatenate([loaded, texels.ravel()])


def samplings() -> Iterator[tuple[Texture, str, str, str]]:
    both = (False, True)
    for geometry, mode, is_linear, is_normalised in product(GEOMETRIES, MODES, both, both):
        if geometry in ("1d", "2d", "3d") or mode in ("clamp", "wrap"):
            yield Texture(geometry, "f32", 1, mode, is_linear, is_normalised), "tex", "f32", ""
    for kind, channels, mode in product(FORMATS, (1, 2, 4), ("clamp", "border")):
        yield Texture("2d", kind, channels, mode, flags=1), "tex", "f32", ""
        if kind[1:] != "32" or kind == "f32":
            for geometry, is_linear in [("2d", False), ("1d", True), ("2d", True), ("3d", True)]:
                if channels == 4 or (geometry, mode) == ("2d", "clamp"):
                    yield Texture(geometry, kind, channels, mode, is_linear), "tex", "f32", ""
    for geometry, mode, is_normalised in product(("1d", "2d", "a2d"), MODES, both):
        yield Texture(geometry, mode=mode, is_linear=True, is_normalised=is_normalised), "tex", "s32", ""
    for mode in MODES:
        yield Texture("1d", "u8", 4, mode, memory="linear"), "tex", "s32", ""
        yield Texture("1d", "f32", 2, mode, memory="linear"), "tex", "f32", ""
        yield Texture("2d", "f32", 2, mode, True, True, memory="pitch"), "tex", "f32", ""
        yield Texture(mode=mode, is_linear=True, is_normalised=True), "tex", "f32", ", {-3, 2}"
        yield Texture(channels=2, mode=mode, is_normalised=True), "tld4.g", "f32", ""
    yield Texture(format="u8", channels=4, flags=1), "tld4.a", "f32", ", {1, -2}"
    yield Texture(channels=2), "tld4.a", "f32", ""
    yield Texture("a2d"), "tld4.r", "f32", ""
    yield Texture("cube", is_normalised=True), "tld4.r", "f32", ""
    yield Texture(format="u8", channels=4, flags=16), "tex", "f32", ""
    yield Texture("cube", is_linear=True, is_normalised=True, flags=64), "tex", "f32", ""
    yield Texture(), "tex", "f32", ", {0, 0}, %e0"
    for geometry, is_linear, blends, flags in product(("1d", "2d", "3d", "cube"), both, both, (0, 32)):
        texture = Texture(geometry, "f32", 1, "wrap", is_linear, True, flags, "mipmap", blends)
        yield texture, "tex.level", "f32", ", %e0"
        if geometry in ("1d", "2d") and not is_linear:
            yield texture, "tex.grad", "f32", ", {%e1}, {%e4}" if geometry == "1d" else ", {%e1, %e2}, {%e4, %e5}"


def surfaces() -> Iterator[tuple[Texture, str]]:
    for geometry, edge in product(("1d", "2d", "3d", "a1d", "a2d"), ("trap", "clamp", "zero")):
        texture = Texture(geometry, "u32", 2)
        yield texture, f"suld.b.GEOMETRY.v2.b32.{edge} {{%d0, %d1}}, PLACE;"
        yield texture, f"sust.b.GEOMETRY.v2.b32.{edge} PLACE, {{%v0, %v1}};"
    for edge in ("clamp", "zero"):
        yield Texture("2d", "u32", 2), f"suld.b.2d.b16.{edge} %d0, PLACE;"
        yield Texture("2d", "u8", 4), f"suld.b.2d.v4.b8.{edge} {RESULTS}, PLACE;"
    for kind in FORMATS:
        yield Texture("2d", kind, 4), "sust.p.2d.v4.b32.zero PLACE, {%v0, %v1, %v2, %v3};"
    yield Texture("2d", "u32", 4), "sust.p.2d.v2.b32.zero PLACE, {%v0, %v1};"
    for operation in ("b.add.2d.u32", "b.min.2d.s32", "b.max.2d.u32", "b.and.2d.b32", "p.min.2d.b32", "p.add.2d.b32"):
        for kind in ("u32", "s32"):
            yield Texture("2d", kind), f"sured.{operation}.zero PLACE, %v0;"
    names = ["width", "height", "depth", "array_size"]
    for geometry in ("1d", "3d", "a2d"):
        yield Texture(geometry), " ".join(f"suq.{name}.b32 %d{index}, [%handle];" for index, name in enumerate(names))


def label(texture: Texture) -> str:
    words = [texture.memory, texture.geometry, f"{texture.format}x{texture.channels}", texture.mode]
    words += (
        ["linear"] * texture.is_linear + ["normalised"] * texture.is_normalised + ["blended"] * texture.blends_levels
    )
    return " ".join(words + [f"flags {texture.flags}"] * bool(texture.flags))


def probes() -> Iterator[tuple[str, Probe]]:
    for texture, opcode, kind, rest in samplings():
        yield f"{opcode}.{kind} {label(texture)}{rest}", partial(sample, texture, opcode, kind, rest)
    queried = [Texture(geometry) for geometry in GEOMETRIES]
    for texture in [
        *queried,
        replace(queried[0], memory="linear"),
        replace(queried[1], memory="mipmap", is_normalised=True),
    ]:
        yield f"txq {label(texture)}", partial(query, texture)
    for texture, instruction in surfaces():
        yield f"{instruction.split()[0]} {label(texture)}", partial(surface, texture, instruction)
