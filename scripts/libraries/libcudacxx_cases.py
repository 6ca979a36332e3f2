"""Launches of the kernels that use the synchronisation of libcu++."""

import numpy as np
from build import Unit
from runner import Case, Runner, Shape, builds


def reverse_chunks(runner: Runner, kernel: str, instruction: str) -> None:
    """Two blocks copy five chunks each, so that every stage is used again."""
    runner.require(kernel, instruction)
    items = runner.integers(2 * 5 * 64).reshape(-1, 64)
    out = np.zeros_like(items)
    runner.launch(kernel, Shape(64, 2), items, out, 5)
    runner.expect(out, items[:, ::-1])


def thread_pipeline(runner: Runner) -> None:
    reverse_chunks(runner, "thread_pipeline", "cp.async.wait_group")


def block_pipeline(runner: Runner) -> None:
    reverse_chunks(runner, "block_pipeline", "cp.async.mbarrier.arrive")


def split_pipeline(runner: Runner) -> None:
    reverse_chunks(runner, "split_pipeline", "cp.async.mbarrier.arrive")


def barrier(runner: Runner) -> None:
    reverse_chunks(runner, "barrier_copy", "cp.async.bulk" if runner.unit.arch == "sm_90" else "cp.async.cg")


def small_atomics(runner: Runner) -> None:
    items = runner.integers(3 * 64).reshape(-1, 8)
    # libcu++ keeps an atomic byte in a word of its own.
    words = np.zeros(8, np.uint32)
    halves = np.zeros(8, np.uint16)
    runner.launch("small_atomics", Shape(64, 3), items, words, halves)
    runner.expect(words % 256, items.sum(axis=0) % 256)
    runner.expect(halves, items.sum(axis=0))


def flag_chain(runner: Runner) -> None:
    items = runner.integers(4 * 64).reshape(4, 64)
    expected = items.cumsum(axis=0)
    runner.launch("flag_chain", Shape(64, 4), items, np.zeros(4, np.uint8))
    runner.expect(items, expected)


def semaphores(runner: Runner) -> None:
    items = runner.integers(3 * 64)
    total = np.zeros(1, np.int32)
    runner.launch("semaphores", Shape(64, 3), items, total)
    runner.expect(total, items.sum())


UNITS = [*builds("libcudacxx"), Unit("libcudacxx", "sm_90")]

CASES = {
    "thread-pipeline": Case(thread_pipeline, UNITS),
    "block-pipeline": Case(block_pipeline, UNITS),
    "split-pipeline": Case(split_pipeline, UNITS),
    "barrier": Case(barrier, UNITS),
    "small-atomics": Case(small_atomics, UNITS),
    "flag-chain": Case(flag_chain, UNITS),
    "semaphores": Case(semaphores, UNITS),
}
