"""Launches of CUB's collectives, and of its device-wide algorithms in the order in which CUB's host code makes them."""

import numpy as np
from build import Unit
from runner import Array, Case, Runner, Shape, builds

# More than the status of the tiles of any scan here takes.
TILE_STATE_BYTES = 4096


def sorted_by_key(pairs: Array) -> Array:
    return pairs[np.argsort(pairs["key"], kind="stable")]


def scanned(items: Array) -> Array:
    """The inclusive sums of integers, or of the values of pairs."""
    if items.dtype.names is None:
        return np.cumsum(items)
    sums = items.copy()
    sums["value"] = np.cumsum(items["value"])
    return sums


def heads_of_runs(items: Array) -> Array:
    return items[np.flatnonzero(np.diff(items, prepend=-1))]


def transform(runner: Runner, kernel: str, threads: int, items: Array, expected: Array) -> None:
    """Runs one block on the items. The buffer for the result has no room to spare."""
    out = np.zeros(len(expected), items.dtype)
    runner.launch(kernel, Shape(threads), items, out, len(items))
    runner.expect(out, expected)


def warp_reduce(runner: Runner) -> None:
    items = runner.integers(19)
    transform(runner, "warp_reduce_shuffle", 32, items, items.sum(keepdims=True))
    transform(runner, "warp_reduce_shared", 24, items, items.sum(keepdims=True))


def warp_scan(runner: Runner) -> None:
    items = runner.integers(19)
    transform(runner, "warp_scan_shuffle", 32, items, scanned(items))
    transform(runner, "warp_scan_shared", 24, items, scanned(items))


def warp_merge_sort(runner: Runner) -> None:
    pairs = runner.pairs(101)
    transform(runner, "warp_merge_sort", 32, pairs, sorted_by_key(pairs))


def block_reduce(runner: Runner) -> None:
    items = runner.integers(53)
    transform(runner, "block_reduce_warps", 96, items, items.sum(keepdims=True))
    transform(runner, "block_reduce_raking", 96, items, items.sum(keepdims=True))


def block_scan(runner: Runner) -> None:
    items = runner.integers(301)
    pairs = runner.pairs(301)
    transform(runner, "block_scan_warps", 96, items, scanned(items))
    transform(runner, "block_scan_raking", 96, items, scanned(items))
    transform(runner, "block_scan_pairs", 96, pairs, scanned(pairs))


def block_select(runner: Runner) -> None:
    items = runner.integers(301, 3)
    transform(runner, "block_select", 96, items, heads_of_runs(items))


def block_radix_sort(runner: Runner) -> None:
    unsorted = runner.integers(301, 60000).astype(np.uint16)
    keys = unsorted.copy()
    values = np.arange(301, dtype=np.int32)
    runner.launch("block_radix_sort", Shape(96), keys, values, 301)
    runner.expect(keys, np.sort(unsorted))
    runner.expect(values, np.argsort(unsorted, kind="stable"))


def block_merge_sort(runner: Runner) -> None:
    pairs = runner.pairs(201)
    transform(runner, "block_merge_sort", 64, pairs, sorted_by_key(pairs))


def reduce(runner: Runner, kernel: str, items: Array) -> Array:
    partial = np.zeros(3, items.dtype)
    out = np.zeros(1, items.dtype)
    runner.launch(kernel, Shape(256, 3), items, partial, len(items))
    runner.launch(f"{kernel}_last", Shape(256), partial, out, 3)
    return out


def device_reduce(runner: Runner) -> None:
    items = runner.integers(4 * 256 * 16 + 77)
    runner.expect(reduce(runner, "reduce_ints", items), items.sum())


def device_reduce_pairs(runner: Runner) -> None:
    pairs = runner.pairs(4 * 256 * 8 + 77)
    out = reduce(runner, "reduce_pairs", pairs)
    runner.expect(out["key"], pairs["key"].max())
    runner.expect(out["value"], pairs["value"].sum())


def scan(runner: Runner, kernel: str, threads: int, items: Array) -> None:
    """Scans five tiles."""
    state = np.zeros(TILE_STATE_BYTES, np.uint8)
    out = np.zeros_like(items)
    runner.launch(f"{kernel}_init", Shape(128), state, 5)
    runner.launch(kernel, Shape(threads, 5), items, out, state, len(items))
    runner.expect(out, scanned(items))


def device_scan(runner: Runner) -> None:
    scan(runner, "scan_ints", 320, runner.integers(4 * 320 * 12 + 777))


