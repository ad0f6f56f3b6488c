"""The generic processors that a release wheel carries compiled kernels for."""

import platform
from pathlib import Path

BUNDLE = Path(__file__).with_name("precompiled")
FOLDER_VARIABLE = "_HISTREE_BUNDLE"  # tells a process to compile into a bundle, not the cache

# LLVM's names for all that it may use on each level of the x86-64 ABI, above the first.
_V2 = {"crc32", "cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}

# The features that each processor's code needs, fastest first.
PROCESSORS: dict[str, set[str]] = {"generic": set()}
if platform.machine().lower() in ("x86_64", "amd64"):
    PROCESSORS = {"x86-64-v4": _V4, "x86-64-v3": _V3}


def suitable_processors(features: str) -> list[str]:
    """Return those whose code can run on a machine with LLVM's features "+avx,-sse4a,..."."""
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return [name for name, needed in PROCESSORS.items() if needed <= present]


def environment_for(processor: str, folder: Path) -> dict[str, str]:
    """Return the variables that make a process compile for a processor, into a bundle."""
    return {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": "", FOLDER_VARIABLE: str(folder)}
