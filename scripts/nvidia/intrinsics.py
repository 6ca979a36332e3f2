"""Compiles a call of each function that a header declares. Much of their PTX comes from macros or from the compiler."""

import re
from pathlib import Path

from inline import COMMENT
from nvrtc import Nvrtc, Refused

# NVRTC has the others built in.
INCLUDED = ("cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_fp6.h", "cuda_fp4.h")
HEADERS = (
    *INCLUDED,
    "crt/device_functions.h",
    "crt/device_double_functions.h",
    "device_atomic_functions.h",
    "sm_20_intrinsics.h",
    "sm_30_intrinsics.h",
    "sm_32_intrinsics.h",
    "sm_60_atomic_functions.h",
    "sm_61_intrinsics.h",
)
GPUS = ("60", "80", "90", "120a")
DECLARATION = re.compile(
    r"^[^#\n(]*?(?:_DECL__|__device__)\b[^(;{]*?(\w+)\s*\(([^(){};]*)\)\s*(?:;|\w*DEF_IF_HOST)", re.MULTILINE
)
PARAMETER = re.compile(r"(.*[\s*&])\w+\s*(?:=.*)?", re.DOTALL)


def wrapper(index: int, name: str, parameters: str) -> str:
    types = [
        " ".join(match[1].split()) for each in parameters.split(",") if (match := PARAMETER.fullmatch(each.strip()))
    ]
    declared = ", ".join(f"{kind} p{place}" for place, kind in enumerate(types))
    passed = ", ".join(f"p{place}" for place in range(len(types)))
    return f"__device__ auto call{index}({declared}) {{ return {name}({passed}); }}"


def compile_calls(nvrtc: Nvrtc, header: Path, flags: list[str]) -> str:
    """Leaves out each call that NVRTC refuses, such as one that the GPU lacks."""
    text = COMMENT.sub(" ", header.read_text(errors="replace"))
    first = f"#include <{header.name}>" if header.name in INCLUDED else ""
    lines = [first, *(wrapper(index, *found) for index, found in enumerate(DECLARATION.findall(text)))]
    while True:
        try:
            return nvrtc.compile("calls.cu", "\n".join(lines), flags)
        except Refused as refusal:
            blamed = {int(number) for number in re.findall(r"^calls\.cu\((\d+)\): error", str(refusal), re.MULTILINE)}
            if not blamed:
                raise
            lines = [line for number, line in enumerate(lines, 1) if number not in blamed]
