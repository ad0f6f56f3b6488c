"""Rules from a C4.5 tree."""

import histree

from . import workloads
from .memory import peak_bytes
from .sizes import BASE_ROWS


class RuleSets:
    param_names = ("rows",)
    params = ([BASE_ROWS // 10],)
    number = 1

    def setup(self, rows):
        self.X, self.y, _, _ = workloads.binary(rows)
        self.model = histree.RuleSetClassifier(n_jobs=2, device="cpu").fit(self.X, self.y)

    def time_fit(self, _):
        self.model.fit(self.X, self.y)

    def time_predict(self, _):
        self.model.predict(self.X)

    def track_fit_peak_memory(self, rows):
        return peak_bytes(lambda: self.time_fit(rows))

    track_fit_peak_memory.unit = "bytes"
