"""A kernel cache that is damaged, or cannot be written, costs only time."""

import os
import subprocess
import sys

import pytest

# Compiles two variants of one small kernel, and prints its results and how many were compiled.
SCRIPT = """
import numpy as np
from histree_kernels.cpu.grow.topology import measure_depths
for kind in np.int32, np.int64:
    depths = np.empty(3, np.int64)
    measure_depths(np.array([-1, 0, 1], kind), depths)
    assert depths.tolist() == [0, 1, 2]
print(sum(measure_depths.stats.cache_misses.values()))
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


def n_compiled(folder, before=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-B", "-c", before + SCRIPT]
    return int(subprocess.check_output(command, env=environment))


def with_a_hole(content):
    start = content.index(b"\x7fELF") + 64  # in the machine code, which still unpickles
    return content[:start] + bytes(200) + content[start + 200 :]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.nbi", lambda content: content[: len(content) // 2]),
        ("*.nbc", lambda content: content[: len(content) // 2]),
        ("*.nb?", lambda content: b""),
        ("*.nbc", with_a_hole),
    ],
    ids=["index", "code", "empty", "hole"],
)
def test_damaged_files_are_replaced(pattern, damage, tmp_path):
    assert n_compiled(tmp_path) == 2
    for path in tmp_path.rglob(pattern):
        path.write_bytes(damage(path.read_bytes()))
    assert [n_compiled(tmp_path), n_compiled(tmp_path)] == [2, 0]


def test_another_variants_code_is_not_run(tmp_path):
    n_compiled(tmp_path)
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert n_compiled(tmp_path) == 1


@pytest.mark.parametrize("n_bytes", [0, 4000])  # room for nothing, or for the index alone
def test_a_full_disk(n_bytes, tmp_path):
    assert n_compiled(tmp_path, FULL_DISK.format(n_bytes)) == 2
    assert [n_compiled(tmp_path), n_compiled(tmp_path)] == [2, 0]
