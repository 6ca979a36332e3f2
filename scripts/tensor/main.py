"""Runs Triton's kernels for Hopper and Blackwell with ptxgen."""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cases
import numpy as np
from cases import Launch

# An instruction that only waits or orders, with any guard.
ORDERING = re.compile(
    r"^[ \t]*(?:@!?%?\w+\s+)?(wgmma\.(?:fence|commit_group|wait_group)|fence\.proxy\.\w+|tcgen05\.(?:wait|fence)::\w+"
    r"|cp\.async\.(?:bulk\.)?wait_group|mbarrier\.try_wait)[^;]*;",
    re.MULTILINE,
)
SEEDS = 4


@dataclass
class Outcome:
    status: int
    findings: Counter[str]
    is_right: bool
    output: str

    def is_clean(self) -> bool:
        return self.status == 0 and self.is_right


def ptxgen(program: Path, command: str, launch: Launch, text: str, flags: list[str]) -> Outcome:
    """The text is the launch's IR, or PTX."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / ("kernel.ll" if text is launch.ir else "kernel.ptx")
        file.write_text(text)
        words = [
            str(program),
            command,
            str(file),
            f"--arch={launch.arch}",
            "--cuda=13.5",
            "--ptxas=off",
            *launch.flags,
            *flags,
        ]
        for number, argument in enumerate(launch.arguments):
            if isinstance(argument, np.ndarray):
                np.save(
                    folder / f"{number}.npy",
                    argument if number == launch.result else argument.view(f"u{argument.itemsize}"),
                )
                words.append(f"--arg=@{folder}/{number}.npy")
            else:
                words.append("--arg=null" if argument is None else f"--arg=i32:{argument}")
        result = folder / "result.npy"
        words += [f"--save={launch.result}={result}"] * (command == "run")
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        findings = Counter(re.findall(r"^(?:error|warning)\[([\w-]+)\]", done.stderr, re.MULTILINE))
        is_right = result.exists() and np.array_equal(np.load(result).ravel(), launch.expected.ravel())
        return Outcome(done.returncode, findings, is_right, done.stdout + done.stderr)


def run(program: Path, launch: Launch) -> Iterator[tuple[str, str]]:
    """Triton's own PTX, the same under a seed, and its IR through ptxgen."""
    for name, text, flags in [("PTX", launch.ptx, []), ("seed", launch.ptx, ["--seed=1"]), ("IR", launch.ir, [])]:
        outcome = ptxgen(program, "run", launch, text, flags)
        warnings = "".join(f", {rule}" for rule in outcome.findings)
        yield ("right", f"{name}{warnings}") if outcome.is_clean() else ("wrong", f"{name}\n{outcome.output[:2000]}")


def verify(program: Path, launch: Launch) -> Iterator[tuple[str, str]]:
    outcome = ptxgen(program, "verify", launch, launch.ir, [])
    yield ("right", "agrees") if outcome.status == 0 else ("wrong", outcome.output[:2000])


def without(ptx: str, removed: list[re.Match[str]]) -> str:
    """A wait for an mbarrier succeeds at once."""
    for match in reversed(removed):
        waits = re.search(r"try_wait\S*\s+([%\w]+)", match[0])
        ptx = ptx[: match.start()] + (f"mov.pred {waits[1]}, 1;" if waits else "") + ptx[match.end() :]
    return ptx


def plant(program: Path, launch: Launch) -> Iterator[tuple[str, str]]:
    """Takes out one wait or fence at a time. One that draws no finding must leave the result right under each seed."""
    usual = ptxgen(program, "run", launch, launch.ptx, [])
    for match in ORDERING.finditer(launch.ptx):
        mutant = without(launch.ptx, [match])
        place = f"{match[1]} at line {launch.ptx.count(chr(10), 0, match.end()) + 1}"
        outcome = ptxgen(program, "run", launch, mutant, [])
        if found := outcome.findings - usual.findings:
            yield "found", f"{place}: {', '.join(found)}"
        elif all(ptxgen(program, "run", launch, mutant, [f"--seed={seed}"]).is_clean() for seed in range(SEEDS)):
            yield "redundant", place
        else:
            yield "wrong", f"{place}: only a seed shows that it is needed"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def bench(program: Path) -> None:
    """The product of 1,024 cubed in `f16`."""
    call = cases.by_pointers("fp16", (1024, 1024, 1024), (128, 128, 32))
    for gpu in (89, 90, 100):
        launch = call.compile(gpu)
        for flags in ([], ["--unchecked"]):
            before = cpu_seconds()
            outcome = ptxgen(program, "run", launch, launch.ptx, flags)
            print(
                f"{launch.arch} {' '.join(flags):12} {cpu_seconds() - before:.2f} CPU-seconds{'' if outcome.is_clean() else ', WRONG'}"
            )
    matrix = cases.integers(1, 1024, 1024)
    start = time.process_time()
    for _ in range(10):
        np.matmul(matrix, matrix)
    print(f"NumPy in float32 {(time.process_time() - start) / 10:.3f} CPU-seconds")


Judge = Callable[[Path, Launch], Iterator[tuple[str, str]]]
JUDGES: dict[str, Judge] = {"run": run, "verify": verify, "plant": plant}


def judged(judge: Judge, program: Path, launch: Launch) -> list[tuple[str, str]]:
    return list(judge(program, launch))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=[*JUDGES, "bench"])
    parser.add_argument("--ptxgen", type=Path, required=True)
    parser.add_argument("--only", default="", metavar="REGEX")
    args = parser.parse_args()
    if args.job == "bench":
        bench(args.ptxgen)
        return 0
    named = [(f"sm_{gpu} {name}", gpu, make) for gpu in (90, 100, 120) for name, make in cases.calls(gpu)]
    launches = {name: make().compile(gpu) for name, gpu, make in named if re.search(args.only, name)}
    verdicts: Counter[str] = Counter()
    with ThreadPoolExecutor(2) as pool:
        for name, results in zip(
            launches, pool.map(partial(judged, JUDGES[args.job], args.ptxgen), launches.values()), strict=True
        ):
            for verdict, detail in results:
                verdicts[verdict] += 1
                print(f"{verdict}: {name}: {detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())))
    return int(not verdicts or "wrong" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
