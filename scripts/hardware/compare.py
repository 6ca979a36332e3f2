"""Compares two files of `record.py`, probe by probe."""

import argparse
import sys
from pathlib import Path

import numpy as np
from record import FAILED

from driver import Array


def difference(expected: Array, found: Array) -> str | None:
    if np.array_equal(expected, found):
        return None
    if np.array_equal(expected, FAILED) or np.array_equal(found, FAILED):
        return "only one of the two has failed"
    return f"{np.count_nonzero(expected != found)} of {expected.size} elements differ"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expected", type=Path)
    parser.add_argument("found", type=Path)
    args = parser.parse_args()
    expected, found = np.load(args.expected), np.load(args.found)
    differences = {name: text for name in expected if (text := difference(expected[name], found[name]))}
    for name, text in differences.items():
        print(f"{name}: {text}")
    print(f"{len(expected) - len(differences)} of {len(expected)} probes give the same bytes")
    return int(bool(differences) or not expected)


if __name__ == "__main__":
    sys.exit(main())
