"""Inputs and options, and the words that they become on a command line."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict

from ptxgen._results import Compilation

File = str | os.PathLike[str]
Input = str | bytes | os.PathLike[str] | Compilation
"""IR or PTX as text, bitcode or an archive as bytes, a file, or what `compile` gave."""
Names = str | Sequence[str]


class Options(TypedDict, total=False):
    """The program's flags of the same names."""

    arch: Names
    ptx_version: str
    cuda: str
    opt_level: Literal[0, 1, 2, 3]
    relocatable: bool
    external: Names
    kernels_only: bool
    keep: Names
    ftz: bool
    approx_div: bool
    approx_sqrt: bool
    fmad: bool
    relaxed_atomics: bool
    debug_info: Literal["full", "lines", "none"]
    llvm_arg: Names
    ptxas_arg: Names
    ptxas: File
    libdevice: File
    llc: File
    cache: File
    strict: bool
    verbose: bool
    allow: Names
    warn: Names
    deny: Names
    jobs: int
    time_limit: float
    memory_limit: int


def flags(given: Mapping[str, object]) -> list[str]:
    """Each value is joined to its flag, so none can be taken for another flag."""
    words: list[str] = []
    for name, value in given.items():
        flag = {"opt_level": "-O", "relocatable": "-c"}.get(name, "--" + name.replace("_", "-"))
        if name == "fmad" and isinstance(value, bool):
            words.append(f"{flag}={'on' if value else 'off'}")
        elif isinstance(value, bool) or value is None:
            words += [flag] if value else []
        elif isinstance(value, (list, tuple)):
            words += [f"{flag}={each}" for each in value]
        else:
            words.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return words


def option_flags(options: Mapping[str, object]) -> list[str]:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {name!r}; the options are {', '.join(Options.__annotations__)}")
    return flags(options)


def path_of(given: Input, spare: Path) -> str:
    """The file that it is, or else `spare`, with its contents. A `str` of one word is the name of a file."""
    if isinstance(given, Compilation):
        given = given.output
    is_name = isinstance(given, str) and "\n" not in given and (len(given.split()) == 1 or os.path.exists(given))
    if isinstance(given, os.PathLike) or (isinstance(given, str) and is_name):
        path = os.fspath(given)
        return os.path.join(".", path) if path.startswith(("-", "@")) else path
    if not isinstance(given, (str, bytes)):
        raise TypeError(f"an input is a str, bytes, a path or a Compilation, and not {type(given).__name__}")
    spare.write_bytes(given.encode() if isinstance(given, str) else given)
    return str(spare)


def paths_of(given: Input | Sequence[Input], folder: Path) -> list[str]:
    inputs = given if isinstance(given, (list, tuple)) else [given]
    names = ["<input>"] if len(inputs) == 1 else [f"<input-{number}>" for number in range(len(inputs))]
    return [path_of(each, folder / name) for each, name in zip(inputs, names, strict=True)]  # type: ignore[arg-type, unused-ignore]
