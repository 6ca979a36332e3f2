"""Textures and surfaces as arguments."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Image:
    """The axes of the array are the depth or the layers, the height and the width. With `channels`, one more holds those."""

    array: Any
    _: KW_ONLY
    channels: int | None = None
    layered: bool = False
    cube: bool = False

    def options(self) -> list[str]:
        """As `--arg` has them."""
        channels = [] if self.channels is None else [f"channels={int(self.channels)}"]
        return channels + [name for name in ("layered", "cube") if getattr(self, name)]


@dataclass(frozen=True)
class Surface(Image):
    """A surface object, through which the kernel reads and writes an array."""

    def options(self) -> list[str]:
        return ["surface", *super().options()]


@dataclass(frozen=True, kw_only=True)
class Texture(Image):
    """A texture object, through which the kernel reads an array."""

    address_mode: Literal["clamp", "wrap", "mirror", "border"] = "clamp"
    linear: bool = False
    """Whether neighbouring texels are blended."""
    normalized: bool = False
    """Whether coordinates go from 0 to 1."""
    floats: bool = False
    """Whether integers of 8 and 16 bits are read as floats from 0 or -1 to 1."""
    srgb: bool = False

    def options(self) -> list[str]:
        switches = [name for name in ("linear", "normalized", "floats", "srgb") if getattr(self, name)]
        return ["texture", self.address_mode, *switches, *super().options()]
