"""The other algorithms, forests, and the inputs that are hardest for the exact search."""

from functools import partial

import numpy as np

import histree

from . import workloads
from .memory import peak_bytes
from .sizes import BASE_ROWS

_CART = partial(histree.DecisionTreeClassifier, max_depth=12)
_MODELS = {
    "c4.5": histree.C45Classifier,
    "id3": partial(histree.ID3Classifier, max_depth=8),
    "subsets": _CART,
    "surrogates": partial(_CART, missing="surrogate"),
    "forest": partial(histree.RandomForestClassifier, 10, max_depth=12, random_state=0),
}


class Families:
    """Two columns in seven are categorical, and a tenth of the values are missing."""

    param_names = ("model", "rows")
    params = (list(_MODELS), [BASE_ROWS // 5])
    number = 1

    def setup(self, name, rows):
        X, self.y, _, _ = workloads.with_gaps(workloads.binary(rows))
        self.X = np.column_stack([np.round(X[:, :8] * 2), X[:, 8:]])
        self.model = _MODELS[name](categorical_features=range(8), n_jobs=2, device="cpu")
        self.model.fit(self.X, self.y).predict(self.X)

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)

    def time_predict(self, *_):
        self.model.predict(self.X)

    def track_fit_peak_memory(self, *_):
        return peak_bytes(self.time_fit)

    track_fit_peak_memory.unit = "bytes"


class WorstCases:
    param_names = ("case", "rows")
    params = (workloads.WORST_CASES, [BASE_ROWS * 2 // 5])
    number = 1

    def setup(self, name, rows):
        self.X, self.y, criterion = workloads.worst_case(name, rows)
        self.model = _CART(criterion=criterion, n_jobs=2, device="cpu").fit(self.X, self.y)

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)


class Variants:
    param_names = ("variant", "rows")
    params = (workloads.VARIANTS, [BASE_ROWS // 5])
    number = 1

    def setup(self, name, rows):
        self.X, self.y, options = workloads.variant(name, rows)
        self.model = histree.DecisionTreeRegressor(max_depth=12, n_jobs=2, device="cpu", **options)
        self.model.fit(self.X, self.y)

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)


class Sparse:
    param_names = ("model", "rows")
    params = (["tree", "forest"], [BASE_ROWS // 25])
    number = 1

    def setup(self, name, rows):
        self.X, self.y = workloads.words(rows)
        self.model = _MODELS.get(name, _CART)(n_jobs=2).fit(self.X, self.y)

    time_fit = Families.time_fit
    time_predict = Families.time_predict
    track_fit_peak_memory = Families.track_fit_peak_memory
