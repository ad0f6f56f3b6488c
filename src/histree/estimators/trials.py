"""Choose the rows that a pruner judges a tree by: given ones, a share set aside, or folds."""

from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from histree.data.examples import Examples, Inputs
from histree.data.outputs import first_output
from histree.data.weights import make_sample, times_class_weights
from histree.estimators.costs import cost_parameters, with_priors
from histree.estimators.settings import TreeSettings
from histree.estimators.stand_in import stand_in
from histree.growing.task import Task
from histree.pruning.held_out import HeldOut, set_aside
from histree.pruning.scoring.rows import ScoredRows
from histree.pruning.sorted_rows import warn_of_sorted_rows
from histree_kernels.records import Array


class Fold(NamedTuple):
    """A tree to grow, and the rows to judge it by."""

    task: Task  # of the rows to train on
    held_out: HeldOut  # the rest


def hold_out(
    settings: TreeSettings,
    inputs: Inputs,
    examples: Examples,
    class_weights: Array | None,
    rows: Array | None = None,
) -> HeldOut:
    """Return rows on the host, weighted by class as the training rows were.

    `inputs` are what `examples` were read from. Any priors are the shares of all of those.
    """
    rows = np.arange(len(examples.y)) if rows is None else rows
    if examples.weights is not None:
        rows = rows[examples.weights[rows] > 0]
    estimator_of = partial(stand_in, settings, examples, class_weights)
    scored = ScoredRows(examples, inputs, rows, estimator_of)
    weights = times_class_weights(examples.weights, class_weights, examples.y)
    weights = with_priors(settings, examples, weights)
    return HeldOut(examples.table, *make_sample(examples.y, weights, rows), scored)


def set_share_aside(
    settings: TreeSettings, inputs: Inputs, examples: Examples, share: float
) -> Fold:
    """Hold out a share of the rows on the host whose weight is not 0."""
    weights = examples.weights
    rows = np.arange(examples.table.n_rows) if weights is None else np.flatnonzero(weights)
    seed = check_random_state(settings.random_state or 0).randint(2**31)
    train, test = set_aside(first_output(examples.y), rows, share, seed)
    held_out = hold_out(settings, inputs, examples, settings._class_weights(examples, train), test)
    return Fold(settings._task(examples, train), held_out)


def make_folds(
    settings: TreeSettings, inputs: Inputs, examples: Examples, cv: Any, groups: Any
) -> tuple[Fold, ...]:
    """Return a Fold for each split of rows on the host."""
    y = examples.y
    folds = []
    splitter = check_cv(cv, y, classifier=examples.classes is not None)
    is_weighty = np.ones(len(y), np.bool_) if examples.weights is None else examples.weights > 0
    # Folds that a number stands for are made as if the weightless rows were absent.
    rows = np.flatnonzero(is_weighty) if isinstance(cv, Integral) else np.arange(len(y))
    for train, test in _splits(splitter, y[rows], groups):
        train, test = rows[train], rows[test]
        if is_weighty[train].any() and is_weighty[test].any():
            seen = examples.as_seen_from(train)
            if cost_parameters(settings):  # a class that the fold lacks still has its costs
                seen = seen._replace(y=examples.y, classes=examples.classes)
            held_out = hold_out(settings, inputs, seen, settings._class_weights(seen, train), test)
            folds.append(Fold(settings._task(seen, train), held_out))
    if not folds:
        raise ValueError(
            "cv gives no fold that has both training rows and test rows. Pass another cv."
        )
    if isinstance(cv, Integral):  # whoever passes a splitter has chosen how the rows are parted
        warn_of_sorted_rows(examples, [fold.held_out.sample.rows for fold in folds])
    return tuple(folds)


def _splits(splitter: Any, y: Array, groups: Any) -> Iterator[tuple[Array, Array]]:
    try:
        yield from splitter.split(np.empty((len(y), 1)), y, groups)
    except ValueError as error:
        raise ValueError(
            f"Cost-complexity pruning cannot split n_samples={len(y)} rows into cross-validation "
            "folds. Pass validation rows, or give CostComplexity another cv or a fixed alpha. The "
            f"splitter reported: {error}"
        ) from error
