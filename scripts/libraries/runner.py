"""Launches the kernels of one case with `ptxgen run`, and prints a line for each launch."""

import re
import shlex
import subprocess
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from build import Builder, Failure, Unit
from numpy.typing import NDArray

Array = NDArray[Any]

# `Pair` of common.cuh.
PAIR = np.dtype([("key", np.uint8), ("value", np.int32)], align=True)


@dataclass(frozen=True)
class Shape:
    """The shape of a launch."""

    block: int
    grid: int | str = 1
    cluster: int | None = None
    shared: int = 0

    def flags(self) -> list[str]:
        flags = [f"--block={self.block}", f"--grid={self.grid}", f"--shared={self.shared}"]
        return flags if self.cluster is None else [*flags, f"--cluster={self.cluster}"]


@dataclass
class Runner:
    """Runs one case. `command` is ptxgen with `run` and the flags for all launches, and `folder` holds the buffers."""

    name: str
    unit: Unit
    builder: Builder
    command: list[str]
    folder: Path
    shows_warnings: bool
    launches: int = 0
    has_failed: bool = False
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def integers(self, count: int, below: int = 100) -> Array:
        return self.random.integers(0, below, count, np.int32)

    def pairs(self, count: int) -> Array:
        pairs = np.zeros(count, PAIR)
        pairs["key"] = self.integers(count, 200)
        pairs["value"] = self.integers(count)
        return pairs

    def require(self, kernel: str, instruction: str) -> None:
        """Fails unless the kernel has this instruction. The libraries fall back on simpler code without a word."""
        if instruction not in self.builder.kernel(self.unit, kernel).read_text():
            raise Failure(f"`{kernel}` has no `{instruction}`")

    def launch(self, kernel: str, shape: Shape, *arguments: Array | int) -> None:
        """Runs a kernel, and changes the arrays as it does. A finding fails the case, which goes on if it can."""
        self.launches += 1
        command = [*self.command, str(self.builder.kernel(self.unit, kernel)), *shape.flags()]
        results: dict[Path, Array] = {}
        for index, argument in enumerate(arguments):
            if isinstance(argument, int):
                command.append(f"--arg=i32:{argument}")
                continue
            before = self.folder / f"{self.launches}-{index}.bin"
            after = before.with_suffix(".out")
            before.write_bytes(argument.tobytes())
            after.unlink(missing_ok=True)
            results[after] = argument
            command += [f"--arg=@{before}", f"--save={index}={after}"]
        self.execute(kernel, command)
        for path, array in results.items():
            if not path.exists():
                raise Failure("the launch left no results")
            array[...] = np.fromfile(path, array.dtype).reshape(array.shape)

    def execute(self, kernel: str, command: list[str]) -> None:
        start = time.monotonic()
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - start
        findings = Counter(re.findall(r"^(?:error|warning)\[[\w-]+\]", result.stderr, re.MULTILINE))
        failed = result.returncode != 0 or any(finding.startswith("error") for finding in findings)
        summary = ", ".join(f"{count} {finding}" for finding, count in findings.items())
        line = f"{'FAIL' if failed else 'ok':4} {self.name:36} {kernel:22} {seconds:5.2f} s  {summary}"
        print(line.rstrip(), flush=True)
        if failed or (findings and self.shows_warnings):
            print(textwrap.indent(f"{shlex.join(command)}\n{result.stderr}", "    "), file=sys.stderr)
        self.has_failed |= failed

    def expect(self, actual: Array, expected: Array | np.generic) -> None:
        """Fails unless the values are the same. Padding is not compared."""
        wrong = np.flatnonzero(actual != expected)
        if wrong.size > 0:
            first = wrong[0]
            right = np.broadcast_to(expected, actual.shape).flat[first]
            raise Failure(f"{wrong.size} wrong results; item {first} is {actual.flat[first]}, and should be {right}")


@dataclass(frozen=True)
class Case:
    """Launches with a result to compare, and the builds of the source that they are run on."""

    run: Callable[[Runner], None]
    units: list[Unit]


def builds(source: str, arch: str = "sm_80") -> list[Unit]:
    """A source, optimised and not."""
    return [Unit(source, arch), Unit(source, arch, "O0")]
