"""Set rows aside, and measure a tree's losses on them node by node."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from histree.data.table import Table
from histree.pruning.scoring.rows import ScoredRows
from histree.tree.costs import as_searched, cost_factors
from histree.tree.oblique import as_axis_parallel
from histree.tree.structure import Tree
from histree_kernels.cpu.prune.losses import (
    ABSOLUTE,
    AS_LEAF,
    AT_REST,
    BRIER,
    BY_LABEL,
    DEVIANCE,
    MISTAKES,
    SQUARED,
    Judge,
    add_losses,
)
from histree_kernels.criteria import GINI, SQUARED_ERROR, Criterion
from histree_kernels.records import Array, Paths, Sample

_CALL_ROWS = 1 << 16  # Ctrl-C is only noticed between calls


class HeldOut(NamedTuple):
    """Some rows of a table on the host."""

    table: Table  # which may have other rows too
    sample: Sample  # these rows, their weights and their y
    weight_unit: float  # the user's weight that 1 stands for in the Sample
    scored: ScoredRows | None = None  # the same rows for a scorer, if a pruner is to judge by them


class Losses(NamedTuple):
    """Sums of weight x (1, loss, loss**2), with a row for each node."""

    as_leaf: Array  # over all the rows that reach the node
    at_rest: Array  # over those that go no further

    def savings(self, tree: Tree) -> Array:
        """Return what each split takes off these sums, if its children are leaves."""
        parents = tree.parent[1:]
        size = tree.node_count
        below = [np.bincount(parents, sums, size) for sums in self.as_leaf[1:].T]
        return self.as_leaf - self.at_rest - np.column_stack(below)


def loss_unit(tests: Iterable[tuple[Tree, HeldOut]], criterion: Criterion) -> float:
    """Return a power of two near the largest loss. In that unit, squares of losses are safe."""
    largest_error = 0.0
    for tree, held_out in tests:
        if len(held_out.sample.targets):
            targets = held_out.sample.targets[held_out.sample.rows]
            values = tree.value
            largest_error = max(
                largest_error, targets.max() - values.min(), values.max() - targets.min()
            )
    return math.ldexp(1.0, _power(criterion) * max(math.frexp(largest_error)[1], -500))


def _power(criterion: Criterion) -> int:
    """Return how many times the unit of the targets enters a loss."""
    return 1 if criterion.is_rate or criterion.is_median else 2


def loss_of(criterion: Criterion) -> int:
    """Return the kind of loss by which a criterion's predictions are judged."""
    if not criterion.is_regression:
        return MISTAKES
    return DEVIANCE if criterion.is_rate else ABSOLUTE if criterion.is_median else SQUARED


def judge_of(tree: Tree, criterion: Criterion, counts_errors: bool, scale: float = 1.0) -> Judge:
    """Return a tree's Judge, for targets that have been divided by a scale."""
    values = tree._flat_values / scale
    extras = np.zeros((tree.node_count, tree.n_outputs))
    if criterion.is_regression:
        return Judge(loss_of(criterion), values, extras)
    if tree._costs is not None:
        return _judge_by_costs(tree, tree._costs, counts_errors)
    if counts_errors:
        first_labels = tree.max_n_classes * np.arange(tree.n_outputs)
        extras += tree._majority.reshape(extras.shape) + first_labels
        return Judge(MISTAKES, values, extras)
    return Judge(BRIER, values, np.einsum("ijk,ijk->ij", tree.value, tree.value))


def _judge_by_costs(tree: Tree, costs: Array, counts_errors: bool) -> Judge:
    """Judge by a mistake's cost, or as the search would: by squared errors under altered priors."""
    if counts_errors:
        losses = costs.T[tree._majority]
    else:
        shares = as_searched(tree).value[:, 0]
        factors = cost_factors(costs)
        squares = np.einsum("ij,ij->i", shares, shares)
        losses = (squares[:, None] + 1 - 2 * shares) * (factors / (factors @ tree.value[0, 0]))
    # A label that the fit lacked has no costs. With one loss in every node, it sways no choice.
    return Judge(BY_LABEL, losses, np.full((tree.node_count, 1), losses[0].max()))


def measure_losses(
    tree: Tree,
    criterion: Criterion,
    held_out: HeldOut,
    counts_errors: bool,
    unit: float,
    paths: Paths | None = None,
) -> Losses:
    """Sum the mistakes, or else the squared errors of the probabilities; or a regression's loss.

    Where a tree spreads a row over its branches, each part is judged in its own leaf. The parts
    are those of `paths`, or else of the tree.
    """
    targets = held_out.sample.targets
    if criterion.is_rate and targets.min() < 0:
        raise ValueError(
            "With criterion='poisson', the y that is used for pruning must not have negative "
            "values."
        )
    scale = unit ** (1 / _power(criterion))
    rows = held_out._replace(sample=held_out.sample._replace(targets=targets / scale))
    return _pour(tree, paths or tree._paths, judge_of(tree, criterion, counts_errors, scale), rows)


def count_rows(tree: Tree, held_out: HeldOut) -> Array:
    """Return the number of rows that reach each node, whole or in part."""
    paths = tree._paths._replace(shares=np.ceil(tree._paths.shares))
    rows = held_out._replace(sample=held_out.sample._replace(weights=np.empty(0)))
    any_judge = judge_of(tree, SQUARED_ERROR if len(rows.sample.targets) else GINI, True)
    return _pour(tree, paths, any_judge, rows).as_leaf[:, 0]


def _pour(tree: Tree, paths: Paths, judge: Judge, held_out: HeldOut) -> Losses:
    sample = held_out.sample
    losses = np.zeros((tree.node_count, 2, 3))
    size = tree.node_count + 1
    table = held_out.table
    if tree._is_oblique:
        tree, table = as_axis_parallel(tree, table)
    shared = tree._routing, paths, judge, tree.spreads_missing
    stack = np.empty(size, np.int64), np.empty(size)
    columns = table.columns_for(tree.n_features)
    for start in range(0, len(sample.rows), _CALL_ROWS):
        rows, weights = (array[start : start + _CALL_ROWS] for array in sample[:2])
        part = sample._replace(rows=rows, weights=weights)
        add_losses(*shared, columns, part, losses, *stack)
    return Losses(losses[:, AS_LEAF], losses[:, AT_REST])


def set_aside(y: Array, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    """Part rows into those to train on and a share, spread evenly over y, to hold out."""
    rows = np.random.default_rng(seed).permutation(rows)
    rows = rows[np.argsort(y[rows], kind="stable")]
    is_held = np.diff(np.floor(np.arange(len(rows) + 1) * share + 0.5)) > 0
    if y.dtype == np.uint16:  # every class keeps a row
        starts = np.flatnonzero(np.diff(y[rows], prepend=-1))
        is_held[starts[np.logical_and.reduceat(is_held, starts)]] = False
    if is_held.all() or not is_held.any():
        raise ValueError(
            f"n_samples={len(rows)} is too few to set aside validation_fraction={share} and train "
            "on the rest. Pass X_val and y_val, or change validation_fraction."
        )
    return np.sort(rows[~is_held]), np.sort(rows[is_held])
