"""The build backend: maturin, which builds only the program, and the three libraries of `ptxgen exec` beside it."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]

# maturin puts what is in `ptxgen.data/data` under the prefix of the installation.
DATA = Path("ptxgen.data")
LIBRARIES = DATA / "data/libexec/ptxgen"


def add_libraries(arguments: list[str]) -> None:
    """Builds them under the profile that maturin's arguments name."""
    profile = next((word for word in arguments if word.startswith("--profile=")), "--release")
    command = ["cargo", "build", "--locked", "--lib", profile, "--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    LIBRARIES.mkdir(parents=True, exist_ok=True)
    for message in map(json.loads, messages):
        if message["reason"] == "compiler-artifact" and message["target"]["kind"] == ["cdylib"]:
            shutil.copy(message["filenames"][0], LIBRARIES)


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    try:
        add_libraries(maturin.get_maturin_pep517_args(config_settings))
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))
    finally:
        shutil.rmtree(DATA, ignore_errors=True)
