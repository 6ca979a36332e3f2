"""Whether ptxgen and ptxas accept some PTX. Each gives the reason for its refusal, or `None`."""

import bisect
import itertools
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

Refusal = str | None
FAULT = re.compile(r"(?:line (\d+); )?(?:error|fatal) *: *(.*)")


@dataclass(frozen=True)
class Run:
    """What both programs are told."""

    release: str
    gpu: str
    relocatable: bool = False


def of_ptxgen(ptxgen: Path, run: Run, texts: list[str]) -> list[Refusal]:
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{index}.ptx" for index in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            Path(folder, name).write_text(text)
        flags = ["--no-config", "--ptxas=off", "--format=json", "-j1", f"--cuda={run.release}", f"--arch=sm_{run.gpu}"]
        command = [str(ptxgen), "check", *flags, *(["-c"] if run.relocatable else []), *names]
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if ended.returncode not in (0, 1):
        raise RuntimeError(f"ptxgen ended with {ended.returncode}:\n{ended.stderr}")
    findings = {file["path"]: file["findings"] for file in json.loads(ended.stdout)["files"]}
    return [next((each["message"] for each in findings[name] if each["severity"] == "error"), None) for name in names]


class Ptxas:
    def __init__(self, tools: Path, run: Run) -> None:
        self.program = next(tools.glob(f"cuda-{run.release}/nvidia/*/bin/ptxas"))
        self.run = run

    def faults(self, text: str, checks_only: bool) -> list[tuple[int | None, str]]:
        """Each with its line, if ptxas names one. There are none exactly if it accepts the text."""
        arch = f"-arch={'compute' if checks_only else 'sm'}_{self.run.gpu}"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "in.ptx").write_text(text)
            command = [str(self.program), arch, "-O0", *(["-c"] if self.run.relocatable else []), "in.ptx"]
            ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if ended.returncode == 0:
            return []
        named = [(int(line) if line else None, reason) for line, reason in FAULT.findall(ended.stderr)]
        return named or [(None, f"it ended with {ended.returncode}")]

    def of_module(self, text: str) -> Refusal:
        return next((reason for _, reason in self.faults(text, checks_only=False)), None)

    def of_kernels(self, header: str, kernels: dict[int, str], checks_only: bool) -> dict[int, str]:
        """Judges many kernels in few runs, and gives the reason for each that it refuses."""
        refused: dict[int, str] = {}
        pending = [list(kernels)] if kernels else []
        while pending:
            keys = pending.pop()
            pieces = [header, *(kernels[key] for key in keys)]
            faults = self.faults("".join(pieces), checks_only)
            last_lines = list(itertools.accumulate(piece.count("\n") for piece in pieces))
            for line, reason in faults:
                index = 0 if len(keys) == 1 else bisect.bisect_left(last_lines, line or 0) - 1
                if 0 <= index < len(keys):
                    refused.setdefault(keys[index], reason)
            # One fault can hide another, so the rest is tried again: in halves, if no kernel was blamed.
            rest = [key for key in keys if key not in refused]
            if faults and rest:
                pending += [rest] if len(rest) < len(keys) else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
        return refused
