"""The tables that people have: with text, with weak signal, or small. Also ID3 and C4.5 at size."""

from functools import cache, partial

import numpy as np

import histree

from . import flights, workloads
from .memory import peak_bytes
from .models import tree_for
from .sizes import BASE_ROWS

_OPTIONS = {"n_jobs": 2, "device": "cpu"}
_forest = partial(histree.RandomForestClassifier, random_state=0, **_OPTIONS)
_SEARCHES = {
    "id3": partial(histree.ID3Classifier, max_depth=8),
    "c4.5": partial(histree.C45Classifier, max_depth=8),
    "surrogates": partial(histree.DecisionTreeClassifier, max_depth=8, missing="surrogate"),
    "31 leaves": partial(histree.DecisionTreeClassifier, max_leaf_nodes=31),
    "1,000 leaves": partial(histree.DecisionTreeClassifier, max_leaf_nodes=1000),
}


@cache  # asv calls setup before every sample
def load(name: str, n_rows: int) -> workloads.Workload:
    """Return so many rows of a synthetic workload, or of the flights."""
    if name != "flights":
        return workloads.GENERATED[name](n_rows)
    X, y, X_test, y_test = flights.load()
    return workloads.Workload(X[:n_rows], y[:n_rows], X_test[: n_rows // 4], y_test[: n_rows // 4])


class _Fit:
    """What is measured. Subclasses `prepare` a model and its data."""

    number = 1

    def setup(self, *params):
        self.model, self.data = self.prepare(*params)
        self.time_fit()

    def time_fit(self, *_):
        self.model.fit(self.data.X, self.data.y)


class _FitAndPredict(_Fit):
    def setup(self, *params):
        super().setup(*params)
        self.time_predict()

    def time_predict(self, *_):
        self.model.predict(self.data.X_test)

    def track_test_error(self, *_):
        return 1 - workloads.score(self.model.predict(self.data.X_test), self.data.y_test)

    track_test_error.unit = "1 - score"


class Flights(_FitAndPredict):
    """A frame with gaps and five columns of text, one of which has 4,000 categories."""

    param_names = ("depth", "rows")
    params = ([8, 16, None], [BASE_ROWS // 2])

    def prepare(self, depth, rows):
        data = load("flights", rows)
        return tree_for(data.y, depth, threads=2), data


class Forests(_FitAndPredict):
    param_names = ("workload", "rows")
    params = (["flights", "binary"], [BASE_ROWS // 2])

    def prepare(self, name, rows):
        return _forest(20, max_depth=16), load(name, rows)


class SmallFrames(_FitAndPredict):
    """Here the fixed costs of a fit count, and the charge for many categories decides the error."""

    param_names = ("model", "rows")
    params = (["tree", "forest"], [1000, 5000])

    def prepare(self, name, rows):
        tree = histree.DecisionTreeClassifier(min_samples_leaf=30, **_OPTIONS)
        return tree if name == "tree" else _forest(), load("flights", rows)


class WeakSignal(_Fit):
    """The two sizes show how the time grows with the rows."""

    param_names = ("workload", "criterion", "rows")
    params = (list(workloads.NOISY), ["default", "entropy"], [BASE_ROWS // 5, 2 * BASE_ROWS])

    def prepare(self, name, criterion, rows):
        data = load(name, rows)
        if criterion == "default":
            return tree_for(data.y, 8, threads=2), data
        data = data._replace(y=(data.y > 0).astype(np.int32))
        return tree_for(data.y, 8, threads=2).set_params(criterion=criterion), data

    def track_fit_peak_memory(self, *_):
        return peak_bytes(self.time_fit)

    track_fit_peak_memory.unit = "bytes"


class OtherSearches(_Fit):
    param_names = ("model", "rows")
    params = (list(_SEARCHES), [BASE_ROWS])

    def prepare(self, name, rows):
        return _SEARCHES[name](**_OPTIONS), load("binary", rows)
