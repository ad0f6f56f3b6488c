"""Compiles the runtime and .cu files into shared objects, cached on disk by content."""

import fcntl
import functools
import hashlib
import os
import platform
import re
import subprocess
import tempfile
from pathlib import Path

from emulator.errors import EmulatorError
from emulator.shared_memory import lay_out_shared_memory

PACKAGE = Path(__file__).resolve().parent
NATIVE = PACKAGE / "native"
SOURCE_SUFFIXES = {".cu", ".cuh", ".h", ".hpp"}

COMMON_FLAGS = [
    *["-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-plt", "-fno-exceptions", "-fno-rtti"],
    "-fno-strict-aliasing",
    # Hardware shadow stacks would take a fiber switch for an attack.
    *(["-march=x86-64-v2", "-fcf-protection=none"] if platform.machine() == "x86_64" else []),
]
RUNTIME_FLAGS = [*COMMON_FLAGS, "-O2", "-flto", "-flto-partition=none", "-Wall"]
# Like NVRTC, which has no standard headers.
PREPROCESSOR_FLAGS = ["-nostdinc", "-D__CUDACC__", "-D__CUDACC_RTC__", "-D__CUDA_ARCH__=750"]
KERNEL_FLAGS = [
    *COMMON_FLAGS,
    *PREPROCESSOR_FLAGS,
    *["-ffp-contract=off", "-fno-math-errno", "-Werror=return-type"],
    # Faults must happen, and be traced to their lines.
    *["-g1", "-fno-optimize-sibling-calls", "-fno-finite-loops", "-fstack-clash-protection"],
    # Shared variables, and nothing else, each get a .bss section.
    *["-fdata-sections", "-fno-zero-initialized-in-bss", "-fno-gnu-unique"],
    "-fno-reorder-blocks-and-partition",
]
UNCHECKED_FLAGS = [*KERNEL_FLAGS, "-O2"]
CHECKED_FLAGS = [
    *KERNEL_FLAGS,
    *["-fsanitize=thread,bounds-strict,shift-exponent", "-fno-sanitize-recover=all"],
    "--param=tsan-instrument-func-entry-exit=0",
    # A load hoisted out of its condition would be reported, though the source never makes it.
    *["-O1", "-fno-tree-loop-im"],
]

KERNEL_DECLARATION = re.compile(
    r"""extern\s+"C"\s+__global__\s+void\s+
    (?:__launch_bounds__\s*\((?P<bounds>[^;{]*?)\)\s*)?
    (?P<name>(?!__launch_bounds__)[A-Za-z_]\w*)\s*\(""",
    re.VERBOSE,
)
# What the prelude makes of `extern __shared__ T name[];`, which no macro can turn into C++.
DYNAMIC_SHARED = re.compile(r"extern static __attribute__\(\(used\)\) (\w+) (\w+)\[\];")


@functools.cache
def build_runtime():
    """Return the path of the runtime's shared object."""

    def build(output):
        _gxx(*RUNTIME_FLAGS, "-shared", *sorted(NATIVE.glob("*.cpp")), "-o", output)

    return _cached(f"runtime-{_emulator_digest()}", build)


def build_module(text, root, checks):
    """Return the path of the shared object for a text that includes files from under `root`."""
    flags = CHECKED_FLAGS if checks else UNCHECKED_FLAGS

    def build(output):
        kernels = _find_kernels(text, root)
        unit = [f'#include "{NATIVE / name}"' for name in ("prelude.h", "export.h")]
        unit.append(text)
        unit += [f"EMULATOR_EXPORT({name}, {bounds})" for name, bounds in kernels.items()]
        expanded = _gxx(*flags, "-I", root, "-E", "-xc++", "-", lines=unit)
        expanded = DYNAMIC_SHARED.sub(r"\1* const \2 = (\1*)emulator_dynamic_shared;", expanded)
        assembly = _gxx(*flags, "-S", "-xc++-cpp-output", "-", "-o-", lines=[expanded])
        # No sanitizer flag here: the runtime stands in for the sanitizers' libraries.
        link = ["-shared", "-Wl,-z,defs", "-xassembler", "-", "-xnone", build_runtime()]
        _gxx(*link, "-o", output, lines=lay_out_shared_memory(assembly, kernels))

    sources = [path for path in root.rglob("*") if path.suffix in SOURCE_SUFFIXES]
    digest = _digest(sorted(sources), _emulator_digest(), text, *flags)
    return _cached(f"module-{digest}", build)


def _find_kernels(text, root):
    """Map each kernel to its launch bounds, after preprocessing: a macro may declare kernels."""
    expanded = _gxx(
        *PREPROCESSOR_FLAGS, "-std=c++17", "-I", root, "-E", "-P", "-xc++", "-", lines=[text]
    )
    return {found["name"]: found["bounds"] or "" for found in KERNEL_DECLARATION.finditer(expanded)}


@functools.cache
def _emulator_digest():
    sources = [*sorted(NATIVE.iterdir()), PACKAGE / "build.py", PACKAGE / "shared_memory.py"]
    return _digest(sources, _gxx("--version"), *RUNTIME_FLAGS)


def _digest(paths, *settings):
    digest = hashlib.sha256(repr(settings).encode())
    for path in paths:
        content = path.read_bytes()
        digest.update(f"{path.name}:{len(content)}:".encode() + content)
    return digest.hexdigest()[:20]


def _cached(name, build):
    """Build once, however many processes ask at the same time."""
    target = _cache_folder() / f"{name}.so"
    if not target.exists():
        with target.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                partial = target.with_suffix(".partial")
                build(partial)
                partial.replace(target)
    return target


@functools.cache
def _cache_folder():
    folder = Path(tempfile.gettempdir()) / f"histree-emulator-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise EmulatorError("build failed", f"{folder} belongs to another user")
    return folder


def _gxx(*arguments, lines=()):
    command = ["g++", *map(str, arguments)]
    done = subprocess.run(command, input="\n".join([*lines, ""]), capture_output=True, text=True)
    if done.returncode != 0:
        raise EmulatorError("build failed", done.stderr)
    return done.stdout
