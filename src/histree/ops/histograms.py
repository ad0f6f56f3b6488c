"""Histograms of given rows or nodes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.backends.cpu.describe import describe
from histree.backends.cpu.histograms import count
from histree.backends.cpu.workers import Workers
from histree.data.limits import MAX_CLASSES, check_shape
from histree.data.targets import read_targets
from histree.data.weights import make_sample, read_weights
from histree.ops.binning import N_CODES
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SQUARES,
    BIN_SUM,
    BIN_WEIGHT,
    COUNT_JOB,
    GINI,
    NODE,
    SQUARED_ERROR,
    Array,
    Bins,
    Rules,
    bin_layout,
)


class _Selection(NamedTuple):
    """The rows to count, grouped by node."""

    codes: Array
    y: Array  # of all rows, unchecked
    weights: Array | None
    rows: Array
    sizes: Array  # of each node


def class_histograms(
    codes: ArrayLike,
    labels: ArrayLike,
    n_classes: int,
    *,
    sample_weight: ArrayLike | None = None,
    rows: ArrayLike | None = None,
    nodes: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Add up the weight of each class in each bin of each feature.

    Sums are taken in fixed point, so they do not depend on the order of the rows.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, such as `bin_features` returns.
    labels : array-like of int, of shape (n_samples,)
        Each row's class, from 0 to ``n_classes - 1``.
    n_classes : int
        The number of classes.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. Without them, the result counts rows.
    rows : array-like of int, default=None
        The rows to count, by default all. A row counts as often as it is named.
    nodes : array-like of int, of shape (n_samples,), default=None
        Each row's node, from 0, or -1 to leave it out. Every node gets its own histograms.
    n_jobs : int, default=None
        Threads, as for the estimators.

    Returns
    -------
    ndarray of shape (n_features, 256, n_classes)
        With `nodes`, there is a first axis of length ``max(nodes) + 1``.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import ops
    >>> codes = np.array([[0], [0], [1]], dtype=np.uint8)
    >>> ops.class_histograms(codes, [0, 1, 1], 2)[0, :2].tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """
    n_classes = parameters.integer("n_classes", n_classes, 1, MAX_CLASSES)
    selection = _select(codes, labels, sample_weight, rows, nodes)
    y = np.zeros(len(selection.codes), np.uint16)
    y[selection.rows] = _indices("labels", selection.y[selection.rows], 0, n_classes)
    histograms = _histograms(selection, y, Rules(GINI, n_classes), n_jobs)
    return histograms[0] if nodes is None else histograms


def target_histograms(
    codes: ArrayLike,
    targets: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    rows: ArrayLike | None = None,
    nodes: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Add up the weight, weight x target and weight x target**2 in each bin of each feature.

    Sums are taken in fixed point, so they do not depend on the order of the rows. Their
    rounding errors scale with the totals of the node, not with those of the bin.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, such as `bin_features` returns.
    targets : array-like of shape (n_samples,)
        Finite numbers.
    sample_weight, rows, nodes, n_jobs
        As for `class_histograms`.

    Returns
    -------
    ndarray of shape (n_features, 256, 3)
        With `nodes`, there is a first axis of length ``max(nodes) + 1``.
    """
    selection = _select(codes, targets, sample_weight, rows, nodes)
    y = np.zeros(len(selection.codes))
    if len(selection.rows):
        y[selection.rows] = read_targets(selection.y[selection.rows], len(selection.rows))
    histograms = _histograms(selection, y, Rules(SQUARED_ERROR, 0), n_jobs)
    return histograms[0] if nodes is None else histograms


def _indices(name: str, values: Any, least: int, stop: int) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise ValueError(f"{name} must be a vector of integers, not {array.ndim}-D {array.dtype}.")
    if array.size and not least <= array.min() <= array.max() < stop:
        raise ValueError(f"{name} must lie from {least} to {stop - 1}.")
    return array.astype(np.intp, copy=False)


def _select(codes: Any, y: Any, sample_weight: Any, rows: Any, nodes: Any) -> _Selection:
    codes, y = np.asarray(codes), np.asarray(y)
    if codes.ndim != 2 or codes.dtype != np.uint8:
        raise ValueError(f"codes must be a matrix of uint8, not {codes.ndim}-D {codes.dtype}.")
    check_shape(*codes.shape)
    n_rows = len(codes)
    if y.shape != (n_rows,) or (nodes is not None and np.shape(nodes) != (n_rows,)):
        raise ValueError(f"codes has {n_rows:,} rows, and needs a label, target or node for each.")
    rows = np.arange(n_rows) if rows is None else _indices("rows", rows, 0, n_rows)
    weights = None if sample_weight is None else read_weights(sample_weight, n_rows)
    if weights is not None:
        rows = rows[weights[rows] > 0]
    sizes = np.array([len(rows)])
    if nodes is not None:
        nodes = _indices("nodes", nodes, -1, 2**31)
        rows = rows[nodes[rows] >= 0]
        rows = rows[np.argsort(nodes[rows], kind="stable")]
        sizes = np.bincount(nodes[rows], minlength=nodes.max() + 1)
    return _Selection(np.require(codes, requirements=["C", "W"]), y, weights, rows, sizes)


def _histograms(selection: _Selection, y: Array, rules: Rules, n_jobs: int | None) -> Array:
    codes, sizes, n_jobs = selection.codes, selection.sizes, parameters.job_count(n_jobs)
    n_features, filled = codes.shape[1], np.flatnonzero(sizes)
    result = np.zeros((len(sizes), n_features, N_CODES, rules.n_classes or 3))
    if len(filled) == 0:
        return result
    sample, weight_unit = make_sample(y, selection.weights, selection.rows)
    rules = rules._replace(is_weighted=len(sample.weights) > 0)
    roots, jobs = np.zeros(len(filled), NODE), np.zeros(len(filled), COUNT_JOB)
    roots["stop"] = jobs["stop"] = np.cumsum(sizes[filled])
    roots["start"] = jobs["start"] = roots["stop"] - sizes[filled]
    jobs["node"] = jobs["add_to"] = np.arange(len(filled))
    jobs["take_from"] = -1

    n_channels, counter = bin_layout(rules)
    counts = np.empty((len(filled), n_features * N_CODES, n_channels), counter)
    offsets = np.arange(n_features + 1) * N_CODES
    bins = Bins(codes, np.empty((0, 0), np.uint8), offsets, np.empty(0), np.empty(0, np.bool_))
    with Workers(n_jobs) as workers:
        describe(roots, sample, rules, workers)
        count(jobs, roots, sample, bins, counts, workers)
    sums = _in_user_units(counts, roots[:, None], rules) * weight_unit
    result[filled] = sums.reshape(len(filled), *result.shape[1:])
    return result


def _in_user_units(counts: Array, nodes: Array, rules: Rules) -> Array:
    weight_unit = (nodes["weight_divisor"] / nodes["weight_factor"])[..., None]
    if rules.n_classes:
        return counts[..., : rules.n_classes] * weight_unit
    origin, weights = nodes["origin"], counts[..., BIN_WEIGHT]
    unit = nodes["target_divisor"] / nodes["target_factor"] / nodes["moment_factor"]
    sums = counts[..., BIN_SUM] * unit
    # The kernel rounds each square up by adding 1.
    squares = (counts[..., BIN_SQUARES] - counts[..., BIN_ROWS]) / nodes["square_factor"]
    weights, sums, squares = (v * weight_unit[..., 0] for v in (weights, sums, squares))
    squares = squares * unit * unit + origin * (2 * sums + origin * weights)
    return np.stack([weights, sums + origin * weights, squares], axis=-1)
