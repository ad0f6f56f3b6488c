"""Read the signatures of the kernels from their sources, since CuPy checks no argument."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from histree_kernels.cuda.records import SEGMENT, SUMMARY
from histree_kernels.records import (
    CANDIDATE,
    CATEGORY_BRANCH,
    CATEGORY_JOB,
    COLUMN,
    COUNT_JOB,
    GROWN,
    NODE,
    ROUTE,
    SPLIT,
    STEP,
    TEST,
    TILE,
)

FOLDER = Path(__file__).parent

_NUMBER_TYPES = {"bool": "?", "double": "f8", "i32": "i4", "i64": "i8"}
_NUMBER_TYPES |= {"u8": "u1", "u16": "u2", "u32": "u4", "u64": "u8"}
RECORD_TYPES = {
    "Candidate": CANDIDATE,
    "CategoryBranch": CATEGORY_BRANCH,
    "Route": ROUTE,
    "CategoryJob": CATEGORY_JOB,
    "Test": TEST,
    "Column": COLUMN,
    "CountJob": COUNT_JOB,
    "Grown": GROWN,
    "Node": NODE,
    "Segment": SEGMENT,
    "Split": SPLIT,
    "Step": STEP,
    "Summary": SUMMARY,
    "Tile": TILE,
}
DTYPES = {name: np.dtype(code) for name, code in _NUMBER_TYPES.items()} | RECORD_TYPES

_KERNEL = re.compile(r'extern "C" __global__ void __launch_bounds__\(.*?\)\s+(\w+)\((.*?)\)', re.S)


class Parameter(NamedTuple):
    """A parameter of a kernel, or a field of a struct."""

    name: str
    type: str
    is_pointer: bool
    is_const: bool


class Signature(NamedTuple):
    """A kernel's file and parameters."""

    path: Path
    parameters: list[Parameter]


def _declared(declaration: str) -> list[Parameter]:
    words = declaration.replace(",", " ").split()
    is_const = words[0] == "const"
    kind, *names = words[is_const:]
    return [Parameter(name, kind.rstrip("*"), kind.endswith("*"), is_const) for name in names]


@cache
def signatures() -> dict[str, Signature]:
    """Return every kernel's signature, by name."""
    return {
        name: Signature(path, [_declared(parameter)[0] for parameter in parameters.split(",")])
        for path in sorted(FOLDER.rglob("*.cu"))
        for name, parameters in _KERNEL.findall(path.read_text("utf-8"))
    }


@cache
def fields_of(struct: str) -> list[Parameter]:
    """Return the fields of a struct in records.cuh."""
    source = re.sub(r"//.*", "", (FOLDER / "records.cuh").read_text("utf-8"))
    (body,) = re.findall(rf"struct {struct} {{(.*?);\s*}};", source, re.S)
    return [field for declaration in body.split(";") for field in _declared(declaration)]


@cache
def source_digest() -> str:
    """Return a short hash of all CUDA sources."""
    sources = "".join(path.read_text("utf-8") for path in sorted(FOLDER.rglob("*.cu*")))
    return hashlib.sha256(sources.encode()).hexdigest()[:12]
