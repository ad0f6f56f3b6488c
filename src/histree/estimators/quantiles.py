"""Keep a regression forest's targets at its fit, and predict quantiles from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from histree.data.arrays import beside, to_host, working_beside
from histree.data.examples import Examples
from histree.estimators.single_tree import BaseTree
from histree.model.members import mark_of
from histree.model.predictor import Predictor, apply_tree
from histree.model.quantiles import LeafTargets, find_quantiles, list_targets
from histree_kernels.records import LIGHTEST, Array


def keep_targets(
    members: Sequence[BaseTree], examples: Examples, n_jobs: int | None
) -> LeafTargets:
    """Send all the rows down every tree, whether it drew them or not. They are on the host."""
    rows = np.argsort(examples.y, kind="stable")
    weights = np.empty(0)
    if examples.weights is not None:
        rows = rows[examples.weights[rows] > 0]
        own = examples.weights[rows]
        if own.min() < own.max():
            weights = np.maximum(own / own.max(), LIGHTEST)  # so that no sum overflows
    trees = [member.tree_ for member in members]
    return list_targets(
        marks=list(map(mark_of, members)),
        node_counts=[tree.node_count for tree in trees],
        leaves=(apply_tree(tree, examples.table, n_jobs)[rows] for tree in trees),
        targets=examples.y[rows],
        weights=weights,
    )


def predict_quantiles(forest: Any, X: Any, quantiles: Any) -> Array:
    """Return the quantiles of each row, by a forest that no other thread can refit."""
    predictor: Predictor = forest._predictor()
    kept = vars(forest).get("_leaf_targets_")
    if kept is None:
        raise ValueError(
            "predict_quantiles needs the training targets, which this forest did not keep. Fit it "
            "with keep_targets=True."
        )
    levels = _read_quantiles(quantiles)
    places = _places_of(forest.estimators_, kept)
    with working_beside(X):
        table = predictor.read(X)
        leaves = np.empty((len(places), table.n_rows), np.int32)
        for tree, own in zip(predictor.model.trees, leaves, strict=True):
            own[:] = to_host(apply_tree(tree, table, predictor.n_jobs))
        found = find_quantiles(kept, places, leaves, levels.ravel(), predictor.n_jobs)
        return beside(found.reshape(table.n_rows, *levels.shape), table.blocks[0])


def _read_quantiles(quantiles: Any) -> Array:
    try:
        levels = np.asarray(to_host(quantiles))
    except ValueError:  # a ragged list
        levels = np.empty(0)
    is_listed = levels.dtype.kind in "iuf" and levels.ndim <= 1 and levels.size > 0
    if not is_listed or not np.all((levels >= 0) & (levels <= 1)):
        raise ValueError(
            "quantiles must be a number from 0 to 1, or a sequence of such numbers, not "
            f"{quantiles!r}."
        )
    return levels.astype(np.float64)


def _places_of(members: Sequence[BaseTree], kept: LeafTargets) -> list[int]:
    """Return where each member is among the trees whose targets were kept."""
    places = {mark: place for place, mark in enumerate(kept.marks)}
    marks = list(map(mark_of, members))
    for i, mark in enumerate(marks):
        if mark not in places:
            raise ValueError(
                f"estimators_[{i}] was added or changed after the fit, so the targets in its "
                "leaves are not known. Fit again with keep_targets=True; warm_start=True keeps "
                "the trees."
            )
    return [places[mark] for mark in marks]
