"""Pour the training rows through a tree to prune it with subtree raising, and rebuild it."""

import math
from dataclasses import replace

import numpy as np

from histree.growing.costs import under_priors
from histree.growing.task import Task
from histree.tree.costs import relative_costs
from histree.tree.gaps import find_gaps
from histree.tree.structure import Tree
from histree.tree.trimming import heaviest_branches, keep_nodes, with_gains_of_children
from histree_kernels.cpu.prune.error_bounds import Bound
from histree_kernels.cpu.prune.raising import FRAME, Pruning, Terms, prune_some
from histree_kernels.records import NO_BRANCH, STAYS, Array

_CALL_EFFORT = 1 << 21  # rows; Ctrl-C is only noticed between calls


def prune_with_raising(tree: Tree, task: Task, bound: Bound) -> Tree:
    """Return the pruned tree, whose nodes describe the rows that now reach them."""
    state = _start(tree, task)
    routes = tree._routes.copy()
    # Every row must reach a leaf, to be judged there.
    missing_branch = np.maximum(tree.missing_branch, 0)
    routes["missing_branch"] = NO_BRANCH if tree.spreads_missing else missing_branch
    routing = tree._routing._replace(routes=routes)
    scale = math.ldexp(1.0, 60 - len(state.rows).bit_length())
    costs = np.empty((0, 0))
    if task.weighing is not None and task.weighing.costs is not None:
        costs = relative_costs(task.weighing.costs)
    terms = Terms(bound, scale, task.params.weight_unit / scale, costs)
    height = 1
    columns = task.table.columns_for(tree.n_features)
    while height := prune_some(routing, columns, terms, state, height, _CALL_EFFORT):
        if state.frames["first_saved"][height] + len(state.rows) > len(state.saved_rows):
            rows, weights = (
                np.resize(a, 2 * len(a)) for a in (state.saved_rows, state.saved_weights)
            )
            state = state._replace(saved_rows=rows, saved_weights=weights)

    totals = state.class_weights.sum(axis=1)
    shares = state.class_weights / np.maximum(totals, 1)[:, None]
    assert task.params.criterion.impurity_of_shares is not None
    impurity = task.params.criterion.impurity_of_shares(shares)
    is_empty = totals == 0
    shares[is_empty] = shares[state.parents[is_empty]]
    # A statistical test does not describe a split that has been given other rows.
    is_unchanged = state.n_rows == tree.n_node_samples
    poured = replace(
        tree,
        _significance=tree._significance[is_unchanged[tree._significance["node"]]],
        missing_branch=missing_branch,
        impurity=impurity,
        n_node_samples=state.n_rows,
        weighted_n_node_samples=totals / scale * task.params.weight_unit,
        value=shares[:, None],
    )
    pruned = keep_nodes(poured, state.parents, routes["n_children"] > 0, ~state.is_removed)
    if tree.spreads_missing:
        heaviest = heaviest_branches(pruned.parent, pruned.weighted_n_node_samples)
        pruned = replace(pruned, missing_branch=np.where(pruned.feature < 0, STAYS, heaviest))
    if tree._met_gaps is not None and not np.array_equal(state.parents, tree.parent):
        # A raised subtree gets rows that it did not grow from.
        pruned = replace(pruned, _met_gaps=find_gaps(pruned, task.table, task.sample.rows))
    return under_priors(with_gains_of_children(pruned), task.weighing, task.params)


def _start(tree: Tree, task: Task) -> Pruning:
    rows = task.sample.rows
    n_rows = len(task.sample.rows)
    n_nodes = tree.node_count
    weights: Array = np.ones(task.table.n_rows)
    if len(task.sample.weights):
        weights[rows] = task.sample.weights
    frames = np.zeros(tree.max_depth + 4, FRAME)
    frames["stop"][1] = n_rows
    return Pruning(
        children=tree._paths.children.copy(),
        parents=tree.parent.copy(),
        is_removed=np.zeros(n_nodes, np.bool_),
        class_weights=np.zeros((n_nodes, tree.max_n_classes), np.int64),
        n_rows=np.zeros(n_nodes, np.int64),
        estimates=np.zeros(n_nodes),
        rows=rows.copy(),
        spare_rows=np.empty_like(rows),
        branches=np.empty(n_rows, np.int32),
        weights=weights,
        labels=task.sample.labels,
        saved_rows=np.empty(2 * n_rows, np.uint32),
        saved_weights=np.empty(2 * n_rows),
        branch_totals=np.empty((2 * n_nodes, 3), np.int64),
        trial_weights=np.empty(tree.max_n_classes, np.int64),
        leaf_costs=np.empty(tree.max_n_classes),
        frames=frames,
    )
