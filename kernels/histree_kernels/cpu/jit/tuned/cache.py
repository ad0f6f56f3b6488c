"""Keep compiled kernels on disk, a file for each variant. No fault in these files is an error.

They are sought first in the cache, which has those that this machine compiled, and then in the
folder BUNDLE, which a release wheel fills for a few generic processors.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from histree_kernels.cpu.jit.bundle import BUNDLE, FOLDER_VARIABLE, suitable_processors
from histree_kernels.cpu.jit.code import Code
from histree_kernels.cpu.jit.mode import SOURCE_DIGEST
from histree_kernels.cpu.jit.tuned.linking import slot_of

_in_use: list[Any] = []


def install(name: str, compiled: Any, needs: tuple[str, ...]) -> Code:
    """Make a CompileResult callable, from Python and through its slot."""
    _in_use.append(compiled)  # it holds the code and its constants
    slot_of(name).value = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return Code(compiled.entry_point, needs)


def _folder_name(triple: str, processor: str, features: str) -> str:
    """Name all that machine code depends on."""
    versions = numba.__version__, llvmlite.__version__, sys.implementation.cache_tag
    options = int(numba.config.OPT), numba.config.BOUNDSCHECK, getattr(sys, "abiflags", "")
    facts = repr((SOURCE_DIGEST, versions, options, triple, features))
    return f"{processor}-{hashlib.sha256(facts.encode()).hexdigest()[:16]}"


@cache
def _target() -> tuple[str, str, str]:
    """Return the system, the processor and the features that Numba compiles for."""
    return cpu_target.target_context.codegen().magic_tuple()


@cache
def _own_folder() -> Path | None:
    """Return where to write, as Numba would choose it, or None if nowhere is writable."""
    if root := os.environ.get(FOLDER_VARIABLE):
        return Path(root) / _folder_name(*_target())
    try:
        return Path(FunctionCache(install).cache_path) / _folder_name(*_target())
    except RuntimeError:
        return None


@cache
def _folders() -> list[Path]:
    triple, _, features = _target()
    bundled = [BUNDLE / _folder_name(triple, name, "") for name in suitable_processors(features)]
    if FOLDER_VARIABLE in os.environ:
        bundled = []  # a bundle is being filled, so nothing may be taken from another
    return [folder for folder in (_own_folder(), *bundled) if folder is not None]


def is_writable() -> bool:
    """Tell whether what one process compiles reaches the others."""
    return _own_folder() is not None


def is_stored(name: str) -> bool:
    """Tell whether a variant has a file."""
    return any(os.path.exists(folder / name) for folder in _folders())


def load(name: str) -> Code | None:
    """Return a variant, or None if it has to be compiled."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            # Damaged machine code would crash the process.
            if stored[:4] == _checksum(folder, name, stored[4:]):
                return _rebuild(name, stored[4:])
    return None


@global_compiler_lock
def _rebuild(name: str, content: bytes) -> Code:
    # Numba's own cache would first import all that it can compile, which doubles the time to start.
    context = cpu_target.target_context
    rtsys.initialize(context)
    needs, parts = pickle.loads(content)
    for needed in needs:
        slot_of(needed)
    return install(name, CompileResult._rebuild(context, *parts), needs)


@global_compiler_lock
def save(name: str, compiled: Any, needs: tuple[str, ...]) -> None:
    """Store a variant, unless the disk is full or the folder has gone."""
    if (folder := _own_folder()) is None:
        return
    content = dumps((needs, compiled._reduce()))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            partial = Path(scratch) / name
            partial.write_bytes(_checksum(folder, name, content) + content)
            partial.replace(folder / name)  # so that no other process reads half of it


def _checksum(folder: Path, name: str, content: bytes) -> bytes:
    """The names count too, so that a file that was copied over another's is not run."""
    return zlib.crc32(content, zlib.crc32(f"{folder.name}/{name}".encode())).to_bytes(4)