def device_scan_pairs(runner: Runner) -> None:
    scan(runner, "scan_pairs", 128, runner.pairs(4 * 128 * 7 + 333))


def select(runner: Runner, kernel: str, threads: int, items: Array, expected: Array) -> None:
    """Selects from five tiles."""
    state = np.zeros(TILE_STATE_BYTES, np.uint8)
    out = np.zeros_like(expected)
    selected = np.full(1, -1, np.int32)
    runner.launch("select_init", Shape(128), state, 5, selected)
    runner.launch(kernel, Shape(threads, 5), items, out, selected, state, len(items))
    runner.expect(selected, np.int32(len(expected)))
    runner.expect(out, expected)


def device_select_unique(runner: Runner) -> None:
    items = runner.integers(4 * 256 * 18 + 777, 3)
    select(runner, "select_unique", 256, items, heads_of_runs(items))


def device_select_pairs(runner: Runner) -> None:
    pairs = runner.pairs(4 * 128 * 5 + 333)
    select(runner, "select_pairs", 128, pairs, pairs[pairs["key"] % 2 == 1])


def device_radix_single_tile(runner: Runner) -> None:
    keys = runner.integers(3001, 2**31)
    values = np.arange(len(keys), dtype=np.int32)
    keys_out = np.zeros_like(keys)
    values_out = np.zeros_like(values)
    runner.launch("radix_single_tile", Shape(256), keys, keys_out, values, values_out, len(keys))
    runner.expect(keys_out, np.sort(keys))
    runner.expect(values_out, np.argsort(keys, kind="stable"))


def device_radix_onesweep(runner: Runner) -> None:
    """Sorts three tiles by 16 bits, in two passes."""
    count = 2 * 384 * 21 + 777
    unsorted = runner.integers(count, 2**16)
    keys = unsorted.copy()
    values = np.arange(count, dtype=np.int32)
    bins = np.zeros((2, 256), np.uint32)
    runner.launch("radix_histogram", Shape(128, 3), bins, keys, count, 16)
    runner.launch("radix_sum_bins", Shape(256, 2), bins)
    for digit in range(2):
        keys_out = np.zeros_like(keys)
        values_out = np.zeros_like(values)
        look_back = np.zeros((3, 256), np.int32)
        ticket = np.zeros(1, np.int32)
        buffers = [keys, keys_out, values, values_out, look_back, ticket, bins[digit]]
        runner.launch("radix_onesweep", Shape(384, 3), *buffers, count, 8 * digit)
        keys = keys_out
        values = values_out
    runner.expect(keys, np.sort(unsorted))
    runner.expect(values, np.argsort(unsorted, kind="stable"))


def device_merge_sort(runner: Runner) -> None:
    """Sorts three tiles, which takes two passes of merging."""
    count = 2 * 256 * 8 + 333
    ping = runner.pairs(count)
    expected = sorted_by_key(ping)
    pong = np.zeros_like(ping)
    partitions = np.zeros(4, np.int32)
    runner.launch("merge_sort_tiles", Shape(256, 3), ping, pong, count, 1)
    for from_ping, merged in [(1, 2), (0, 4)]:
        runner.launch("merge_partition", Shape(256), ping, pong, partitions, count, from_ping, 3, merged)
        runner.launch("merge_tiles", Shape(256, 3), ping, pong, partitions, count, from_ping, merged)
    runner.expect(ping, expected)


BLOCK = builds("cub_block")
DEVICE = [Unit("cub_device")]

CASES = {
    "warp-reduce": Case(warp_reduce, BLOCK),
    "warp-scan": Case(warp_scan, BLOCK),
    "warp-merge-sort": Case(warp_merge_sort, BLOCK),
    "block-reduce": Case(block_reduce, BLOCK),
    "block-scan": Case(block_scan, BLOCK),
    "block-select": Case(block_select, BLOCK),
    "block-radix-sort": Case(block_radix_sort, BLOCK),
    "block-merge-sort": Case(block_merge_sort, BLOCK),
    "reduce": Case(device_reduce, builds("cub_device")),
    "reduce-pairs": Case(device_reduce_pairs, DEVICE),
    "scan": Case(device_scan, DEVICE),
    "scan-pairs": Case(device_scan_pairs, builds("cub_device")),
    "select-unique": Case(device_select_unique, DEVICE),
    "select-pairs": Case(device_select_pairs, builds("cub_device")),
    "radix-single-tile": Case(device_radix_single_tile, DEVICE),
    "radix-onesweep": Case(device_radix_onesweep, DEVICE),
    "merge-sort": Case(device_merge_sort, DEVICE),
}
