"""The splits that a search has found for a batch of nodes."""

from typing import NamedTuple

import numpy as np

from histree.tree.significance import SIGNIFICANCE
from histree.tree.splits import in_node_order, interval_tests, joined_ranges
from histree_kernels.records import BY_INTERVAL, BY_THRESHOLD, NO_FEATURE, TEST, Array


class FoundSplits(NamedTuple):
    """Splits of some nodes."""

    splits: Array  # CANDIDATE
    categories: Array  # CATEGORY_BRANCH, which the splits of categories point into
    upper_ends: Array = np.empty(0)  # of intervals, which the splits BY_INTERVAL point into
    significance: Array = np.empty(0, SIGNIFICANCE)  # of each split, if a test chose them

    def only(self, winners: Array) -> "FoundSplits":
        """Keep at most one of each node's splits."""
        if len(self.significance) == 0:
            return self._replace(splits=winners)
        features = np.full(self.splits["node"].max() + 1, NO_FEATURE)
        features[winners["node"]] = winners["feature"]
        has_won = self.splits["feature"] == features[self.splits["node"]]
        return self._replace(splits=winners, significance=self.significance[has_won])

    def as_tests(self) -> Array:
        """Return the splits as TESTs, which point into the same CATEGORY_BRANCHes."""
        tests = np.zeros(len(self.splits), TEST)
        for name in (
            "node",
            "feature",
            "kind",
            "first_category",
            "stop_category",
            "low_branch",
            "other_branch",
        ):
            tests[name] = self.splits[name]
        tests["threshold"] = np.where(tests["kind"] == BY_THRESHOLD, self.splits["threshold"], 0.0)
        if len(self.upper_ends) == 0:
            return tests
        is_interval = tests["kind"] == BY_INTERVAL
        return in_node_order(tests[~is_interval], self._intervals(tests[is_interval]))

    def _intervals(self, tests: Array) -> Array:
        sizes = tests["stop_category"] - tests["first_category"]
        ends = self.upper_ends[joined_ranges(tests["first_category"], sizes)]
        return interval_tests(tests["node"].repeat(sizes), tests["feature"].repeat(sizes), ends)
