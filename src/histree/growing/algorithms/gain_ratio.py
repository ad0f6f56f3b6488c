"""C4.5's choice among candidates: the best gain ratio, among gains of at least average."""

import numpy as np

from histree.growing.algorithms.base import REJECTED, CandidateBatch, Merits
from histree.growing.selection import integer_weights
from histree_kernels.records import BY_THRESHOLD, C45_TOLERANCE, Array, SplitParams

AVERAGE_SLACK = 1e-3  # a gain this far below the average passes
_MANY_CATEGORIES = 0.3  # of the training rows; a feature with as many is left out of that average


def gain_ratios(batch: CandidateBatch) -> Merits:
    """Rate by gain ratio the splits whose gain is at least their node's average."""
    splits = batch.splits
    weight = batch.nodes["weight"][splits["node"]]
    gains = charged_gains(splits["gain"], splits["n_cuts"], weight, batch.params)
    is_valid = (splits["kind"] != BY_THRESHOLD) | (gains >= C45_TOLERANCE)
    is_valid &= _is_at_least_average(gains, is_valid, batch)
    information = split_information(splits, batch.nodes)
    is_valid &= information * weight * batch.params.weight_unit >= C45_TOLERANCE
    ratios = np.divide(gains, information, out=np.zeros(len(gains)), where=is_valid)
    return Merits(np.where(ratios > C45_TOLERANCE, ratios, REJECTED), C45_TOLERANCE)


def charged_gains(gains: Array, n_cuts: Array, weight: Array, params: SplitParams) -> Array:
    """Return the bits for each unit of weight, less those that it takes to name the threshold."""
    return (gains - np.log2(np.maximum(n_cuts, 1)) / params.weight_unit) / weight


def split_information(splits: Array, nodes: Array) -> Array:
    """Return the entropy of the branches' weights, with the missing rows as one more branch."""
    total = integer_weights(nodes)[splits["node"]]
    missing = np.maximum(total - splits["known_weight"], 0.0)
    terms = splits["branch_terms"] + missing * np.log2(np.where(missing > 0, missing, 1.0))
    return np.log2(total) - terms / total


def averaged_features(n_categories: Array, n_entries: int) -> Array:
    """Mark the features whose gains count towards the average."""
    has_many = n_categories > _MANY_CATEGORIES * n_entries - C45_TOLERANCE
    return has_many.all() | ~has_many


def _is_at_least_average(gains: Array, is_valid: Array, batch: CandidateBatch) -> Array:
    """Compare each gain with the mean of its node's valid ones. A node with none has no winner."""
    is_averaged = is_valid
    if batch.n_categories is not None:
        is_averaged = (
            is_valid
            & averaged_features(batch.n_categories, batch.n_entries)[batch.splits["feature"]]
        )
    owners = batch.splits["node"]
    counts = np.bincount(owners, is_averaged, len(batch.nodes))[owners]
    totals = np.bincount(owners, gains * is_averaged, len(batch.nodes))[owners]
    return (counts > 0) & (gains >= totals / np.maximum(counts, 1) - AVERAGE_SLACK)
