"""usage: compare.py PTXAS THEIRS.ptx OURS.ptx. Prints what the machine code of each kernel takes."""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Figures = tuple[int, int, int]


def figures(path: str) -> dict[str, Figures]:
    """The registers, bytes of spill stores and bytes of code of each kernel."""
    gpu = re.findall(r"^\.target (\w+)", Path(path).read_text(), re.MULTILINE)[0]
    with tempfile.NamedTemporaryFile() as cubin:
        command = [sys.argv[1], "-v", f"-arch={gpu}", path, "-o", cubin.name]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        sizes = subprocess.run(["size", "-A", cubin.name], capture_output=True, text=True, check=True).stdout
    code = dict(re.findall(r"^\.text\.(\S+) +(\d+)", sizes, re.MULTILINE))
    kernels = re.findall(r"entry function '(.+?)'.*?(\d+) bytes spill stores.*?Used (\d+) reg", said, re.DOTALL)
    return {name: (int(registers), int(spills), int(code[name])) for name, spills, registers in kernels}


def main() -> None:
    with ThreadPoolExecutor() as pool:
        theirs, ours = pool.map(figures, sys.argv[2:4])
    worse = [name for name in theirs if any(a > b for a, b in zip(ours[name], theirs[name], strict=True))]
    totals = [[sum(column) for column in zip(*side.values(), strict=True)] for side in (theirs, ours)]
    print(f"{Path(sys.argv[2]).stem}: theirs {totals[0]}, ours {totals[1]}; {len(worse)} of {len(theirs)} worse")
    for name in worse if len(theirs) > 1 else []:
        print(f"  {name[:100]}: theirs {theirs[name]}, ours {ours[name]}")


main()
