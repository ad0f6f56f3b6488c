"""Rules from a C4.5 tree."""

import histree

from . import families, workloads
from .sizes import BASE_ROWS


class RuleSets(families.Families):
    param_names = ("rows",)
    params = ([BASE_ROWS // 10],)

    def setup(self, rows):
        self.X, self.y, _, _ = workloads.binary(rows)
        self.model = histree.RuleSetClassifier(n_jobs=2, device="cpu").fit(self.X, self.y)
