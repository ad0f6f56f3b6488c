"""The list of kernel variants is complete, and compiling them is shared out and announced."""

import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import histree
from histree import ops
from histree_kernels import notice
from histree_kernels.cpu.grow.topology import measure_depths
from histree_kernels.cpu.jit.kernels import UNITS, Unit
from histree_kernels.cpu.jit.mode import IS_TUNED
from histree_kernels.cpu.variants import all_variants
from histree_kernels.criteria import CRITERIA, GINI, Criterion, Statistics, criterion_named
from tree_hashes import make_rows, models


def test_every_kernel_and_subroutine_is_listed():
    assert {variant.unit for variant in all_variants()} == set(UNITS.values())
    assert len({variant.name for variant in all_variants()}) == len(all_variants())


def test_no_fit_needs_a_variant_that_is_not_listed():
    """The fixture `only_listed_variants` asks the same of all other tests."""
    X, targets, weights = make_rows(1500, has_text=True)
    for name, parameters, target in models():
        model = getattr(histree, name)(max_depth=3, device="cpu", **parameters)
        model.fit(X, targets[target], weights).predict(X)
    for criterion in "gini", "entropy", "squared_error", "sd":
        ops.score_features(X, targets["5"], criterion)
    used = {unit.name_of(criterion) for unit in UNITS.values() for criterion in unit.loaded}
    assert {"find_by_sorting.agreement", "search_categories.standard_deviation"} <= used
    assert used <= {variant.name for variant in all_variants()}


def test_weights_types_layouts_and_classes_add_no_variant(monkeypatch):
    X = np.random.default_rng(0).integers(0, 99, (20_000, 4))
    histree.DecisionTreeClassifier(n_jobs=2).fit(X / 2, X[:, 0] % 2).predict(X)
    monkeypatch.setattr(Unit, "load", lambda unit, criterion: pytest.fail(unit.name_of(criterion)))
    frozen = X.astype(np.float32)
    frozen.flags.writeable = False
    for rows in X, frozen, X.astype(np.uint8, "F"), X[:, ::-1], pd.DataFrame(X), X[:50]:
        labels = X[: len(rows), 0] % 7
        for weights in None, labels + 1, 1 / (labels + 1):
            histree.DecisionTreeClassifier(n_jobs=2).fit(rows, labels, weights).predict(rows)


@pytest.mark.parametrize(
    "parents",
    [np.zeros(2, np.int32), np.zeros(4, np.int64)[::2], np.zeros((2, 1), np.int64), [-1, 0]],
    ids=["type", "layout", "axes", "list"],
)
def test_a_kernel_refuses_what_it_would_misread(parents):
    with pytest.raises(TypeError, match="measure_depths do not have its types"):
        measure_depths(parents, np.empty(2, np.int64))


def test_an_unknown_criterion_is_an_error_everywhere(device, place):
    X, y = place(np.arange(8.0)[:, None]), np.arange(8) % 2
    with pytest.raises(ValueError, match="no criterion 'twoing'"):
        criterion_named("twoing")
    for call in (
        lambda: histree.DecisionTreeClassifier(criterion="twoing").fit(X, y),
        lambda: histree.RandomForestRegressor(criterion="gini").fit(X, y),
        lambda: ops.best_split(X, y, "twoing"),
        lambda: ops.score_features(X, y, "twoing"),
        lambda: ops.score_histograms(np.zeros((256, 2)), "twoing"),
    ):
        with pytest.raises(ValueError, match="is not supported; choose from"):
            call()


def test_a_criterion_without_its_files_grows_no_tree(device, monkeypatch):
    row = Criterion("twoing", Statistics.CLASS_WEIGHTS, ("twoing",), GINI.impurity_of_shares)
    monkeypatch.setitem(histree.parameters.CLASS_CRITERIA, "twoing", row)
    monkeypatch.setattr("histree_kernels.criteria.CRITERIA", (*CRITERIA, row))
    for unit in UNITS.values():  # so that what is compiled here is forgotten
        monkeypatch.setattr(unit, "loaded", dict(unit.loaded))
    model = histree.DecisionTreeClassifier(criterion="twoing", device=device, n_jobs=1)
    with pytest.raises(Exception, match=r"criteria.twoing"):
        model.fit([[0], [1]], [0, 1])


# Only the small kernels that number nodes are listed, so that this is quick.
SHORT_LIST = """
import runpy, sys
from histree_kernels.cpu import precompile, variants
short = [v for v in variants.all_variants() if v.unit.function.__module__.endswith("topology")][:5]
variants.all_variants = lambda: short
def n_missing():
    return sum(v.needs_compiling() for v in short)
"""


def run_with_nothing_compiled(code, folder):
    # Options that are part of the key keep any bundle out of use.
    variables = {"NUMBA_CACHE_DIR": str(folder), "NUMBA_OPT": "1", notice.QUIET_VARIABLE: "0"}
    variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, "-c", SHORT_LIST + code]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=True
    )


@pytest.mark.slow
@pytest.mark.skipif(not IS_TUNED, reason="plain Numba cannot tell what it has compiled")
class TestProcesses:
    def test_the_command_compiles_the_list_in_other_processes(self, tmp_path):
        code = """
print(n_missing())
sys.argv[1:] = ["--jobs", "2"]
runpy.run_module("histree.compile", run_name="__main__")
print(n_missing(), any(v.unit.loaded for v in short))
"""
        done = run_with_nothing_compiled(code, tmp_path)
        assert done.stdout.splitlines() == ["5", "All 5 kernels are compiled.", "0 False"]
        assert "5/5" in done.stderr

    @pytest.mark.parametrize("python", ["sys.executable", "'/absent/python'", "'/bin/false'"])
    def test_a_fit_gets_its_kernels_whatever_becomes_of_its_helpers(self, python, tmp_path):
        code = f"""
sys.executable = {python}
precompile.compile_for_fit(short, 2)
for variant in short:
    variant.unit.load(None)
print(n_missing())
"""
        assert run_with_nothing_compiled(code, tmp_path).stdout == "0\n"


class TestNotice:
    @pytest.fixture(autouse=True)
    def _fresh(self, monkeypatch):
        monkeypatch.delenv(notice.QUIET_VARIABLE)
        monkeypatch.setattr(notice._Pause, "ended", -np.inf)
        monkeypatch.setattr(notice, "_SAME_PAUSE", 3600)

    @staticmethod
    def compile_until_any_timer_ends():
        with notice.compiling("CPU"):
            for thread in threading.enumerate():
                if isinstance(thread, threading.Timer):
                    thread.join()

    def test_a_long_pause_gets_one_line(self, monkeypatch, capsys):
        monkeypatch.setattr(notice, "_PATIENCE", 0)
        for _ in range(3):
            self.compile_until_any_timer_ends()
        (line,) = capsys.readouterr().err.splitlines()
        assert "python -m histree.compile" in line
        assert "HISTREE_QUIET=1" in line

    def test_a_short_one_gets_none(self, monkeypatch, capsys):
        monkeypatch.setattr(notice, "_PATIENCE", 3600)
        with notice.compiling("CPU"):
            pass
        assert capsys.readouterr().err == ""

    def test_it_can_be_turned_off(self, monkeypatch, capsys):
        monkeypatch.setattr(notice, "_PATIENCE", 0)
        monkeypatch.setenv(notice.QUIET_VARIABLE, "1")
        self.compile_until_any_timer_ends()
        assert capsys.readouterr().err == ""
