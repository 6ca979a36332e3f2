"""Random operands that are the same on every machine."""

import zlib

import numpy as np

from driver import Array

# The bits of the exponent and of the fraction.
FLOATS = {
    "f64": (11, 52),
    "f32": (8, 23),
    "tf32": (8, 23),
    "f16": (5, 10),
    "bf16": (8, 7),
    "e5m2": (5, 2),
    "e4m3": (4, 3),
}
SPREADS = ["narrow", "wide", "tiny", "special"]


class Random:
    """NumPy promises that the raw output of a bit generator never changes."""

    def __init__(self, name: str) -> None:
        self.generator = np.random.PCG64(zlib.crc32(name.encode()))

    def below(self, bound: int, count: int) -> Array:
        return (self.generator.random_raw(count) % np.uint64(bound)).astype(np.int64)

    def between(self, low: int, high: int) -> int:
        """With both ends."""
        return low + int(self.below(high - low + 1, 1)[0])

    def bytes(self, count: int) -> Array:
        return self.below(256, count).astype(np.uint8)

    def reals(self, low: float, high: float, count: int) -> Array:
        return (low + (high - low) * self.below(1 << 30, count) / (1 << 30)).astype(np.float32)

    def elements(self, kind: str, spread: str, size: int) -> Array:
        """So many bytes of a type. The spread says how the exponents of floats are drawn."""
        if kind not in FLOATS:
            return self.bytes(size)
        exponent_bits, fraction_bits = FLOATS[kind]
        width = 1 + exponent_bits + fraction_bits
        count = 8 * size // width
        top = (1 << exponent_bits) - 1
        exponents = top // 2 - 3 + self.below(6, count)
        fractions = self.below(1 << fraction_bits, count)
        if spread == "wide":
            exponents = self.below(top, count)
        elif spread == "tiny":
            exponents = np.where(
                self.below(2, count) == 0, self.below(3, count), top // 4 - self.below(top // 4, count) // 3
            )
        elif spread == "special":
            kinds = self.below(256, count)
            exponents = np.select([kinds < 2, kinds < 220], [top, 0], exponents)
            fractions = np.where((kinds > 0) & (kinds < 220), 0, fractions)
        bits = self.below(2, count) << (width - 1) | exponents << fraction_bits | fractions
        return np.asarray(bits.astype(f"u{width // 8}").view(np.uint8))

    def metadata(self, kind: str, size: int) -> Array:
        """So many bytes that say which elements of a sparse matrix are stored."""
        valid = np.array([0b0100, 0b1110] if kind == "tf32" else [0b0100, 0b1000, 0b1100, 0b1001, 0b1101, 0b1110])
        return np.asarray(valid[self.below(len(valid), size)] | valid[self.below(len(valid), size)] << 4, np.uint8)
