"""The arguments of a kernel, into files and back. Arrays that overlap become pointers into one buffer."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy


@dataclass
class Buffer:
    """A range of the caller's memory, which is passed as the argument with this number."""

    number: int
    start: int
    end: int
    arrays: list[numpy.ndarray[Any, Any]]

    def read(self) -> bytes:
        return bytes((ctypes.c_char * (self.end - self.start)).from_address(self.start))


def _range(array: numpy.ndarray[Any, Any]) -> tuple[int, int]:
    start = array.__array_interface__["data"][0]
    last = sum((size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True))
    return start, start + (last + array.itemsize if array.size else 0)


def _array(number: int, given: Any) -> numpy.ndarray[Any, Any]:
    if isinstance(given, (int, float)):
        kind = "int32" if isinstance(given, int) else "float32"
        raise TypeError(f"argument {number} has no size; write one such as numpy.{kind}({given!r})")
    try:
        array = given if isinstance(given, numpy.ndarray) else numpy.asarray(memoryview(given))
    except TypeError:
        raise TypeError(
            f"argument {number} is a {type(given).__name__}; pass a NumPy scalar or array, bytes or None"
        ) from None
    if array.dtype.hasobject or not array.dtype.isnative:
        raise TypeError(f"argument {number} holds {array.dtype}, which a kernel cannot read")
    if any(stride < 0 and size > 1 for size, stride in zip(array.shape, array.strides, strict=True)):
        raise ValueError(f"argument {number} runs backwards in memory; pass numpy.ascontiguousarray of it")
    return array


class Arguments:
    def __init__(self, given: Sequence[object], folder: Path) -> None:
        self.folder, self.buffers = folder, list[Buffer]()
        specs, arrays = {}, {}
        for number, each in enumerate(given):
            if each is None:
                specs[number] = "null"
            elif isinstance(each, (numpy.generic, bytes)):
                specs[number] = "bytes:" + (each.tobytes() if isinstance(each, numpy.generic) else each).hex()
            else:
                arrays[number] = _array(number, each)
        for number, array in sorted(arrays.items(), key=lambda item: _range(item[1])[0]):
            start, end = _range(array)
            if self.buffers and start < self.buffers[-1].end:
                shared = self.buffers[-1]
                shared.end, shared.arrays = max(shared.end, end), [*shared.arrays, array]
                specs[number] = f"arg:{shared.number}+{start - shared.start}"
            else:
                self.buffers.append(Buffer(number, start, end, [array]))
                specs[number] = f"@{folder}/{number}.in"
        for buffer in self.buffers:
            (folder / f"{buffer.number}.in").write_bytes(buffer.read())
        self.flags = [f"--arg={specs[number]}" for number in range(len(given))]

    def saves(self) -> list[str]:
        return [f"--save={each.number}={self.folder}/{each.number}.out" for each in self.buffers]

    def write_back(self) -> None:
        """Changes no array unless all that the kernel has changed may be changed."""
        results = [(each, (self.folder / f"{each.number}.out").read_bytes()) for each in self.buffers]
        changed = [(each, data) for each, data in results if data != (self.folder / f"{each.number}.in").read_bytes()]
        for buffer, data in changed:
            if not all(array.flags.writeable for array in buffer.arrays):
                differs = numpy.frombuffer(data, numpy.uint8) != numpy.frombuffer(buffer.read(), numpy.uint8)
                for start, end in (_range(array) for array in buffer.arrays if array.flags.writeable):
                    differs[start - buffer.start : end - buffer.start] = False
                if differs.any():
                    raise ValueError(f"the kernel has changed argument {buffer.number}, which is read-only")
        for buffer, data in changed:
            ctypes.memmove(buffer.start, data, len(data))
