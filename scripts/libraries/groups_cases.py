"""Launches of the kernels that use cooperative groups."""

import numpy as np
from build import Unit
from runner import Case, Runner, Shape, builds

SHAPE = Shape(128, 2)
THREADS = 256


def tiles(runner: Runner) -> None:
    for size in [8, 32, 64, 128]:
        items = runner.integers(THREADS).reshape(-1, size)
        sums = np.zeros_like(items)
        prefixes = np.zeros_like(items)
        runner.launch(f"tiles_of_{size}", SHAPE, items, sums, prefixes)
        runner.expect(sums, items.sum(axis=1, keepdims=True))
        runner.expect(prefixes, items.cumsum(axis=1))


def tile_sync(runner: Runner) -> None:
    items = runner.integers(THREADS).reshape(-1, 64)
    out = np.zeros_like(items)
    runner.launch("tile_sync", SHAPE, items, out)
    runner.expect(out, items[:, ::-1])


def uneven_groups(runner: Runner) -> None:
    items = runner.integers(THREADS).reshape(-1, 32)
    sums = np.zeros_like(items)
    prefixes = np.zeros_like(items)
    runner.launch("uneven_groups", SHAPE, items, sums, prefixes)
    for parity in [0, 1]:
        is_member = items % 2 == parity
        members = items * is_member
        runner.expect(sums * is_member, members.sum(axis=1, keepdims=True) * is_member)
        runner.expect(prefixes * is_member, members.cumsum(axis=1) * is_member)


def copy_async(runner: Runner) -> None:
    runner.require("copy_async", "cp.async")
    items = runner.integers(3 * 128 + 37)
    out = np.zeros_like(items)
    runner.launch("copy_async", Shape(128), items, out, len(items))
    runner.expect(out, np.concatenate([chunk[::-1] for chunk in np.split(items, [128, 256, 384])]))


def grid_sync(runner: Runner) -> None:
    items = runner.integers(5 * 128)
    expected = items.copy()
    for factor in [1, 2, 3]:
        expected += factor * expected[::-1]
    runner.launch("grid_sync", Shape(128, 5), items)
    runner.expect(items, expected)


def cluster(runner: Runner) -> None:
    items = runner.integers(2 * 4 * 128).reshape(2, 4, 128)
    out = np.zeros_like(items)
    sums = np.zeros(2, np.int32)
    runner.launch("cluster_exchange", Shape(128, 8, cluster=4), items, out, sums)
    runner.expect(out, np.roll(items, -1, axis=1))
    runner.expect(sums, items.sum(axis=(1, 2)))


UNITS = [*builds("groups"), Unit("groups", "sm_90")]

CASES = {
    "tiles": Case(tiles, UNITS),
    "tile-sync": Case(tile_sync, UNITS),
    "uneven": Case(uneven_groups, UNITS),
    "memcpy-async": Case(copy_async, UNITS),
    "grid-sync": Case(grid_sync, UNITS),
    "cluster": Case(cluster, [Unit("groups", "sm_90")]),
}
