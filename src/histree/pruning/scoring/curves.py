"""Score each of a tree's nested subtrees: in one pass if the metric allows, or else one by one."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np

from histree.pruning.scoring.calls import call_scorer, with_pruned_trees, with_reached_nodes
from histree.pruning.scoring.class_metrics import CLASS_METRICS
from histree.pruning.scoring.collapse import Collapse, Nested, follow
from histree.pruning.scoring.rows import ScoredRows
from histree.pruning.scoring.scorer import Recipe, Scorer
from histree.pruning.scoring.target_metrics import TARGET_METRICS
from histree.pruning.weakest_links import WeakestLinks
from histree.tree.structure import Tree
from histree.user_warnings import warn
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array

_RESAMPLES = 100  # which give a standard error to about 7%


def mean_scores(
    scorer: Scorer,
    tests: Sequence[tuple[WeakestLinks, ScoredRows]],
    alphas: Array,
    criterion: Criterion,
) -> tuple[Array, Array]:
    """Return the mean of the tests' scores at each of some rising alphas, and its standard error.

    The error of a single test is NaN.
    """
    if tests[0][1].examples.weights is not None and not scorer.takes_weights:
        warn(
            f"scoring={scorer.name} does not accept sample_weight, so the held-out rows are scored "
            "without their weights."
        )
    scores = np.array(
        [
            _scores(scorer, Nested(links.tree, links.falls(alphas), len(alphas)), rows, criterion)
            for links, rows in tests
        ]
    )
    means = scores.mean(axis=0)
    n_failed = np.count_nonzero(np.isnan(means))
    if n_failed == len(means):
        raise ValueError(
            f"scoring={scorer.name} fails or gives NaN for every tree in at least one fold. Use "
            "another scoring or cv."
        )
    if n_failed:
        warn(
            f"scoring={scorer.name} fails or gives NaN for {n_failed:,} of {len(means):,} trees, "
            "so pruning chooses among the others."
        )
    if len(tests) == 1:
        return means, np.full(len(alphas), np.nan)
    with np.errstate(invalid="ignore"):  # a score may be infinite
        return means, scores.std(axis=0, ddof=1) / np.sqrt(len(tests))


def bootstrap_error(scorer: Scorer, tree: Tree, rows: ScoredRows, criterion: Criterion) -> float:
    """Return the standard error of one tree's score on one set of rows."""
    generator = np.random.default_rng(0)
    whole = Nested(tree, falls=(tree.feature >= 0).astype(np.intp), n_steps=1)
    scores = [
        _scores(scorer, whole, rows.resampled(generator), criterion) for _ in range(_RESAMPLES)
    ]
    return float(np.std(scores, ddof=1))


def _scores(scorer: Scorer, nested: Nested, rows: ScoredRows, criterion: Criterion) -> Array:
    """Return each step's score, by the quickest way that gives what the scorer would."""
    recipe = scorer.recipe
    if recipe is None or (collapse := follow(nested, rows)) is None:
        calls = with_pruned_trees(scorer, nested, rows, criterion)
        return call_scorer(scorer, calls, rows, nested.n_steps)
    in_one_pass = _target_metric if rows.examples.classes is None else _class_metric
    if (values := in_one_pass(recipe, collapse, rows)) is not None:
        return recipe.sign * values
    calls = with_reached_nodes(recipe.method, collapse, rows, criterion)
    return call_scorer(scorer, calls, rows, nested.n_steps)


def _class_metric(recipe: Recipe, collapse: Collapse, rows: ScoredRows) -> Array | None:
    """Return a classifier's metric at each step, or None if only the scorer can tell."""
    metric = _look_up(CLASS_METRICS.get(recipe.method, {}), recipe)
    if metric is None or rows.examples.y.ndim > 1:
        return None
    try:
        signature(metric).bind(None, **recipe.options)
    except TypeError:  # it has an option that only scikit-learn knows
        return None
    return metric(collapse.class_groups(rows.labels(), rows.examples.classes), **recipe.options)


def _target_metric(recipe: Recipe, collapse: Collapse, rows: ScoredRows) -> Array | None:
    """Do the same for a regression, as the mean over its outputs."""
    metric = _look_up(TARGET_METRICS, recipe)
    if metric is None or recipe.method != "predict" or recipe.options:
        return None
    outputs = rows.examples.y[rows.rows].reshape(len(rows.rows), -1).T
    by_output = []
    for y, values in zip(outputs, collapse.nested.tree.value[:, :, 0].T, strict=True):
        if (means := metric(collapse, y, values)) is None:
            return None
        by_output.append(means)
    return np.mean(by_output, axis=0)


def _look_up(twins: Mapping[Any, Any], recipe: Recipe) -> Any:
    """Return the twin of a metric, which may be a callable object that has no hash."""
    return next((twin for metric, twin in twins.items() if metric is recipe.metric), None)
