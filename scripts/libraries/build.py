"""Compiles the CUDA sources with clang, and keeps the IR of each kernel until its source changes."""

import hashlib
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent / "kernels"


class Failure(Exception):
    """A case cannot go on. The text says why."""


@dataclass(frozen=True)
class Unit:
    """A source, and how it is compiled."""

    source: str
    arch: str = "sm_80"
    level: str = "O3"


@dataclass(frozen=True)
class Builder:
    """The folders of LLVM's programs, of CUDA, of CUTLASS's headers and of the results."""

    llvm: Path
    cuda: Path
    cutlass: Path
    cache: Path

    def kernel(self, unit: Unit, name: str) -> Path:
        """A module with only this kernel, so that a launch does not compile the others."""
        module = self.module(unit)
        path = module.with_name(f"{name}.ll")
        if not path.exists():
            passes = ["-passes=internalize,globaldce", f"-internalize-public-api-list={name}"]
            write(path, [str(self.llvm / "opt"), "-S", *passes, str(module)])
        return path

    def module(self, unit: Unit) -> Path:
        """The bitcode of a whole source."""
        source = SOURCES / f"{unit.source}.cu"
        command = [str(self.llvm / "clang++"), "-w", "-std=c++17", "-c", "-emit-llvm", "-gline-tables-only"]
        command += [f"--cuda-path={self.cuda}", "--cuda-device-only", f"--cuda-gpu-arch={unit.arch}"]
        command += [f"-I{self.cutlass}", f"-{unit.level}"]
        texts = [*command, source.read_text(), (SOURCES / "common.cuh").read_text()]
        digest = hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
        builds = self.cache / f"{unit.source}-{unit.arch}-{unit.level}"
        path = builds / digest / "module.bc"
        if not path.exists():
            shutil.rmtree(builds, ignore_errors=True)
            path.parent.mkdir(parents=True)
            write(path, [*command, str(source)])
        return path


def write(path: Path, command: list[str]) -> None:
    """Runs a command that takes `-o`. The file appears only once it is complete."""
    partial = path.with_suffix(".partial")
    result = subprocess.run([*command, "-o", str(partial)], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Failure(f"{Path(command[0]).name} failed\n{result.stderr}")
    partial.rename(path)
