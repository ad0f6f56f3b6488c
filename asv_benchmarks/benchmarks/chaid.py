"""CHAID on numbers, with and without a column of many categories."""

import numpy as np

import histree

from . import workloads
from .sizes import BASE_ROWS


class Chaid:
    """A tenth of the values are missing. The last column is noise, with ten rows a category."""

    param_names = ("model", "has_ids", "rows")
    params = (["CHAIDClassifier", "CHAIDRegressor"], [False, True], [BASE_ROWS])
    number = 1

    def setup(self, name, has_ids, rows):
        X, self.y, _, _ = workloads.with_gaps(workloads.binary(rows))
        ids = np.random.default_rng(0).integers(0, rows // 10 if has_ids else 1, len(X))
        self.X = np.column_stack([X, ids.astype(X.dtype)])
        kind = getattr(histree, name)
        self.model = kind(categorical_features=[X.shape[1]], n_jobs=2, device="cpu")
        self.time_fit()

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)
