"""Oblique trees: a few large nodes, and many small ones."""

import histree

from . import families, workloads
from .sizes import BASE_ROWS


class Oblique(families.Families):
    param_names = ("max_depth", "rows")
    params = ([8, None], [BASE_ROWS // 5])

    def setup(self, max_depth, rows):
        self.X, self.y, _, _ = workloads.binary(rows)
        self.model = histree.ObliqueTreeClassifier(max_depth=max_depth, n_jobs=2)
        self.model.fit(self.X, self.y).predict(self.X)
