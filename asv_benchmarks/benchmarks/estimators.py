"""Whole fits and predictions through the public estimators, varying one axis at a time."""

from functools import cache

import joblib

from . import workloads
from .memory import peak_bytes
from .models import Model, tree_for
from .sizes import BASE_ROWS

REGRESSION = "regression"  # stands in for a number of classes

_BASE_CASE = {
    "classes": [2, REGRESSION],
    "rows": [BASE_ROWS],
    "features": [32],
    "depth": [8],
    "threads": [2],
}


def _base_case_but(**axis: list) -> list[list]:
    return list((_BASE_CASE | axis).values())


class _Estimator:
    """What is measured. Subclasses give the parameters, which end in the depth and the threads."""

    param_names = tuple(_BASE_CASE)
    number = 1

    @staticmethod
    def make_workload(classes, rows, features):
        if classes == REGRESSION:
            return workloads.regression(rows, features)
        return workloads.graded(rows, features, classes)

    @classmethod
    @cache  # asv calls setup before every sample
    def rehearse(cls, *params) -> tuple[workloads.Workload, Model]:
        """Fit and predict once, which keeps Numba's compilation out of every figure."""
        *shape, depth, threads = params
        data = cls.make_workload(*shape)
        model = tree_for(data.y, depth, threads).fit(data.X, data.y)
        model.predict(data.X)
        return data, model

    def setup(self, *params):
        self.data, self.fitted = self.rehearse(*params)
        self.unfitted = tree_for(self.data.y, *params[-2:])

    def time_fit(self, *_):
        self.unfitted.fit(self.data.X, self.data.y)

    def time_predict(self, *_):
        self.fitted.predict(self.data.X)

    def track_fit_peak_memory(self, *_):
        return peak_bytes(self.time_fit)

    def track_predict_peak_memory(self, *_):
        return peak_bytes(self.time_predict)

    def track_test_error(self, *_):
        # Not the score itself, because asv takes every rise for a regression.
        return 1 - workloads.score(self.fitted.predict(self.data.X_test), self.data.y_test)

    track_fit_peak_memory.unit = track_predict_peak_memory.unit = "bytes"
    track_test_error.unit = "1 - score"


class ByRows(_Estimator):
    params = _base_case_but(rows=[BASE_ROWS // 50, BASE_ROWS, 4 * BASE_ROWS])


class ByFeatures(_Estimator):
    params = _base_case_but(features=[8, 256])


class ByClasses(_Estimator):
    params = _base_case_but(classes=[4, 16, 64])


class ByDepth(_Estimator):
    params = _base_case_but(depth=[2, 16, None])


class ByThreads(_Estimator):
    params = _base_case_but(threads=[n for n in (1, 2, 4, 16) if n <= joblib.cpu_count()])


class ByWorkload(_Estimator):
    """The race's data, which adds skewed, correlated and one-hot columns and uneven classes."""

    param_names = ("workload", "rows", "depth", "threads")
    params = (list(workloads.SYNTHETIC), *(_BASE_CASE[name] for name in param_names[1:]))

    @staticmethod
    def make_workload(name, rows):
        return workloads.SYNTHETIC[name](rows)
