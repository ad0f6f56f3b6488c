"""Lay small trees out for the CPU's sweep of many rows; see cpu/predict/sweep.py."""

import numpy as np

from histree_kernels.records import LACKING, LEFT, MISSING_RANK, SWEPT_SPLIT, Sweeps, Walks

# In nanoseconds for one row.
_THRESHOLD_COST = 0.05
_TABLE_COST = 0.6
_RANK_COST = 5.0
_STEP_COST = 1.5  # of a walk


def lay_out_sweeps(walks: Walks) -> Sweeps | None:
    """Return the Sweeps of Walks that give no row up, or None if walking would be faster."""
    steps = walks.steps
    inner = np.flatnonzero(steps["first_child"] != np.arange(len(steps)))
    features, thresholds = steps["feature"][inner], steps["threshold"][inner]
    has_table = walks.widths[features] > 0
    cost = (
        _THRESHOLD_COST * len(inner)
        + _TABLE_COST * has_table.sum()
        + _RANK_COST * len(walks.features)
    )
    largest = max(np.diff(walks.roots, append=len(steps)).max(), walks.widths.max())
    if cost > _STEP_COST * walks.depths.sum() or largest >= MISSING_RANK:
        return None

    places = np.searchsorted(walks.features, features)
    cuts = np.flatnonzero(~has_table)
    cuts = cuts[np.lexsort((thresholds[cuts], places[cuts]))]
    is_new = np.ones(len(cuts), np.bool_)
    is_new[1:] = (np.diff(places[cuts]) != 0) | (thresholds[cuts[1:]] != thresholds[cuts[:-1]])
    first_thresholds = np.searchsorted(places[cuts[is_new]], np.arange(len(walks.features) + 1))
    if np.diff(first_thresholds).max() >= MISSING_RANK - 1:
        return None

    roots = walks.roots[np.searchsorted(walks.roots, inner, side="right") - 1]
    splits = np.zeros(len(inner), SWEPT_SPLIT)
    splits["table"] = np.where(has_table, walks.tables[inner].astype(np.int64), -1)
    splits["place"] = places
    splits["step"] = inner - roots
    splits["first_child"] = steps["first_child"][inner] - roots
    offsets = walks.branches[walks.tables[inner[cuts]] + LACKING] == LEFT
    splits["offset"][cuts] = offsets
    splits["limit"][cuts] = np.cumsum(is_new) - 1 - first_thresholds[places[cuts]] + offsets
    first_splits = np.searchsorted(inner, np.append(walks.roots, len(steps)))
    return Sweeps(splits, first_splits, thresholds[cuts[is_new]], first_thresholds)
