"""Explain the predictions of many small trees, and of a few fully grown ones."""

from histree import RandomForestClassifier

from . import workloads
from .models import BOOSTED_SHAPES, booster_for
from .sizes import BASE_ROWS


class Explain:
    param_names = ("model", "method", "rows")
    params = (["boosted", "forest"], ["path", "shapley"], [BASE_ROWS // 50])
    number = 1

    def setup(self, model, method, rows):
        self.X, y, _, _ = workloads.binary(rows)
        if model == "boosted":
            self.model = booster_for(y, **BOOSTED_SHAPES["depth"])
        else:
            self.model = RandomForestClassifier(10, n_jobs=2, device="cpu", random_state=0)
        self.model.fit(self.X, y).explain(self.X[:1], method=method)  # compiles the kernels

    def time_explain(self, model, method, rows):
        self.model.explain(self.X, method=method)
