"""Runs kernels of NVIDIA's libraries with all checks, and fails on an error or a wrong result."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cub_cases
import cutlass_cases
import groups_cases
import last_block_cases
import libcudacxx_cases
from build import Builder, Failure, Unit
from runner import Case, Runner

LIBRARIES = {
    "cub": cub_cases.CASES,
    "cutlass": cutlass_cases.CASES,
    "groups": groups_cases.CASES,
    "libcu++": libcudacxx_cases.CASES,
    "last-block": last_block_cases.CASES,
}


def all_cases() -> Iterator[tuple[str, Case, Unit]]:
    for library, cases in LIBRARIES.items():
        for name, case in cases.items():
            for unit in case.units:
                yield f"{library}/{name}/{unit.arch}-{unit.level}", case, unit


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/prove-libraries", description=__doc__)
    parser.add_argument("--ptxgen", metavar="PATH", required=True, help="the program to judge")
    parser.add_argument("--only", metavar="NAME", default="", help="only the cases with this in their names")
    parser.add_argument(
        "--keep", metavar="FOLDER", type=Path, help="keep the buffers, so that a launch can be repeated"
    )
    parser.add_argument("--warnings", action="store_true", help="show warnings in full, as errors are")
    parser.add_argument("flags", nargs="*", help="after `--`, further flags of `ptxgen run`")
    for folder in ["--llvm", "--cuda", "--cutlass", "--cache"]:
        parser.add_argument(folder, type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def prove(arguments: argparse.Namespace, buffers: Path) -> bool:
    builder = Builder(arguments.llvm, arguments.cuda, arguments.cutlass, arguments.cache)
    # clang marks `atomicAdd` as `seq_cst`. The fences for that would order what nvcc's code leaves unordered.
    command = [arguments.ptxgen, "run", "--relaxed-atomics", *arguments.flags]
    runners = []
    for name, case, unit in all_cases():
        if arguments.only not in name:
            continue
        folder = buffers / name
        folder.mkdir(parents=True, exist_ok=True)
        runner = Runner(name, unit, builder, command, folder, arguments.warnings)
        runners.append(runner)
        try:
            case.run(runner)
        except Failure as failure:
            runner.has_failed = True
            print(f"FAIL {name}: {failure}", flush=True)
    passed = sum(not runner.has_failed for runner in runners)
    launches = sum(runner.launches for runner in runners)
    print(f"{passed} of {len(runners)} cases pass, in {launches} launches")
    return 0 < passed == len(runners)


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        passed = prove(arguments, arguments.keep or Path(scratch))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
