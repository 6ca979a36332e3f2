"""Compiles CUDA to PTX with NVRTC, which needs no GPU."""

import ctypes
from pathlib import Path


class Refused(Exception):
    """Its text is the log."""


class Nvrtc:
    def __init__(self, wheels: Path, includes: list[Path]) -> None:
        # NVRTC opens its built-ins by name, and finds them only if they are loaded already.
        ctypes.CDLL(str(next(wheels.glob("nvidia/*/lib/libnvrtc-builtins.so.*"))), ctypes.RTLD_GLOBAL)
        self.library = ctypes.CDLL(str(next(wheels.glob("nvidia/*/lib/libnvrtc.so.*"))))
        self.includes = includes

    def compile(self, name: str, source: str, flags: list[str]) -> str:
        program = ctypes.c_void_p()
        self.library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), name.encode(), 0, None, None)
        words = [word.encode() for word in ["-std=c++17", *flags, *(f"-I{folder}" for folder in self.includes)]]
        try:
            if self.library.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words)):
                raise Refused(f"{name} {' '.join(flags)}:\n{self.fetch(program, 'ProgramLog')}")
            return self.fetch(program, "PTX")
        finally:
            self.library.nvrtcDestroyProgram(ctypes.byref(program))

    def fetch(self, program: ctypes.c_void_p, what: str) -> str:
        size = ctypes.c_size_t()
        self.library[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        self.library[f"nvrtcGet{what}"](program, text)
        return text.value.decode()
