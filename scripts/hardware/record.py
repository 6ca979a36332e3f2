"""Runs the probes on whatever driver the process finds, and saves the bytes that each gives in a `.npz` file."""

import argparse
import multiprocessing
import re
from multiprocessing.connection import Connection
from pathlib import Path

import copies
import numpy as np
import products
import textures

from driver import Array, Driver, DriverError, Probe

FAILED = np.frombuffer(b"failed", np.uint8)


def all_probes() -> dict[str, Probe]:
    return dict([*products.probes(), *copies.probes(), *textures.probes()])


def work(probes: list[Probe], results: Connection) -> None:
    """A fault leaves the context unusable, so the first one ends the process."""
    driver = Driver()
    for probe in probes:
        try:
            results.send(probe(driver))
        except DriverError:
            results.send(FAILED)
            return


def record(probes: dict[str, Probe]) -> dict[str, Array]:
    results: list[Array] = []
    context = multiprocessing.get_context("fork")
    while len(results) < len(probes):
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(target=work, args=(list(probes.values())[len(results) :], sender))
        worker.start()
        sender.close()
        results.append(receiver.recv())
        while len(results) < len(probes) and not np.array_equal(results[-1], FAILED):
            results.append(receiver.recv())
        worker.join()
    return dict(zip(probes, results, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX")
    args = parser.parse_args()
    results = record({name: probe for name, probe in all_probes().items() if re.search(args.only, name)})
    np.savez_compressed(args.output, allow_pickle=False, **results)


if __name__ == "__main__":
    main()
