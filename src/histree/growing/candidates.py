"""Ask a backend for the splits that each feature offers."""

from typing import NamedTuple

import numpy as np

from histree.growing.backend import Backend
from histree_kernels.records import (
    BY_THRESHOLD,
    CANDIDATE,
    LEVEL,
    NO_BRANCH,
    NO_FEATURE,
    RANDOM,
    SPLIT,
    TEST,
    Array,
    Rules,
)

_SPLIT_FIELDS = list(SPLIT.names or ())


class Candidates(NamedTuple):
    """Splits of some nodes."""

    splits: Array  # CANDIDATE
    levels: Array

    def as_tests(self) -> Array:
        """Return the splits as TESTs, which point into the same LEVELs."""
        tests = np.zeros(len(self.splits), TEST)
        for name in "node", "feature", "kind", "first_level", "stop_level", "other_branch":
            tests[name] = self.splits[name]
        tests["threshold"] = np.where(tests["kind"] == BY_THRESHOLD, self.splits["threshold"], 0.0)
        return tests


def as_splits(candidates: Array) -> Array:
    """Return CANDIDATEs that have thresholds as SPLITs."""
    return candidates[_SPLIT_FIELDS].astype(SPLIT)


def find_candidates(
    backend: Backend,
    nodes: Array,
    is_drawn: Array,
    n_levels: Array | None,
    rules: Rules,
    by_histograms: bool = False,
) -> Candidates:
    """Return the drawn features' candidates."""
    is_numeric = is_drawn if n_levels is None else is_drawn & (n_levels == 0)
    cuts = np.empty(0, CANDIDATE)
    if by_histograms or rules.splitter == RANDOM:
        found = backend.find_candidates(nodes, is_numeric, rules)
        cuts = np.zeros(len(found), CANDIDATE)
        cuts[_SPLIT_FIELDS] = found
    elif is_numeric.any():
        cuts = backend.find_cuts(nodes, is_numeric, rules)
    cuts = cuts[cuts["feature"] != NO_FEATURE]
    cuts["kind"], cuts["n_branches"], cuts["other_branch"] = BY_THRESHOLD, 2, NO_BRANCH
    if n_levels is None:
        return Candidates(cuts, np.empty(0, LEVEL))
    by_level, levels = backend.find_level_splits(nodes, is_drawn & (n_levels > 0), rules)
    return Candidates(np.concatenate([cuts, by_level[by_level["feature"] != NO_FEATURE]]), levels)
