"""Oblique trees: a few large nodes, and many small ones."""

import histree

from . import workloads
from .memory import peak_bytes
from .sizes import BASE_ROWS


class Oblique:
    param_names = ("max_depth", "rows")
    params = ([8, None], [BASE_ROWS // 5])
    number = 1

    def setup(self, max_depth, rows):
        self.X, self.y, _, _ = workloads.binary(rows)
        self.model = histree.ObliqueTreeClassifier(max_depth=max_depth, n_jobs=2)
        self.model.fit(self.X, self.y).predict(self.X)

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)

    def time_predict(self, *_):
        self.model.predict(self.X)

    def track_fit_peak_memory(self, *_):
        return peak_bytes(self.time_fit)

    track_fit_peak_memory.unit = "bytes"
