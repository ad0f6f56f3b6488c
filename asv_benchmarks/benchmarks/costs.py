"""Fits with costs and priors, beside one with class weights, which should take about as long."""

import histree

from . import workloads
from .sizes import BASE_ROWS

_COSTS = [[0, 1], [5, 0]]
_OPTIONS = {
    "class_weight": {"class_weight": {1: 5}},
    "cost_matrix": {"cost_matrix": _COSTS},
    "both": {"cost_matrix": _COSTS, "class_prior": [0.7, 0.3]},
}


class Costs:
    param_names = ("weighing", "missing", "rows")
    params = (list(_OPTIONS), ["learn", "surrogate"], [BASE_ROWS // 5])
    number = 1

    def setup(self, name, missing, rows):
        self.X, self.y, _, _ = workloads.with_gaps(workloads.binary(rows))
        options = _OPTIONS[name] | {"missing": missing, "n_jobs": 2, "device": "cpu"}
        self.model = histree.DecisionTreeClassifier(max_depth=8, **options).fit(self.X, self.y)

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)
