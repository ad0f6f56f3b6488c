"""Gradient boosting and AdaBoost: time, memory and test loss, varying one axis at a time."""

import runpy
from pathlib import Path

import histree

from . import workloads
from .devices import on_device
from .memory import peak_bytes
from .models import BOOSTED_SHAPES, booster_for
from .real_tables import load
from .sizes import BASE_ROWS, IS_SMALL

_ROUNDS = 5 if IS_SMALL else 100
_EXAMPLE = Path(__file__).parents[2] / "examples" / "booster_from_ops.py"


class _Boosting:
    """What is measured. Subclasses give the rows, the rounds and the other parameters."""

    number = 1

    def prepare(self, workload, rows, rounds, **parameters):
        self.data = load(workload, rows)
        self.model = booster_for(self.data.y, max_iter=1, **parameters)
        self.time_fit()  # compiles the kernels
        self.model.max_iter = rounds

    def time_fit(self, *_):
        self.model.fit(self.data.X, self.data.y)


class Races(_Boosting):
    """The cases of `python -m asv_benchmarks.boost_race`."""

    param_names = ("case", "rows", "rounds")
    params = (
        [
            "binary:leaves",
            "binary:depth",
            "regression:leaves",
            "multiclass:leaves",
            "flights:leaves",
            "one_hot:leaves",
        ],
        [BASE_ROWS],
        [_ROUNDS],
    )

    def setup(self, case, rows, rounds):
        workload, shape = case.split(":")
        self.prepare(workload, rows, rounds, **BOOSTED_SHAPES[shape])

    def track_test_loss(self, *_):
        self.time_fit()
        return workloads.loss(self.model, self.data)

    def track_fit_peak_memory(self, *_):
        return peak_bytes(self.time_fit)

    track_test_loss.unit = "log loss or squared error"
    track_fit_peak_memory.unit = "bytes"


class Prediction:
    param_names = ("workload", "rows", "rounds")
    params = (["binary", "flights"], [BASE_ROWS], [_ROUNDS])

    def setup(self, workload, rows, rounds):
        X, y, self.X_test, _ = load(workload, rows)
        self.model = booster_for(y, max_iter=rounds).fit(X, y)
        self.time_predict()

    def time_predict(self, *_):
        self.model.predict_proba(self.X_test)


class ByRounds(_Boosting):
    param_names = ("rows", "rounds")
    params = ([BASE_ROWS // 25, BASE_ROWS], [_ROUNDS, 10 * _ROUNDS])

    def setup(self, rows, rounds):
        self.prepare("binary", rows, rounds)


class ByParameter(_Boosting):
    param_names = ("parameter", "rows", "rounds")
    _CHANGES = (
        ("splitter", "best"),
        ("loss", "absolute_error"),
        ("subsample", 0.5),
        ("early_stopping", True),
        ("n_jobs", 1),
    )
    params = (list(_CHANGES), [BASE_ROWS // 2], [_ROUNDS])

    def setup(self, change, rows, rounds):
        self.prepare("regression", rows, rounds, **dict([change]))


class OnGpu:
    param_names = ("rows", "rounds")
    params = ([4 * BASE_ROWS], [_ROUNDS])
    number = 1

    def setup(self, rows, rounds):
        self.X, self.y = on_device("cuda", lambda: workloads.binary(rows)[:2])
        self.model = booster_for(self.y, max_iter=rounds, device="cuda")
        self.time_fit()

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)


class OtherBoosters:
    param_names = ("rows", "rounds")
    params = ([BASE_ROWS], [_ROUNDS // 5])
    number = 1

    def setup(self, rows, rounds):
        self.X, self.y, _, _ = load("binary", rows)
        self.boost = runpy.run_path(str(_EXAMPLE))["boost"]
        self.time_adaboost(rows, 1)
        self.time_example_of_ops(rows, 1)

    def time_adaboost(self, _, rounds):
        histree.AdaBoostClassifier(n_estimators=rounds, n_jobs=2, device="cpu").fit(self.X, self.y)

    def time_example_of_ops(self, _, rounds):
        self.boost(self.X, self.y, rounds)
