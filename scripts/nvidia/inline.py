"""Finds the `asm` statements of C++ headers, and makes a kernel of each."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HEADERS = {".h", ".hpp", ".cuh", ".inl", ".cu", ""}
STRING = r'"(?:[^"\\\n]|\\.)*"'
COMMENT = re.compile(rf"({STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
RAW_STRING = re.compile(r'\bR"(\w*)\((.*?)\)\1"', re.DOTALL)
START = re.compile(r"\b(?:asm|__asm__|__asm)\s*(?:volatile|__volatile__)?\s*\(")
TOKEN = re.compile(rf"{STRING}|\w+|\S")
ESCAPES = {"n": "\n", "t": "\t"}
# The register that NVIDIA's compiler gives each constraint.
REGISTERS = {"c": "b8", "h": "b16", "r": "b32", "l": "b64", "q": "b128", "f": "f32", "d": "f64"}
# A constant that a template supplies is tried with each of these.
CONSTANTS = ("0", "1", "16", "128")


@dataclass(frozen=True)
class Operand:
    constraint: str
    expression: str


def arguments(text: str, start: int) -> list[list[str]]:
    """The tokens up to the closing parenthesis, split at each outer colon."""
    sections: list[list[str]] = [[]]
    depth = 0
    for match in TOKEN.finditer(text, start):
        token = match.group()
        depth += (token == "(") - (token == ")")
        if depth < 0:
            break
        if token == ":" and depth == 0:
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def operands(tokens: list[str]) -> list[Operand]:
    found: list[Operand] = []
    depth = 0
    for token in tokens:
        if depth == 0 and token.startswith('"'):
            found.append(Operand(token.strip('"'), ""))
        elif found and (depth > 0 or token == "("):
            found[-1] = Operand(found[-1].constraint, found[-1].expression + token)
        depth += (token == "(") - (token == ")")
    return found


def body(template: str, given: list[Operand], constant: str) -> str | None:
    """Loads the inputs, runs the statement and stores the outputs, so that ptxas can drop none of it."""
    names, before, after = [], [], []
    for index, operand in enumerate(given):
        letter = operand.constraint.lstrip("=+&")
        if letter == "n":
            literal = operand.expression.strip("()")
            names.append(literal if literal.isdigit() else constant)
            continue
        if letter not in REGISTERS:
            return None
        kind, name, place = REGISTERS[letter], f"%v{index}", f"[%base+{16 * index}]"
        names.append(name)
        before.append(f".reg .{kind} {name};")
        if "=" not in operand.constraint:
            before.append(f"ld.global.{kind} {name}, {place};")
        if operand.constraint[0] in "=+":
            after.append(f"st.global.{kind} {place}, {name};")
    if any(int(number) >= len(names) for number in re.findall(r"(?<!%)%(\d+)", template)):
        return None

    def substitute(match: re.Match[str]) -> str:
        return {"%": "%", "=": "0"}.get(match[1]) or names[int(match[1])]

    statement = re.sub(r"%(%|=|\d+)", substitute, template)
    return f"{' '.join(before)}\n{statement.strip()}\n{' '.join(after)}"


def bodies_in(text: str) -> Iterator[str]:
    """Passes over a statement whose text comes from a macro."""
    text = RAW_STRING.sub(lambda match: json.dumps(match[2]), text)
    text = COMMENT.sub(lambda match: match[1] or " ", text.replace("\\\n", ""))
    for start in START.finditer(text):
        pieces, *rest = arguments(text, start.end())
        if not pieces or not all(piece.startswith('"') and len(piece) > 1 for piece in pieces):
            continue
        joined = "".join(piece[1:-1] for piece in pieces)
        template = re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), joined)
        given = [operand for section in rest[:2] for operand in operands(section)]
        if ";" in template:
            yield from filter(None, (body(template, given, constant) for constant in CONSTANTS))


def bodies(folders: list[Path]) -> list[str]:
    """The distinct bodies of kernels, in a fixed order."""
    paths = (path for folder in folders for path in folder.rglob("*") if path.suffix in HEADERS and path.is_file())
    texts = (path.read_text(errors="replace") for path in paths)
    return sorted({each for text in texts if "asm" in text for each in bodies_in(text)})


def kernel(name: str, inside: str) -> str:
    return (
        f".visible .entry {name}(.param .b64 data) {{ .reg .b64 %base; ld.param.b64 %base, [data]; {inside}\nret; }}\n"
    )


def statement(inside: str) -> str:
    """The part of a body that came from the header, on one short line."""
    return " ".join(" ".join(inside.split("\n")[1:-1]).split())[:300]
