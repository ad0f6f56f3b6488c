"""Notice folds that differ because the rows are sorted, and were not shuffled."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from histree.data.examples import Examples
from histree.data.outputs import first_output
from histree.user_warnings import warn
from histree_kernels.records import Array

_MOST_ROWS = 2000  # that are looked at; a difference that matters shows in so many
_FALSE_ALARMS = 1e-4  # the chance of a warning for rows in a random order
# The least share of a column's variation that must lie between the folds. A drift in y misleads
# the choice of alpha directly; one in a feature only hints at an order.
_LEAST_TARGET_SHARE = 0.01
_LEAST_FEATURE_SHARE = 0.1


def warn_of_sorted_rows(examples: Examples, test_rows: Sequence[Array]) -> None:
    """Warn if y or a feature differs between the folds, by a Kruskal-Wallis test."""
    rows = np.concatenate(test_rows)
    folds = np.repeat(np.arange(len(test_rows)), list(map(len, test_rows)))
    picks = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    rows = rows[picks]
    folds = folds[picks]
    chance = _FALSE_ALARMS / (examples.table.n_features + 1)
    by_chance = chdtri(len(test_rows) - 1, chance) / (len(rows) - 1)
    if by_chance >= 1:  # too few rows to tell
        return
    if _share_between_folds(first_output(examples.y)[rows], folds) > max(
        by_chance, _LEAST_TARGET_SHARE
    ):
        _warn("y")
        return
    if examples.table.is_sparse:  # to look at every column would cost rows x columns
        return
    for name, column in zip(examples.schema.keys, examples.table.each_column(), strict=True):
        if _share_between_folds(column[rows], folds) > max(by_chance, _LEAST_FEATURE_SHARE):
            _warn(f"column {name!r}")
            return


def _share_between_folds(values: Array, folds: Array) -> float:
    """Return the share of the variance of the values' ranks that the folds' means explain."""
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[positions] - len(values) / 2  # ties share their mean
    between = np.sum(np.bincount(folds, ranks) ** 2 / np.maximum(np.bincount(folds), 1))
    return float(between / (ranks @ ranks)) if len(counts) > 1 else 0.0


def _warn(what: str) -> None:
    warn(
        f"The cross-validation folds of cost-complexity pruning differ in {what}, so the rows seem "
        "to be sorted, and the chosen tree size may be far from the best. To shuffle them, pass "
        "CostComplexity(cv=KFold(5, shuffle=True, random_state=0)). To predict later rows from "
        "earlier ones, pass cv=TimeSeriesSplit()."
    )
