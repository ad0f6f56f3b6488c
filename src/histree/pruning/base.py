"""What a pruner is given, and what the pruners share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from histree.growing.task import Task
from histree.pruning.held_out import HeldOut
from histree.pruning.table import PruningTable
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits
from histree_kernels.cpu.prune.passes import prune_upwards
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array

ROUNDING = 1e-10  # risks and losses that differ by less than this share are equal


class Needs(NamedTuple):
    """The rows that a pruner can use."""

    held_out_share: float | None = None  # to set aside, unless rows are given; None for no use
    cv: Any = None  # the folds to grow, unless held-out rows are given
    prefers_folds: bool = False  # it cross-validates, and never takes held-out rows
    training_rows: bool = False  # it walks them down the tree again
    counts_rows: bool = False  # it takes weights as numbers of rows

    @property
    def judges_by_rows(self) -> bool:
        """Whether it needs rows that a tree has not seen."""
        return self.cv is not None or self.held_out_share is not None


class GrownFold(NamedTuple):
    """One fold of a cross-validation."""

    tree: Tree  # grown from the other rows
    held_out: HeldOut  # the fold's own


class Evidence(NamedTuple):
    """What there is to prune a tree by. All of it is on the host."""

    criterion: Criterion  # what the tree's impurities measure
    training: Task | None = None  # the rows that it grew from
    held_out: HeldOut | None = None  # rows that it has not seen
    folds: Sequence[GrownFold] = ()  # trees that stand in for it


class Pruner(BaseEstimator):
    """The base of the pruners, which hold only their parameters."""

    def _needs(self, is_regression: bool) -> Needs:
        """Check the parameters, before any tree is grown."""
        raise NotImplementedError

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, PruningTable | None]:
        raise NotImplementedError

    def _refuse_regression(self, is_regression: bool) -> None:
        if is_regression:
            raise ValueError(
                f"{type(self).__name__} counts misclassified rows, so it cannot prune a regression "
                "tree; use 'cost_complexity' or 'reduced_error'."
            )


def shares_of(values: Array, classes: Array) -> Array:
    """Return each node's share of one class, for each output."""
    return np.take_along_axis(values, classes.reshape(*values.shape[:2], 1), axis=2)[:, :, 0]


def resting_shares(tree: Tree) -> Array:
    """Return the share of each node's weight that goes to no child."""
    weight = tree.weighted_n_node_samples
    resting = weight - np.bincount(tree.parent[1:], weight[1:], tree.node_count)
    return np.divide(resting, weight, out=np.zeros(len(weight)), where=resting > ROUNDING * weight)


def cheapest_subtree(tree: Tree, as_leaf: Array, at_rest: Array, margins: Array | float) -> Tree:
    """Prune from the leaves up, wherever a split saves no more than its margin."""
    is_kept = tree.feature >= 0
    margins = margins + np.zeros(tree.node_count)
    prune_upwards(tree.parent, np.ascontiguousarray(as_leaf), at_rest.copy(), margins, is_kept)
    return keep_splits(tree, is_kept)
