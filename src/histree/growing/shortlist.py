"""What lets an algorithm find only the candidates that it needs of large nodes."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from histree_kernels.records import LEARN, Array, SplitParams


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
