"""Choose between the two ways of compiling, and name the sources that they compile."""

import hashlib
import os
from pathlib import Path

import numba

# docs/internals/compiling.md says how to test another one.
TESTED_NUMBA = ("0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67", "0.68")


def is_tested(version: str) -> bool:
    """Tell whether a version of Numba is a final release of a tested series."""
    series, _, patch = version.rpartition(".")
    return series in TESTED_NUMBA and patch.isdecimal()


IS_TUNED = is_tested(numba.__version__) and os.environ.get("HISTREE_PLAIN_NUMBA") != "1"

# Compiled code is stored under this hash. Numba's own check misses an edit to a helper's file.
_SOURCES = sorted(Path(__file__).parents[2].rglob("*.py"))
SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:16]
