"""A kernel around a few instructions, whose registers come from buffers and go to one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from driver import Array, Driver

HEADER = ".version 8.7\n.target sm_90a\n.address_size 64\n"


def vector(name: str, count: int) -> str:
    return "{" + ", ".join(f"%{name}{index}" for index in range(count)) + "}"


def shared_copy(size: int, threads: int, is_load: bool) -> str:
    """Copies between the buffer `%image` and shared memory from `%base` on."""
    label = "LOAD" if is_load else "STORE"
    access = "ld.global.v4.b32 %chunk, [%far];\n  st.shared.v4.b32 [%near], %chunk;"
    if not is_load:
        access = "ld.shared.v4.b32 %chunk, [%near];\n  st.global.v4.b32 [%far], %chunk;"
    return f"""shl.b32 %offset, %thread, 4;
{label}:
  add.u32 %near, %base, %offset;
  mad.wide.u32 %far, %offset, 1, %image;
  {access}
  add.u32 %offset, %offset, {16 * threads};
  setp.lt.u32 %p, %offset, {size};
  @%p bra {label};
  fence.proxy.async;
  bar.sync 0;
"""


DECLARATIONS = """.reg .b32 %thread, %index, %base, %offset, %near;
  .reg .b64 %image, %far;
  .reg .v4 .b32 %chunk;
  .reg .pred %p;
  mov.u32 %thread, %tid.x;
  mov.u32 %index, %ctaid.x;
  mov.u32 %offset, %ntid.x;
  mad.lo.u32 %index, %index, %offset, %thread;
  mov.u32 %base, dynamic;
  add.u32 %base, %base, 1023;
  and.b32 %base, %base, -1024;
"""
DYNAMIC = ".extern .shared .align 16 .b8 dynamic[];\n"


@dataclass
class Kernel:
    """The body reads the registers `%NAME0` and so on of each input, and writes `%d0` and so on."""

    body: str
    outputs: int
    blocks: int
    threads: int
    inputs: dict[str, Array] = field(default_factory=dict)
    """The bytes of the registers of each thread in turn."""
    bits: int = 32
    shared: Array | None = None
    """What shared memory holds from `%base` on, which is a multiple of 1,024."""

    def registers(self, name: str) -> int:
        return 8 * self.inputs[name].nbytes // (self.blocks * self.threads * self.bits)

    def transfer(self, name: str, count: int, is_load: bool) -> str:
        size = self.bits // 8
        lines = [f"ld.param.u64 %far, [{name}_buffer];", f"mad.wide.u32 %far, %index, {count * size}, %far;"]
        for index in range(count):
            operands = [f"%{name}{index}", f"[%far+{index * size}]"]
            lines.append(
                f"{'ld' if is_load else 'st'}.global.b{self.bits} {', '.join(operands[:: 1 if is_load else -1])};"
            )
        return "\n  ".join(lines) + "\n"

    def ptx(self) -> str:
        counts = {name: self.registers(name) for name in self.inputs} | {"d": self.outputs}
        parameters = [f".param .u64 {name}_buffer" for name in [*counts, "image"]] + [".param .u64 handle"]
        text = f"{HEADER}{DYNAMIC}.visible .entry k({', '.join(parameters)}) {{\n  {DECLARATIONS}"
        text += ".reg .b64 %handle;\n  ld.param.u64 %handle, [handle];\n  ld.param.u64 %image, [image_buffer];\n"
        text += "".join(f".reg .b{self.bits} %{name}<{count}>;\n" for name, count in counts.items())
        if self.shared is not None:
            text += shared_copy(self.shared.nbytes, self.threads, True)
        text += "".join(self.transfer(name, counts[name], True) for name in self.inputs)
        return f"{text}{self.body}\n{self.transfer('d', self.outputs, False)}}}\n"

    def run(self, driver: Driver, handle: object = None) -> Array:
        """The body has the handle, which is a value of ctypes, in `%handle`."""
        size = self.blocks * self.threads * self.outputs * self.bits // 8
        image = np.zeros(16, np.uint8) if self.shared is None else self.shared
        arrays: Sequence[Array] = [*self.inputs.values(), np.zeros(size, np.uint8), image]
        buffers = [driver.upload(array) for array in arrays]
        driver.launch(self.ptx(), self.blocks, self.threads, [*buffers, handle or buffers[0]], image.nbytes + 1024)
        return driver.download(buffers[-2], size)
