"""Pruning must cost less than growing, however large or deep the tree."""

import numpy as np

from histree import DecisionTreeClassifier, DecisionTreeRegressor
from histree.pruning import CostComplexity

from . import workloads
from .sizes import BASE_ROWS


class ManyLeaves:
    param_names = ("leaves",)
    params = ([2 * BASE_ROWS],)
    number = 1

    def setup(self, leaves):
        self.X, self.y, _, _ = workloads.regression(leaves, 10)
        self.model = DecisionTreeRegressor(n_jobs=2, device="cpu").fit(self.X, self.y)
        self.time_path()

    def time_growth(self, *_):
        self.model.fit(self.X, self.y)

    def time_path(self, *_):
        self.model.prune(CostComplexity(alpha=0.01))


class ByScorer:
    """The choice among all of a full tree's alphas, on validation rows."""

    param_names = ("scoring",)
    params = (["roc_auc", "average_precision", "f1", "neg_log_loss"],)
    number = 1

    def setup(self, scoring):
        X, y, self.X_val, self.y_val = workloads.binary(BASE_ROWS)
        self.model = DecisionTreeClassifier(n_jobs=2, device="cpu").fit(X, y)
        self.time_prune(scoring)

    def time_prune(self, scoring):
        self.model.prune(CostComplexity(scoring=scoring), self.X_val, self.y_val)


class Chain:
    """A tree with a depth of 3,000, for as many rows."""

    param_names = ("pruner",)
    params = (["cost_complexity", "reduced_error", "pessimistic", "error_based", "minimum_error"],)
    number = 1

    def setup(self, pruner):
        X, y = np.arange(3001)[:, None], np.arange(3001) % 2
        self.model = DecisionTreeClassifier(device="cpu").fit(X, y)
        self.rows = (X, y) if pruner == "error_based" else (X[1:], y[:-1])
        self.time_prune(pruner)

    def time_prune(self, pruner):
        self.model.prune(pruner, *self.rows)
