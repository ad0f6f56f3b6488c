"""Send some rows down a tree, and total them at the nodes where they come to rest."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from histree.data.arrays import to_host, working_beside
from histree.data.examples import Inputs
from histree.data.lazy import refuse_collections
from histree.data.targets import as_targets, match_labels, read_labels
from histree.data.weights import read_weights
from histree.export.description import plain_labels
from histree.model.predictor import Predictor, apply_tree
from histree.tree.structure import Tree
from histree_kernels.records import BY_LIST, NO_BRANCH, STAYS, Array


class Tallies(NamedTuple):
    """Totals of the rows whose weight is not 0. Each array has a row for each node."""

    n_rows: Array  # that come to rest there
    n_undecided: Array  # those of them that do not meet the node's rule as it is worded
    weights: Array  # of all of them; their number, if they have no weights
    labels: list[Any]  # the model's classes and then any others in y; none without y's labels
    class_rows: Array  # a column for each label
    sums: Array  # the weight of each label, or the weighted sum of the targets; no column without y


def read_tally_weights(given: Any, n_rows: int) -> Array:
    """Return a weight for each row, on the host, even if none were given."""
    weights = read_weights(1.0 if given is None else to_host(given), n_rows)
    if not weights.any():
        raise ValueError("All weights are zero; at least one row needs a non-zero weight.")
    return weights


def tally(predictor: Predictor, inputs: Inputs, show_missing: bool) -> Tallies:
    """Count each row once, at the node that ``apply`` gives it."""
    refuse_collections("export_rules", *inputs)
    tree = predictor.model.tree
    with working_beside(*inputs):
        table = predictor.read(inputs.X)
        nodes = to_host(apply_tree(tree, table, predictor.n_jobs))
        by_words = to_host(apply_tree(_as_worded(tree, show_missing), table, predictor.n_jobs))
        y = to_host(inputs.y)
        weights = read_tally_weights(inputs.weights, len(nodes))
    counts = (weights > 0).astype(np.float64)

    def by_node(amounts: Array, columns: Array | int = 0, width: int = 1) -> Array:
        cells = np.bincount(nodes * width + columns, amounts, tree.node_count * width)
        return cells.reshape(tree.node_count, width)

    labels: list[Any] = []
    class_rows = sums = np.empty((tree.node_count, 0))
    if y is not None and predictor.model.classes is None:
        sums = by_node(weights * as_targets(y, len(nodes)))
    elif y is not None:
        labels, positions = _read_labels(y, len(nodes), predictor.model.classes)
        class_rows = by_node(counts, positions, len(labels))
        sums = by_node(weights, positions, len(labels))
    return Tallies(
        n_rows=by_node(counts)[:, 0].astype(np.int64),
        n_undecided=by_node(counts * (nodes != by_words))[:, 0].astype(np.int64),
        weights=by_node(weights)[:, 0],
        labels=labels,
        class_rows=class_rows.astype(np.int64),
        sums=sums,
    )


def _read_labels(y: Any, n_rows: int, classes: Array) -> tuple[list[Any], Array]:
    """Return the classes followed by y's other labels, and each row's position among those."""
    found, codes = read_labels(y, n_rows)
    positions = match_labels(found, len(found), classes, needs_any=False).astype(np.intp)
    is_new = positions == len(classes)
    positions[is_new] += np.arange(np.count_nonzero(is_new))
    return plain_labels(classes) + plain_labels(found[is_new]), positions[codes]


def _as_worded(tree: Tree, show_missing: bool) -> Tree:
    """Return the tree in which a row stays at the first split whose words do not cover it."""
    is_surrogate = tree._tests["agreement"] > 0
    has_one_branch = np.full(tree.node_count, not tree.spreads_missing)  # for missing values
    has_one_branch[tree._tests["node"][is_surrogate]] = False
    has_one_branch &= tree.missing_branch >= 0
    # The words name the categories that a test does not list, even if they leave "or missing" out.
    tests = tree._tests[~is_surrogate]
    is_open = (tests["kind"] == BY_LIST) & (tests["other_branch"] == NO_BRANCH)
    is_open &= has_one_branch[tests["node"]]
    tests["other_branch"][is_open] = tree.missing_branch[tests["node"][is_open]]
    is_told = has_one_branch
    if tree._met_gaps is not None and not show_missing:
        is_told = has_one_branch & tree._met_gaps
    missing_branch = np.where(is_told, tree.missing_branch, STAYS)
    return replace(tree, missing_branch=missing_branch, spreads_missing=False, _tests=tests)
