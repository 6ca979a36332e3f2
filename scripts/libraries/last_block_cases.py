"""Launches of the reductions whose last block adds up the partial sums."""

import numpy as np
from runner import Case, Runner, Shape, builds

BLOCKS = 7


def reduce(runner: Runner, kernel: str, partial_sums: int) -> None:
    items = runner.integers(BLOCKS * 64)
    ticket = np.zeros(1, np.uint32)
    out = np.zeros(1, np.int32)
    runner.launch(kernel, Shape(64, BLOCKS), items, np.zeros(partial_sums, np.int32), ticket, out)
    runner.expect(out, items.sum())
    runner.expect(ticket, np.uint32(0))


def one_thread(runner: Runner) -> None:
    reduce(runner, "one_thread_publishes", BLOCKS)


def all_threads(runner: Runner) -> None:
    reduce(runner, "all_threads_publish", BLOCKS * 64)


CASES = {
    "one-thread": Case(one_thread, builds("last_block")),
    "all-threads": Case(all_threads, builds("last_block")),
}
