"""Compares the validator with ptxas on PTX that NVIDIA wrote. `scripts/prove-on-nvidia` installs what it reads."""

import argparse
import hashlib
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import inline
import intrinsics
from judges import Ptxas, Refusal, Run, of_ptxgen
from nvrtc import Nvrtc, Refused

# NVRTC's options take turns over the GPUs of a source, so that each source meets each of them.
OPTIONS: list[list[str]] = [
    [],
    ["-G"],
    ["-lineinfo", "--use_fast_math"],
    ["-rdc=true", "-G", "--dopt=on"],
    ["-rdc=true"],
]
INCLUDES = {
    "12.9": ("nvrtc-12.9/nvidia/*/include", "cuda-12.9/nvidia/*/include"),
    "13.5": ("nvrtc-13.5/nvidia/*/include", "cccl/nvidia/*/include/cccl"),
}
LOWEST_GPUS = {"12.9": 50, "13.5": 75}
NEWEST_VERSIONS = {"12.9": "8.8", "13.5": "9.5"}
INLINE_RUNS = (
    Run("12.9", "80"),
    Run("12.9", "90a"),
    Run("12.9", "100a"),
    Run("12.9", "120a"),
    Run("13.5", "90"),
    Run("13.5", "107a"),
)
# Half of all statements are `wgmma` in its many shapes. One GPU has it, and making machine code for it is slow.
WGMMA, WGMMA_RUN = "wgmma.mma_async", Run("12.9", "90a")
BATCH = 100
LEAST_AGREEMENT = 0.999


@dataclass(frozen=True)
class Try:
    run: Run
    name: str
    text: str
    ours: Refusal
    theirs: Refusal


@dataclass(frozen=True)
class Bench:
    ptxgen: Path
    tools: Path
    every: int
    pool: ThreadPoolExecutor

    def compiled(self) -> Iterator[Try]:
        for release in INCLUDES:
            yield from self.compiled_by(release)

    def compiled_by(self, release: str) -> Iterator[Try]:
        includes = [folder for pattern in INCLUDES[release] for folder in self.tools.glob(pattern)]
        nvrtc = Nvrtc(self.tools / f"nvrtc-{release}", includes)

        def judge(job: tuple[Path, str, list[str]]) -> Try | None:
            source, gpu, flags = job
            translate = intrinsics.compile_calls if source.suffix == ".h" else compile_kernels
            try:
                text = translate(nvrtc, source, [f"-arch=compute_{gpu}", *flags])
            except Refused as refusal:
                # The compiler has faults of its own.
                print(f"passed over, since NVRTC {release} refuses {' '.join(str(refusal).split())[:300]}", flush=True)
                return None
            run = Run(release, gpu, "-rdc=true" in flags)
            refusals = of_ptxgen(self.ptxgen, run, [text])[0], Ptxas(self.tools, run).of_module(text)
            return Try(run, " ".join([source.name, *flags]), text, *refusals)

        headers = [next(each for folder in includes for each in folder.glob(name)) for name in intrinsics.HEADERS]
        calls = [(header, gpu, ["-rdc=true"]) for header in headers for gpu in intrinsics.GPUS]
        jobs = [job for job in [*compilations(), *calls] if int(job[1].rstrip("af")) >= LOWEST_GPUS[release]]
        return filter(None, self.pool.map(judge, jobs[:: self.every]))

    def inlined(self) -> Iterator[Try]:
        folders = [self.tools / name for name in ("cccl", "cutlass", "nvrtc-12.9", "nvrtc-13.5")]
        bodies = inline.bodies(folders)[:: self.every]
        batches = []
        for run in INLINE_RUNS:
            chosen = [body for body in bodies if run == WGMMA_RUN or WGMMA not in body]
            batches += [(run, chosen[start : start + BATCH]) for start in range(0, len(chosen), BATCH)]
        for tries in self.pool.map(lambda batch: list(self.batch(*batch)), batches):
            yield from tries

    def batch(self, run: Run, bodies: list[str]) -> Iterator[Try]:
        header = f".version {NEWEST_VERSIONS[run.release]}\n.target sm_{run.gpu}\n.address_size 64\n"
        kernels = {index: inline.kernel(f"k{index}", body) for index, body in enumerate(bodies)}
        texts, ptxas = [header + kernel for kernel in kernels.values()], Ptxas(self.tools, run)
        refused = ptxas.of_kernels(header, kernels, checks_only=True)
        rest = {index: kernel for index, kernel in kernels.items() if index not in refused and WGMMA not in kernel}
        refused |= ptxas.of_kernels(header, rest, checks_only=False)
        for index, ours in enumerate(of_ptxgen(self.ptxgen, run, texts)):
            # A neighbour's fault can spill over, so a kernel on which the two differ is assembled alone.
            theirs = refused.get(index) if (index in refused) == (ours is not None) else ptxas.of_module(texts[index])
            yield Try(run, inline.statement(bodies[index]), texts[index], ours, theirs)


def compile_kernels(nvrtc: Nvrtc, source: Path, flags: list[str]) -> str:
    return nvrtc.compile(source.name, source.read_text(), flags)


def compilations() -> Iterator[tuple[Path, str, list[str]]]:
    """A source names its GPUs, and any option that it needs, in comments."""
    for source in sorted(Path(__file__).with_name("kernels").glob("*.cu")):
        stated = {
            key: words.split() for key, words in re.findall(r"^// (gpus|needs): (.*)", source.read_text(), re.MULTILINE)
        }
        gpus = stated["gpus"]
        for turn in range(max(len(gpus), len(OPTIONS))):
            flags = [*stated.get("needs", []), *OPTIONS[turn % len(OPTIONS)]]
            yield source, gpus[-1 - turn % len(gpus)], list(dict.fromkeys(flags))


def report(subject: str, tries: Iterator[Try], keep: Path | None) -> bool:
    """Prints each disagreement and a summary, and says whether the validator has passed."""
    total = refused = false_rejects = false_accepts = 0
    for each in tries:
        total, refused = total + 1, refused + (each.theirs is not None)
        if (each.ours is None) == (each.theirs is None):
            continue
        false_rejects += each.theirs is None
        false_accepts += each.ours is None
        kind = "false accept" if each.ours is None else "false reject"
        print(f"{kind}, {each.run.release} sm_{each.run.gpu}: {each.ours or each.theirs} <- {each.name}", flush=True)
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            name = f"{each.run.release}-{hashlib.sha256(each.text.encode()).hexdigest()[:12]}.ptx"
            (keep / name).write_text(each.text)
    counts = f"{false_rejects} false rejects, {false_accepts} false accepts"
    print(f"{subject}: {total} tries, of which ptxas refuses {refused}: {counts}", flush=True)
    return total > 0 and false_rejects == 0 and false_accepts <= total * (1 - LEAST_AGREEMENT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ptxgen", type=Path, required=True)
    parser.add_argument("--tools", type=Path, required=True, help="the folder of the installed wheels")
    parser.add_argument("--only", choices=["nvrtc", "inline"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth input")
    parser.add_argument("--jobs", type=int, default=2, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to write the PTX on which the two differ")
    given = parser.parse_args()
    if not given.ptxgen.is_file():
        parser.error(f"{given.ptxgen} is missing; build it, or name another with PTXGEN")
    with ThreadPoolExecutor(given.jobs) as pool:
        bench = Bench(given.ptxgen.resolve(), given.tools.resolve(), given.every, pool)
        parts = {"nvrtc": bench.compiled, "inline": bench.inlined}
        passed = [report(name, part(), given.keep) for name, part in parts.items() if given.only in (None, name)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
