"""Read the signatures of the kernels from their sources, since CuPy checks no argument."""

import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from histree_kernels.criteria import Criterion
from histree_kernels.cuda.declarations import PARAMS_FIELDS, declarations

FOLDER = Path(__file__).parent

_KERNEL = re.compile(r'extern "C" __global__ void __launch_bounds__\(.*?\)\s+(\w+)\((.*?)\)', re.S)


class Parameter(NamedTuple):
    """A parameter of a kernel, or a field of a struct."""

    name: str  # as the source has it
    type: str  # in C++, without const or *
    is_pointer: bool  # to that type
    is_const: bool  # the kernel only reads it


class Signature(NamedTuple):
    """A kernel's file and parameters."""

    path: Path  # of its .cu file
    parameters: list[Parameter]  # in order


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
    """Return the fields of a struct that is passed by value."""
    if struct == "SplitParams":
        return [Parameter(name, kind, False, False) for name, kind in PARAMS_FIELDS.items()]
    source = re.sub(r"//.*", "", (FOLDER / "records.cuh").read_text("utf-8"))
    (body,) = re.findall(rf"struct {struct} {{(.*?);\s*}};", source, re.S)
    return [field for declaration in body.split(";") for field in _declared(declaration)]


@cache
def source_digest() -> str:
    """Return a short hash of all CUDA sources."""
    sources = "".join(path.read_text("utf-8") for path in sorted(FOLDER.rglob("*.cu*")))
    return hashlib.sha256((declarations(None) + sources).encode()).hexdigest()[:12]


def source_of(path: Path, criterion: Criterion | None) -> str:
    """Return all that the compiler is given for a .cu file."""
    # CuPy's disk cache looks at this text, but not at the files that it includes.
    include = f'#include "{path.relative_to(FOLDER).as_posix()}"'
    return f"// {source_digest()}\n{declarations(criterion)}{include}\n"
