"""Compares ptxgen's sums with the results that Khattak and Mikaitis recorded on GPUs, bit for bit.

The folder is `model_validation` of their repository, north-numerical-computing/MATLAB-tensor-core.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

Array = np.ndarray[Any, Any]

TARGETS = {"V100": 70, "A100": 80, "A2": 86, "Ada": 89, "L40S": 89, "H100": 90, "H200": 90, "B200": 100}
# Their name for a type, PTX's, and NumPy's.
TYPES: dict[str, tuple[str, Any]] = {
    "fp16": ("f16", np.float16),
    "bf16": ("bf16", ml_dtypes.bfloat16),
    "tf32": ("tf32", np.float32),
    "E4M3": ("e4m3", ml_dtypes.float8_e4m3fn),
    "E5M2": ("e5m2", ml_dtypes.float8_e5m2),
}
ROW_BYTES = 32

# A block takes one record: a row of A, a column of B, and C. All rows and all columns of its product are alike.
KERNEL = """.version 8.7
.target {target}
.address_size 64
.visible .entry sum(.param .u64 records, .param .u64 sums) {{
  .reg .b32 %thread, %index, %a<2>, %b<2>, %c, %d<8>;
  .reg .b64 %record, %own, %sum, %tile;
  .reg .pred %first;
  .shared .align 128 .b8 tile[256];
  ld.param.u64 %record, [records];
  ld.param.u64 %sum, [sums];
  mov.u32 %thread, %tid.x;
  mov.u32 %index, %ctaid.x;
  mad.wide.u32 %record, %index, 68, %record;
  mad.wide.u32 %sum, %index, 4, %sum;
  and.b32 %index, %thread, {last_lane};
  mad.wide.u32 %own, %index, 4, %record;
  ld.b32 %a0, [%own];
  ld.b32 %a1, [%own+{second}];
  ld.b32 %b0, [%own+32];
  ld.b32 %b1, [%own+32+{second}];
  ld.b32 %c, [%record+64];
  {product}
  setp.eq.u32 %first, %thread, 0;
  @%first st.b32 [%sum], %d0;
}}
"""


def registers(name: str, count: int) -> str:
    return "{" + ", ".join(name.format(index) for index in range(count)) + "}"


def kernel(gpu: int, kind: str, result: str, is_wgmma: bool) -> str:
    count = (8 if gpu == 70 else 4) // (2 if result == "f16" else 1)
    d, c = registers("%d{}", count), registers("%c", count)
    shape = f"n8k{ROW_BYTES * 8 // {'tf32': 32, 'f16': 16, 'bf16': 16}.get(kind, 8)}"
    types = f"{result}.{kind}.{kind}"
    if gpu == 70:
        product = f"mma.sync.aligned.m8n8k4.row.col.{types}.{result} {d}, {{%a0, %a1}}, {{%b0, %b1}}, {c};"
        return KERNEL.format(target="sm_70", last_lane=0, second=4, product=product)
    if not is_wgmma:
        product = (
            f"mma.sync.aligned.m16{shape}.row.col.{types}.{result} {d}, {{%a0, %a0, %a1, %a1}}, {{%b0, %b1}}, {c};"
        )
        return KERNEL.format(target=f"sm_{gpu}", last_lane=3, second=16, product=product)
    product = f"""mov.u64 %tile, tile;
  mad.wide.u32 %own, %thread, 4, %tile;
  setp.lt.u32 %first, %thread, 32;
  @%first st.shared.b32 [%own], %b0;
  @%first st.shared.b32 [%own+128], %b1;
  fence.proxy.async;
  bar.sync 0;
  shr.u64 %tile, %tile, 4;
  or.b64 %tile, %tile, 0x80000;
  wgmma.fence.sync.aligned;
  wgmma.mma_async.sync.aligned.m64{shape}.{types} {d}, {{%a0, %a0, %a1, %a1}}, %tile, 0, 1, 1;
  wgmma.commit_group.sync.aligned;
  wgmma.wait_group.sync.aligned 0;"""
    return KERNEL.format(target="sm_90a", last_lane=3, second=16, product=product)


def floats(file: Path, base: int) -> Array:
    return np.array(
        [[int(word, base) for word in line.split()] for line in file.read_text().splitlines()], np.uint32
    ).view(np.float32)


def rows_of(file: Path, dtype: Any) -> Array:
    """Filled up with zeros."""
    given = floats(file, 16).astype(dtype).view(np.uint8)
    return np.pad(given, ((0, 0), (0, ROW_BYTES - given.shape[1])))


def agreement(ptxgen: Path, results: Path) -> tuple[int, int]:
    """How many of the results in a file ptxgen gives, and how many there are."""
    folder = results.parent
    name = folder.parent.name
    kind, dtype = TYPES[folder.name]
    result, result_type = ("f16", np.float16) if results.stem.endswith("fp16") else ("f32", np.float32)
    # They ran `wgmma` with no addend for these.
    is_wgmma = TARGETS[name] == 90 and kind[0] == "e" and result == "f32"
    a, b = (rows_of(folder / f"{part}_{name}_{folder.name}.txt", dtype) for part in "ab")
    c = floats(folder / f"c_{name}_fp32.txt", 2).astype(result_type)
    records = np.hstack([a, b, np.tile(c, 4 // c.itemsize).view(np.uint8)])
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        (work / "sum.ptx").write_text(kernel(TARGETS[name], kind, result, is_wgmma))
        records.tofile(work / "records.bin")
        launch = [
            f"--grid={len(c)}",
            f"--block={128 if is_wgmma else 32}",
            "--arg=@records.bin",
            f"--arg=u32[{len(c)}]",
        ]
        subprocess.run(
            [ptxgen.resolve(), "run", "sum.ptx", "--ptxas=off", *launch, "--save=1=sums.bin"],
            cwd=work,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        sums = np.fromfile(work / "sums.bin", result_type).reshape(len(c), -1)[:, 0].astype(np.float32)
    return int(np.sum(sums.view(np.uint32) == floats(results, 2).view(np.uint32).ravel())), len(c)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ptxgen", type=Path, required=True)
    args = parser.parse_args()
    right = total = 0
    for results in sorted(args.folder.glob("*/*/d_*.txt")):
        same, count = agreement(args.ptxgen, results)
        print(f"{results.relative_to(args.folder)}: {same} of {count}", flush=True)
        right += same
        total += count
    print(f"{right} of {total} sums are the same")
    return int(right != total or total == 0)


if __name__ == "__main__":
    sys.exit(main())
