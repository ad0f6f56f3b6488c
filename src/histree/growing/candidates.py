"""Ask a backend for the splits that each feature offers."""

from typing import NamedTuple

import numpy as np

from histree.growing.backend import Backend
from histree.growing.search_plan import Search
from histree_kernels.records import (
    BY_THRESHOLD,
    CANDIDATE,
    CATEGORY_BRANCH,
    NO_BRANCH,
    NO_FEATURE,
    TEST,
    Array,
    SplitParams,
)


class FoundSplits(NamedTuple):
    """Splits of some nodes."""

    splits: Array  # CANDIDATE
    categories: Array  # CATEGORY_BRANCH, which the splits of categories point into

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
        return tests


def search_features(
    backend: Backend,
    search: Search,
    nodes: Array,
    is_drawn: Array,
    n_categories: Array | None,
    params: SplitParams,
) -> FoundSplits:
    """Return the drawn features' candidates."""
    is_numeric = is_drawn if n_categories is None else is_drawn & (n_categories == 0)
    cuts = np.empty(0, CANDIDATE)
    if search is not Search.FULL_SORT:
        cuts = backend.find_candidates(nodes, is_numeric, params)
    elif is_numeric.any():
        cuts = backend.find_by_sorting(nodes, is_numeric, params)
    cuts = cuts[cuts["feature"] != NO_FEATURE]
    cuts["kind"] = BY_THRESHOLD
    cuts["n_branches"] = 2
    cuts["other_branch"] = NO_BRANCH
    if n_categories is None:
        return FoundSplits(cuts, np.empty(0, CATEGORY_BRANCH))
    by_category, categories = backend.find_category_splits(
        nodes, is_drawn & (n_categories > 0), params
    )
    return FoundSplits(
        np.concatenate([cuts, by_category[by_category["feature"] != NO_FEATURE]]), categories
    )
