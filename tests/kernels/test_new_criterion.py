"""The steps of docs/internals/extending.md add a criterion: one row, one module and one header."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "tests" / "support" / "new_criterion"
ROW = """
    Criterion(
        "misclassification",
        Statistics.CLASS_WEIGHTS,
        options=("misclassification",),
        impurity_of_shares=lambda shares: 1 - shares.max(axis=1),
    ),"""


@pytest.mark.slow
def test_three_files_give_the_naive_twins_trees(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "precompiled")
    for folder in "src", "kernels", "tests":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignored)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)

    kernels = tmp_path / "kernels" / "histree_kernels"
    registry = kernels / "criteria.py"
    registry.write_text(registry.read_text().replace("\nCRITERIA = (", f"\nCRITERIA = ({ROW}"))
    shutil.copy(EXAMPLE / "misclassification.py", kernels / "cpu" / "criteria")
    shutil.copy(EXAMPLE / "misclassification.cuh", kernels / "cuda" / "criteria")

    variables = {"PYTHONPATH": f"{tmp_path / 'src'}{os.pathsep}{tmp_path / 'kernels'}"}
    variables["NUMBA_OPT"] = "0"  # the edit makes every kernel compile again
    command = [sys.executable, "-m", "pytest", "--slow", "tests/support/new_criterion/checks.py"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "52 passed" in done.stdout
