"""Score nested trees by calling the scorer for each. That serves any scorer, and any tree."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from histree.pruning.scoring.collapse import Collapse, Nested
from histree.pruning.scoring.rows import Reached, ScoredRows
from histree.pruning.scoring.scorer import Scorer
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array


class Calls(NamedTuple):
    """What a scorer is to be called with."""

    steps: Array  # rising from 0: those at which its score may change
    arguments: Callable[[Array], Iterator[tuple[Any, Any]]]  # the estimator and X, at some of them


def with_pruned_trees(
    scorer: Scorer, nested: Nested, rows: ScoredRows, criterion: Criterion
) -> Calls:
    """Cut out each tree, and let the scorer send the rows down it."""
    if scorer.recipe is None and rows.inputs.X is None:
        raise ValueError(
            "In AdaBoost, scoring must be a name or the result of make_scorer, not the plain "
            f"callable {scorer.name}."
        )
    # scikit-learn's own scorers only hand X to the estimator, so it need not be read each time.
    X = rows.given_X() if scorer.recipe is None else rows.table()

    def arguments(steps: Array) -> Iterator[tuple[Any, Any]]:
        return ((rows.estimator_of(tree, criterion), X) for tree in nested.trees_at(steps))

    return Calls(nested.steps_of(nested.tree.feature >= 0), arguments)


def with_reached_nodes(
    method: str, collapse: Collapse, rows: ScoredRows, criterion: Criterion
) -> Calls:
    """Move the rows up the whole tree. That suits a scorer that sees only what a method returns."""
    tree = collapse.nested.tree
    estimator = rows.estimator_of(tree, criterion)
    sees_classes = method == "predict" and rows.examples.classes is not None

    def arguments(steps: Array) -> Iterator[tuple[Any, Any]]:
        return ((estimator, Reached(nodes)) for nodes in collapse.nodes_at(steps))

    return Calls(collapse.changing_steps(tree._majority if sees_classes else tree.value), arguments)


def call_scorer(scorer: Scorer, calls: Calls, rows: ScoredRows, n_steps: int) -> Array:
    """Return each step's score. As in a grid search, that of a call that fails is NaN."""
    y = rows.given_y()
    weights = rows.weights()
    options = {"sample_weight": weights} if weights is not None and scorer.takes_weights else {}
    last_error = None

    def scores_at(steps: Array) -> Iterator[float]:
        nonlocal last_error
        for estimator, X in calls.arguments(steps):
            try:
                score = scorer.call(estimator, X, y, **options)
            except Exception as error:
                last_error = error
                score = np.nan
            yield _as_number(scorer, score)

    steps = calls.steps
    ends = list(scores_at(np.unique(steps[[0, -1]])))
    if np.isnan(ends).all():  # then thousands of further calls would most likely be in vain
        cause = last_error or "it gives NaN, as ROC AUC does when a fold has no rows of some class."
        raise ValueError(
            f"scoring={scorer.name} cannot score the held-out rows: {cause}"
        ) from last_error
    scores = [ends[0], *scores_at(steps[1:-1]), *ends[1:]]
    return np.repeat(scores, np.diff(steps, append=n_steps))


def _as_number(scorer: Scorer, score: Any) -> float:
    number = np.asarray(score)
    if number.size != 1 or number.dtype.kind not in "biuf":
        raise ValueError(f"scoring={scorer.name} must return one number, not {score!r:.80}.")
    return float(number.item())
