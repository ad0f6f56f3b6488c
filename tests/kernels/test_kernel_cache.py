"""Compiled kernels are kept, and are run only where they suit. A fault in the files costs time."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import histree_kernels
from histree_kernels.cpu.jit import bundle
from histree_kernels.cpu.jit.mode import IS_TUNED, is_tested

# Runs two small kernels, checks their results, and prints how many Numba had to compile.
SCRIPT = """
import numba.core.event, numpy as np
from histree_kernels.cpu.grow.topology import cap_by_ancestors, measure_depths
with numba.core.event.install_recorder("numba:compile") as recorder:
    parents, depths, values = np.array([-1, 0, 1]), np.empty(3, np.int64), np.array([2.0, 1, 3])
    measure_depths(parents, depths)
    cap_by_ancestors(parents, values)
assert (depths.tolist(), values.tolist()) == ([0, 1, 2], [2, 1, 1])
functions = {event.data["dispatcher"].py_func for _, event in recorder.buffer}
print(sum(function.__module__.endswith("topology") for function in functions))
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
# Permissions do not bind root, so the refusal is made where Numba tests a folder.
READ_ONLY = """
import tempfile
def refuse(*args, **kwargs):
    raise PermissionError
tempfile.TemporaryFile = refuse
"""
PLAIN = {"HISTREE_PLAIN_NUMBA": "1"}
pytestmark = pytest.mark.slow
tuned_only = pytest.mark.skipif(not IS_TUNED, reason="plain Numba keeps a cache of its own")
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")


class Installation:
    """A copy of the kernels, with no bundle and an empty cache."""

    def __init__(self, root):
        self.root, self.cache = root, root / "cache"
        self.package = root / "histree_kernels"
        self.bundle = self.package / "cpu" / "jit" / bundle.BUNDLE.name
        ignored = shutil.ignore_patterns("__pycache__", bundle.BUNDLE.name)
        shutil.copytree(Path(histree_kernels.__file__).parent, self.package, ignore=ignored)

    def n_compiled(self, before="", **variables):
        own = {"NUMBA_CACHE_DIR": str(self.cache), "PYTHONPATH": str(self.root)}
        command = [sys.executable, "-B", "-c", before + SCRIPT]
        return int(subprocess.check_output(command, env=os.environ | own | variables))

    def cached_files(self):
        return sorted(path for path in self.cache.rglob("*") if path.is_file())


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def with_a_hole(content):
    start = content.index(b"\x7fELF") + 64  # in the machine code, which still unpickles
    return content[:start] + bytes(200) + content[start + 200 :]


@tuned_only
def test_damaged_files_are_replaced(installed):
    assert installed.n_compiled() == 2
    for damages in (with_a_hole, lambda content: content[:500]), [lambda content: b""] * 2:
        for path, damage in zip(installed.cached_files(), damages, strict=True):
            path.write_bytes(damage(path.read_bytes()))
        assert installed.n_compiled() == 2
    assert installed.n_compiled() == 0


@tuned_only
def test_another_kernels_code_is_not_run(installed):
    installed.n_compiled()
    shutil.copy(*installed.cached_files())
    assert installed.n_compiled() == 1


@pytest.mark.parametrize("variables", [{}, PLAIN], ids=["default", "plain"])
@pytest.mark.parametrize("fault", [FULL_DISK, READ_ONLY], ids=["full", "read-only"])
def test_a_cache_that_cannot_be_written(installed, fault, variables):
    assert installed.n_compiled(fault, **variables) == 2
    assert installed.n_compiled(**variables) == 2


@pytest.mark.parametrize("variables", [{}, PLAIN], ids=["default", "plain"])
def test_an_edit_to_any_other_file_makes_the_cache_stale(installed, variables):
    assert [installed.n_compiled(**variables), installed.n_compiled(**variables)] == [2, 0]
    with (installed.package / "cpu" / "bits.py").open("a") as file:
        file.write("# edited\n")
    assert installed.n_compiled(**variables) == 2


@tuned_only
@x86_only
def test_a_bundle_is_run_only_where_it_suits(installed):
    features = ",".join(f"+{name}" for name in sorted(bundle.PROCESSORS["x86-64-v3"]))
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor is too old for any bundle")
    assert installed.n_compiled(**bundle.environment_for("x86-64-v3", installed.bundle)) == 2
    assert installed.n_compiled() == 0
    assert installed.n_compiled(NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES=features) == 0
    assert installed.cached_files() == []

    older = features.replace("+avx2", "-avx2")
    assert installed.n_compiled(NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES=older) == 2
    assert installed.n_compiled("import llvmlite, numba; llvmlite.__version__ += '.1'") == 2


@x86_only
def test_the_fastest_suitable_processor_comes_first():
    every = [f"+{name}" for name in bundle.PROCESSORS["x86-64-v4"]]
    assert bundle.suitable_processors(",".join(every)) == ["x86-64-v4", "x86-64-v3"]
    for lacking in bundle.PROCESSORS["x86-64-v4"]:
        features = ",".join(f"-{lacking}" if name[1:] == lacking else name for name in every)
        expected = ["x86-64-v3"] if lacking.startswith("avx512") else []
        assert bundle.suitable_processors(features) == expected


def test_an_untested_numba_is_kept_from_its_internals(installed):
    assert is_tested("0.61.2")
    assert not any(map(is_tested, ["0.99.0", "1.61.0", "0.61.0rc1", "0.61.0.dev0+g12ab"]))
    newer = """
import numba, sys
numba.__version__ = "0.99.0"
sys.modules["histree_kernels.cpu.jit.tuned"] = None  # so that importing it fails
"""
    assert [installed.n_compiled(newer), installed.n_compiled(newer)] == [2, 0]
