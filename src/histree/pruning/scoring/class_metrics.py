"""scikit-learn's usual metrics of a classifier, at every step of a collapse.

Each takes those of its namesake's options that it knows. It returns None for a case that it leaves
to the scorer itself, as it does those for which scikit-learn has an error or a warning.
"""

from collections.abc import Callable
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn import metrics

from histree.pruning.scoring.collapse import ClassGroups
from histree.pruning.scoring.ranking import average_precisions, roc_areas
from histree_kernels.records import Array

Metric: TypeAlias = Callable[..., Array | None]


class _Confusion(NamedTuple):
    """Weights, with a column for each label."""

    hits: Array  # by step: of the rows that are rightly given the label
    predicted: Array  # by step: of all that are given it
    true: Array  # of all that have it


def _confusion(groups: ClassGroups) -> _Confusion:
    width = len(groups.totals)
    hits = groups.weights[np.arange(len(groups.predicted)), groups.predicted]
    return _Confusion(
        hits=groups.runs.sums(hits, groups.predicted, width),
        predicted=groups.runs.sums(groups.weights.sum(axis=1), groups.predicted, width),
        true=groups.totals,
    )


def _ratio(top: Array, bottom: Array, otherwise: float = 0.0) -> Array:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)


def _accuracy(groups: ClassGroups) -> Array:
    return _confusion(groups).hits.sum(axis=1) / groups.totals.sum()


def _balanced_accuracy(groups: ClassGroups) -> Array:
    hits, _, true = _confusion(groups)
    return _ratio(hits, true)[:, true > 0].mean(axis=1)


def _matthews(groups: ClassGroups) -> Array:
    hits, predicted, true = _confusion(groups)
    total = predicted.sum(axis=1)
    covariance = hits.sum(axis=1) * total - predicted @ true
    predicted_variance = total**2 - np.square(predicted).sum(axis=1)
    true_variance = true.sum() ** 2 - np.square(true).sum()
    is_constant = np.count_nonzero(predicted, axis=1) == 1
    spread = np.sqrt(np.maximum(predicted_variance * true_variance, 0.0))
    return _ratio(covariance, np.where(is_constant, 0.0, spread))


def _averaged(
    fraction: Callable[[Array, Array, Array], tuple[Array, Array]],
    groups: ClassGroups,
    *,
    average: Any = "binary",
    pos_label: Any = 1,
    zero_division: Any = "warn",
) -> Array | None:
    """Average over the labels a fraction, whose two parts are linear in the _Confusion."""
    if zero_division not in ("warn", 0, 1):
        return None
    otherwise = float(zero_division == 1)
    hits, predicted, true = _confusion(groups)
    top, bottom = np.broadcast_arrays(*fraction(hits, predicted, true))
    if average == "micro":
        return _ratio(top.sum(axis=1), bottom.sum(axis=1), otherwise)
    by_label = _ratio(top, bottom, otherwise)
    if average == "macro":
        return np.average(by_label, axis=1, weights=(predicted > 0) | (true > 0))
    if average == "weighted":
        return by_label @ true / true.sum()
    positive = _positive_class(groups, pos_label)
    return by_label[:, positive] if average == "binary" and positive is not None else None


def _f_beta(groups: ClassGroups, *, beta: float, **options: Any) -> Array | None:
    def fraction(hits: Array, predicted: Array, true: Array) -> tuple[Array, Array]:
        return (1 + beta**2) * hits, beta**2 * true + predicted

    is_known = options.keys() <= {"average", "pos_label", "zero_division"}
    return _averaged(fraction, groups, **options) if is_known and 0 <= beta < np.inf else None


def _positive_class(groups: ClassGroups, pos_label: Any) -> int | None:
    """Return the position of a label, if it is one of exactly two."""
    classes = groups.classes.tolist()
    is_binary = len(classes) == len(groups.totals) == 2
    return classes.index(pos_label) if is_binary and pos_label in classes else None


def _has_its_classes(groups: ClassGroups) -> bool:
    """Tell whether the rows have all of the tree's classes, at least two, and no others."""
    return len(groups.classes) == len(groups.totals) > 1 and bool(groups.totals.all())


def _log_loss(groups: ClassGroups) -> Array | None:
    if not _has_its_classes(groups):
        return None
    least = np.finfo(np.float64).eps
    losses = -np.log(np.clip(groups.shares, least, 1 - least))
    return groups.runs.total((groups.weights * losses).sum(axis=1)) / groups.totals.sum()


def _brier(groups: ClassGroups, *, pos_label: Any = None) -> Array | None:
    is_label_wrong = pos_label is not None and _positive_class(groups, pos_label) is None
    if is_label_wrong or not _has_its_classes(groups):
        return None
    others = groups.weights.sum(axis=1, keepdims=True) - groups.weights
    losses = groups.weights * (1 - groups.shares) ** 2 + others * groups.shares**2
    means = groups.runs.total(losses.sum(axis=1)) / groups.totals.sum()
    return means / 2 if len(groups.classes) == 2 else means


def _roc_auc(
    groups: ClassGroups, *, multi_class: Any = "raise", average: Any = "macro"
) -> Array | None:
    def area(label: int, others: list[int]) -> Array:
        positive = groups.weights[:, label]
        negative = groups.weights[:, others].sum(axis=1)
        return roc_areas(groups.runs, groups.shares[:, label], positive, negative)

    if average not in ("macro", "weighted") or not _has_its_classes(groups):
        return None
    totals = groups.totals
    labels = range(len(totals))
    if len(labels) == 2:
        return area(1, [0])
    if multi_class == "ovr":
        contests = [(k, [other for other in labels if other != k]) for k in labels]
        sizes = totals
    elif multi_class == "ovo":
        contests = [(k, [other]) for k, other in permutations(labels, 2)]
        sizes = np.array([totals[k] + totals[other] for k, (other,) in contests])
    else:
        return None
    areas = [area(*contest) for contest in contests]
    return np.average(areas, axis=0, weights=sizes if average == "weighted" else None)


def _average_precision(groups: ClassGroups, *, pos_label: Any = 1) -> Array | None:
    label = _positive_class(groups, pos_label)
    if label is None or not _has_its_classes(groups):
        return None
    weights = groups.weights
    return average_precisions(
        groups.runs, groups.shares[:, label], weights[:, label], weights.sum(axis=1)
    )


_OF_LABELS: dict[Any, Metric] = {
    metrics.accuracy_score: _accuracy,
    metrics.balanced_accuracy_score: _balanced_accuracy,
    metrics.matthews_corrcoef: _matthews,
    metrics.precision_score: partial(_f_beta, beta=0),
    metrics.f1_score: partial(_f_beta, beta=1),
    metrics.fbeta_score: _f_beta,
    metrics.recall_score: partial(_averaged, lambda hits, _, true: (hits, true)),
    metrics.jaccard_score: partial(
        _averaged, lambda hits, predicted, true: (hits, predicted + true - hits)
    ),
}
_OF_PROBABILITIES: dict[Any, Metric] = {
    metrics.log_loss: _log_loss,
    metrics.brier_score_loss: _brier,
    metrics.roc_auc_score: _roc_auc,
    metrics.average_precision_score: _average_precision,
}
# By the estimator's method whose results they judge, and then by scikit-learn's function.
CLASS_METRICS = {"predict": _OF_LABELS, "predict_proba": _OF_PROBABILITIES}
