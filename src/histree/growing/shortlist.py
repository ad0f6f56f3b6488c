"""What lets an algorithm find only the candidates that it needs of large nodes."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from histree_kernels.records import LEARN, NO_SCORE, Array, SplitParams

_LOOSE = 1.2  # times the best score at an edge; an upper bound above that closes few bins


class BoundedFeatures(Protocol):
    """The histograms of some nodes, which a backend has counted."""

    bounds: Array  # FEATURE_BOUNDS, (nodes, features)

    def best_cuts(self, is_wanted: Array, least: Array, least_ratios: Array) -> Array:
        """Return the best CANDIDATE of each wanted feature, unless it scores below its `least`.

        It is scored on the known rows, and its `n_cuts` is not set. If it must fall short of its
        node's gain ratio in `least_ratios`, its threshold may be NaN and its score a lower bound.
        """


class BoundedBatch(NamedTuple):
    """Large nodes whose numeric features have been bounded, but not yet searched."""

    nodes: Array  # NODE
    features: BoundedFeatures
    sort: Callable[[Array], Array]  # returns the CANDIDATEs of a mask of features, by a full sort
    by_category: Array  # the CANDIDATEs of the categorical features
    params: SplitParams
    n_categories: Array | None  # as in the Task
    n_entries: int  # at the root


# Returns CANDIDATEs among which the same would be chosen as among all.
Shortlist = Callable[[BoundedBatch], Array]


def shortlist_or_sort(shortlist: Shortlist, batch: BoundedBatch, is_drawn: Array) -> Array:
    """Return the shortlist, or all CANDIDATEs in the nodes whose bounds rule next to nothing out.

    That happens on noise with many classes, where one full sort costs less than several tries.
    """
    bounds = batch.features.bounds
    is_loose = bounds["upper"] > _LOOSE * np.maximum(bounds["lower"].max(axis=1), 0.0)[:, None]
    is_sorted = np.all(is_loose | (bounds["upper"] < 0), axis=1) & is_loose.any(axis=1)
    if not is_sorted.any():
        return shortlist(batch)
    bounds["upper"][is_sorted] = NO_SCORE  # so that the shortlist asks for none of them
    listed = shortlist(batch)
    return joined_candidates(
        listed[~is_sorted[listed["node"]]],
        batch.sort(is_drawn & is_sorted[:, None]),
        batch.by_category[is_sorted[batch.by_category["node"]]],
    )


def reaching(batch: BoundedBatch, least: Array) -> Array:
    """Return the categorical CANDIDATEs, and the numeric ones that reach each node's score."""
    bounds = batch.features.bounds
    least = np.maximum(least, 0.0)[:, None]
    is_wanted = bounds["upper"] >= least
    # Runs of open bins hold only known rows, so a side for the others takes the full sort.
    is_sorted = is_wanted & bounds["has_missing"] & (batch.params.missing == LEARN)
    cuts = batch.features.best_cuts(is_wanted & ~is_sorted, least, np.zeros(len(least)))
    return joined_candidates(cuts, batch.sort(is_sorted), batch.by_category)


def joined_candidates(*parts: Array) -> Array:
    """Concatenate CANDIDATEs."""
    return np.concatenate(parts, dtype=parts[0].dtype)
