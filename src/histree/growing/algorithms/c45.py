"""C4.5, release 8, as Weka's J48 has it: the best gain ratio among gains of at least average."""

from dataclasses import dataclass, replace

import numpy as np

from histree.growing.algorithms.base import (
    REJECTED,
    Algorithm,
    CandidateBatch,
    HighestValues,
    Merits,
)
from histree.growing.selection import integer_weights
from histree.tree.splits import with_tolerance
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, subtree_sums
from histree_kernels.records import (
    BY_THRESHOLD,
    C45_GAP,
    C45_TOLERANCE,
    MULTIWAY,
    Array,
    SplitParams,
)

_SIDE_SHARE = 0.1  # of the mean weight of a class, which each side of a threshold must have
_AVERAGE_SLACK = 1e-3  # a gain this far below the average passes
_MANY_CATEGORIES = 0.3  # of the training rows; a feature with as many is left out of that average
_LEAST_SAVING = 1e-3  # of training errors, for which a subtree is kept


@dataclass(frozen=True)
class C45(Algorithm):
    """Takes weights as numbers of rows, so its limits are in the user's weights."""

    min_branch_weight: float = 2.0  # a split needs two branches that weigh this much
    n_declared_classes: int = 0  # that y's type lists, also those with no row; 0 if it lists none

    needs_every_feature = True
    cuts_ordered_categories = False
    limits_node_weight = True

    def configure(self, params: SplitParams) -> SplitParams:
        """Ask for a branch for each category, and give kernels the limits on a threshold."""
        params = super().configure(params)
        return params._replace(
            category_split=MULTIWAY,
            min_gap=C45_GAP,
            score_tolerance=C45_TOLERANCE,
            min_branch_weight=self.min_branch_weight,
            side_share=_SIDE_SHARE / (self.n_declared_classes or params.n_classes),
        )

    def merits(self, batch: CandidateBatch) -> Merits:
        """Rate by gain ratio the splits whose gain is at least their node's average."""
        splits = batch.splits
        weight_unit = batch.params.weight_unit
        weight = batch.nodes["weight"][splits["node"]]
        # A threshold is charged the bits that it takes to say which one it is.
        penalties = np.log2(np.maximum(splits["n_cuts"], 1)) / weight_unit
        gains = (splits["gain"] - penalties) / weight
        is_valid = (splits["kind"] != BY_THRESHOLD) | (gains >= C45_TOLERANCE)
        is_valid &= _is_at_least_average(gains, is_valid, batch)
        information = split_information(splits, batch.nodes)
        is_valid &= information * weight * weight_unit >= C45_TOLERANCE
        ratios = np.divide(gains, information, out=np.zeros(len(gains)), where=is_valid)
        return Merits(np.where(ratios > C45_TOLERANCE, ratios, REJECTED), C45_TOLERANCE)

    def may_split(self, nodes: Array, values: Array, params: SplitParams) -> Array:
        """Stop at nodes that are too light for two branches, or that make next to no errors."""
        weight = nodes["weight"] * params.weight_unit
        has_errors = weight * (1 - values.max(axis=1)) >= C45_TOLERANCE
        return has_errors & (weight >= 2 * self.min_branch_weight - C45_TOLERANCE)

    def finish(self, tree: Tree, highest_values: HighestValues) -> Tree:
        """Collapse the subtrees that save no errors, and put thresholds on training values."""
        return _lower_thresholds(_collapse(tree), highest_values)


def split_information(splits: Array, nodes: Array) -> Array:
    """Return the entropy of the branches' weights, with the missing rows as one more branch."""
    total = integer_weights(nodes)[splits["node"]]
    missing = np.maximum(total - splits["known_weight"], 0.0)
    terms = splits["branch_terms"] + missing * np.log2(np.where(missing > 0, missing, 1.0))
    return np.log2(total) - terms / total


def _is_at_least_average(gains: Array, is_valid: Array, batch: CandidateBatch) -> Array:
    """Compare each gain with the mean of its node's valid ones. A node with none has no winner."""
    is_averaged = is_valid
    if batch.n_categories is not None:
        has_many = batch.n_categories > _MANY_CATEGORIES * batch.n_entries - C45_TOLERANCE
        is_averaged = is_valid & (has_many.all() | ~has_many[batch.splits["feature"]])
    owners = batch.splits["node"]
    counts = np.bincount(owners, is_averaged, len(batch.nodes))[owners]
    totals = np.bincount(owners, gains * is_averaged, len(batch.nodes))[owners]
    return (counts > 0) & (gains >= totals / np.maximum(counts, 1) - _AVERAGE_SLACK)


def _collapse(tree: Tree) -> Tree:
    errors = tree.weighted_n_node_samples * (1 - tree.value[:, 0].max(axis=1))
    errors_below = subtree_sums(tree, errors * (tree.feature < 0))
    return keep_splits(tree, errors_below < errors - _LEAST_SAVING)


def _lower_thresholds(tree: Tree, highest_values: HighestValues) -> Tree:
    """Move each threshold down to the nearest value of any training row."""
    thresholds = tree.threshold.copy()
    nodes = np.flatnonzero(~np.isnan(thresholds) & (tree.feature >= 0))
    nodes = nodes[np.argsort(tree.feature[nodes], kind="stable")]
    limits = with_tolerance(thresholds[nodes], C45_TOLERANCE)
    thresholds[nodes] = highest_values(tree.feature[nodes], limits)
    return replace(tree, threshold=thresholds + 0.0, tolerance=C45_TOLERANCE)  # no -0.0
