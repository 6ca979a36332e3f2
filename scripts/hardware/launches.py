"""Repeats launches of `ptxgen run` on a GPU.

`pack` runs the launches of some sets with ptxgen, and keeps the PTX, the arguments and the results of each in a folder.
`replay` needs only that folder, NumPy and a GPU. A set is a Python file whose function `launches` gives objects with a
`file`, `flags`, `arguments`, `results`, a `tolerance` and a `fault`.
"""

import argparse
import ctypes
import json
import re
import runpy
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from record import FAILED, record

from driver import MAX_DYNAMIC_SHARED_SIZE_BYTES, Array, Driver

CLUSTER_DIMENSION = 4
COOPERATIVE = 2


def flag(flags: str, name: str) -> str | None:
    found = re.search(rf"--{name}[ =](\S+)", flags)
    return found[1] if found else None


def sizes(text: str | None) -> list[int]:
    return [*map(int, re.split(r", *", text or "1")), 1, 1][:3]


def pack_one(launch: Any, ptxgen: str, scratch: Path) -> dict[str, Any]:
    ptx = launch.file.read_text(errors="replace")
    if launch.file.suffix != ".ptx":
        options = re.sub(
            r"--(grid|block|shared|cluster|kernel|time-limit)[ =]\S+|--unchecked", "", launch.flags
        ).split()
        command = [ptxgen, str(launch.file), *options, "--ptxas=off", "-o", "-"]
        ptx = subprocess.run(command, cwd=launch.file.parent, capture_output=True, text=True, check=True).stdout
    subprocess.run(launch.command(ptxgen, scratch), cwd=launch.file.parent, capture_output=True, check=True)
    kernel = next(
        name for name in re.findall(r"\.entry\s+([\w$]+)", ptx) if (flag(launch.flags, "kernel") or "") in name
    )
    required = re.search(r"\.reqntid\s+([\d, ]+)", ptx[ptx.index(f" {kernel}") :].split("{")[0])
    arrays = {f"result{number}": np.load(scratch / f"out{number}.npy") for number in launch.results}
    for number, argument in enumerate(launch.arguments):
        kind = "buffer" if isinstance(argument, np.ndarray) else "value"
        arrays[f"{kind}{number}"] = np.frombuffer(
            bytes(8) if argument is None else np.asarray(argument).tobytes(), np.uint8
        )
    facts = {
        "name": str(launch),
        "ptx": ptx,
        "kernel": flag(launch.flags, "kernel") if f" {flag(launch.flags, 'kernel')}(" in ptx else kernel,
        "grid": sizes(flag(launch.flags, "grid")),
        "block": sizes(flag(launch.flags, "block") or (required[1] if required else None)),
        "cluster": sizes(flag(launch.flags, "cluster")),
        "shared": int(flag(launch.flags, "shared") or 0),
        "arguments": len(launch.arguments),
        "tolerance": launch.tolerance,
    }
    return arrays | {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)}


def pack(folder: Path, ptxgen: str, sets: list[Path]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    for path in sets:
        module = runpy.run_path(str(path.resolve()))
        for number, launch in enumerate(module["launches"]()):
            if launch.results and not launch.fault:
                with tempfile.TemporaryDirectory() as scratch:
                    np.savez_compressed(folder / f"{path.stem}-{number}", **pack_one(launch, ptxgen, Path(scratch)))
    return 0


def facts_of(packed: Any) -> Any:
    return json.loads(packed["facts"].tobytes())


def differences(packed: Any, driver: Driver) -> Array:
    """How many elements of the results differ in their bits, and how many of those by more than the tolerance."""
    facts = facts_of(packed)
    kernel = driver.kernel(facts["ptx"], facts["kernel"])
    arguments: list[Any] = [
        driver.upload(packed[f"buffer{number}"])
        if f"buffer{number}" in packed
        else ctypes.create_string_buffer(packed[f"value{number}"].tobytes())
        for number in range(facts["arguments"])
    ]
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    attribute = (
        [CLUSTER_DIMENSION, 0, *facts["cluster"]]
        if facts["cluster"] != [1] * 3
        else [COOPERATIVE, 0, "%envreg" in facts["ptx"]]
    )
    attributes = (ctypes.c_uint32 * 18)(*attribute)
    config = (ctypes.c_uint32 * 14)(*facts["grid"], *facts["block"], facts["shared"])
    (ctypes.c_uint64 * 7).from_buffer(config)[5:7] = [ctypes.addressof(attributes), 1]
    driver.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, facts["shared"])
    driver.call("cuLaunchKernelEx", config, kernel, pointers, None)
    driver.call("cuCtxSynchronize")
    counts = np.zeros(2, np.int64)
    for number in range(facts["arguments"]):
        if (ours := packed.get(f"result{number}")) is not None:
            theirs = driver.download(arguments[number], ours.nbytes).view(ours.dtype)
            differs = theirs.view(f"u{ours.itemsize}") != ours.ravel().view(f"u{ours.itemsize}")
            is_close = np.isclose(theirs, ours.ravel(), facts["tolerance"], facts["tolerance"]) & (
                facts["tolerance"] > 0
            )
            counts += [differs.sum(), (differs & ~is_close).sum()]
    return counts


def replay(folder: Path) -> int:
    """A launch whose results depend on the GPU differs, if it is for another one."""
    launches = {path.stem: dict(np.load(path)) for path in sorted(folder.glob("*.npz"))}
    results = record({name: partial(differences, packed) for name, packed in launches.items()})
    verdicts = []
    for name, counts in results.items():
        verdict = (
            "not run"
            if np.array_equal(counts, FAILED)
            else "different"
            if counts[1]
            else "close"
            if counts[0]
            else "identical"
        )
        verdicts.append(verdict)
        if verdict != "identical":
            print(
                f"{verdict}: {facts_of(launches[name])['name']}" + f" in {counts[0]} elements" * (verdict != "not run")
            )
    print(", ".join(f"{verdicts.count(each)} {each}" for each in ("identical", "close", "different", "not run")))
    return int("different" in verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["pack", "replay"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", type=Path, nargs="*")
    parser.add_argument("--ptxgen", default="ptxgen")
    args = parser.parse_args()
    return pack(args.folder, args.ptxgen, args.sets) if args.job == "pack" else replay(args.folder)


if __name__ == "__main__":
    sys.exit(main())
