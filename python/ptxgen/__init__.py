"""Compiles LLVM IR to NVIDIA PTX, and runs and verifies kernels on the CPU.

Each function starts the `ptxgen` program, so its LLVM never meets Numba's or Triton's. An input is IR or PTX as a `str`,
bitcode as `bytes`, or a file. A fault is an exception that prints as on the command line.
"""

from ptxgen._arguments import Unwritten
from ptxgen._commands import abi, check, compile, run, verify
from ptxgen._images import Surface, Texture
from ptxgen._options import Input, Options
from ptxgen._process import find_program
from ptxgen._results import (
    Compilation,
    Error,
    Execution,
    Fault,
    Finding,
    Inconclusive,
    KernelVerdict,
    Layouts,
    Location,
    Report,
    UsageError,
    Verification,
)

__all__ = [
    "Compilation",
    "Error",
    "Execution",
    "Fault",
    "Finding",
    "Inconclusive",
    "Input",
    "KernelVerdict",
    "Layouts",
    "Location",
    "Options",
    "Report",
    "Surface",
    "Texture",
    "Unwritten",
    "UsageError",
    "Verification",
    "abi",
    "check",
    "compile",
    "find_program",
    "run",
    "verify",
]
