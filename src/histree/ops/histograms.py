"""Histograms of given rows or nodes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.backends.primitives import N_CODES
from histree.data.arrays import as_array, beside, namespace_of, to_host, working_beside
from histree.data.limits import MAX_CLASSES
from histree.data.targets import read_targets
from histree.data.weights import make_sample, read_weights
from histree.dispatch.devices import primitives_beside
from histree.ops.reading import read_codes, read_indices
from histree_kernels.criteria import GINI, SQUARED_ERROR
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SQUARES,
    BIN_SUM,
    BIN_WEIGHT,
    NODE,
    Array,
    SplitParams,
)


class _Selection(NamedTuple):
    """The rows to count, grouped by node."""

    codes: Array  # of all rows
    y: Array  # of all rows, unchecked
    weights: Array | None  # of all rows; None if all are 1
    rows: Array  # those of each node in turn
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
    """Count the rows of each class, or sum their weights, in each bin of each feature.

    The result does not depend on the order of the rows.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, as `bin_features` returns them.
    labels : array-like of int, of shape (n_samples,)
        The class of each row, from 0 to ``n_classes - 1``.
    n_classes : int
        The number of classes.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts. Weights must not be negative. None gives every row weight 1.
    rows : array-like of int, default=None
        The indices of the rows to count. A row that is listed twice counts twice. None counts all
        the rows.
    nodes : array-like of int, of shape (n_samples,), default=None
        The node that each row is in, counting from 0, or -1 to leave the row out. Each node gets
        its own histograms. None puts all the rows in one node.
    n_jobs : int, default=None
        The number of threads, as for the estimators.

    Returns
    -------
    ndarray of shape (n_features, 256, n_classes)
        The weight of each class in each bin. With `nodes`, there is an extra first axis of length
        ``max(nodes) + 1``.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import ops
    >>> codes = np.array([[0], [0], [1]], dtype=np.uint8)
    >>> ops.class_histograms(codes, [0, 1, 1], 2)[0, :2].tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """
    n_classes = parameters.integer("n_classes", n_classes, 1, MAX_CLASSES)
    params = SplitParams(GINI, n_classes)
    return _histograms(params, codes, labels, sample_weight, rows, nodes, n_jobs)


def target_histograms(
    codes: ArrayLike,
    targets: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    rows: ArrayLike | None = None,
    nodes: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Sum the weights, targets and squared targets in each bin of each feature.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, as `bin_features` returns them.
    targets : array-like of shape (n_samples,)
        The target of each row. Values must be finite.
    sample_weight, rows, nodes, n_jobs
        As for `class_histograms`.

    Returns
    -------
    ndarray of shape (n_features, 256, 3)
        The sums of ``weight``, ``weight * target`` and ``weight * target**2`` in each bin. With
        `nodes`, there is an extra first axis of length ``max(nodes) + 1``.

    Notes
    -----
    The result does not depend on the order of the rows, because the sums are taken in integers.
    Rounding errors are in proportion to the totals of the node, not those of the bin.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import ops
    >>> codes = np.array([[0], [0], [1]], dtype=np.uint8)
    >>> ops.target_histograms(codes, [1.0, 2.0, 5.0])[0, :2].round(3).tolist()
    [[2.0, 3.0, 5.0], [1.0, 5.0, 25.0]]
    """
    params = SplitParams(SQUARED_ERROR, 0)
    return _histograms(params, codes, targets, sample_weight, rows, nodes, n_jobs)


def _histograms(
    params: SplitParams, codes: Any, y: Any, weights: Any, rows: Any, nodes: Any, n_jobs: int | None
) -> Array:
    with (
        working_beside(codes, y, weights, rows, nodes),
        primitives_beside(codes, parameters.job_count(n_jobs)) as primitives,
    ):
        selection = _select(read_codes(codes), y, weights, rows, nodes)
        codes = selection.codes
        sizes = selection.sizes
        filled = np.flatnonzero(selection.sizes)
        shape = codes.shape[1], N_CODES, params.n_classes or 3
        result = namespace_of(codes).zeros((len(sizes), *shape))
        if len(filled):
            sample, unit = make_sample(
                _read_y(selection, params), selection.weights, selection.rows
            )
            params = params._replace(is_weighted=len(sample.weights) > 0)
            roots = np.zeros(len(filled), NODE)
            roots["stop"] = np.cumsum(sizes[filled])
            roots["start"] = roots["stop"] - sizes[filled]
            sums = _in_user_units(*primitives.count(codes, sample, params, roots), params) * unit
            result[beside(filled, codes)] = sums.reshape(len(filled), *shape)
        return result[0] if nodes is None else result


def _select(codes: Array, y: Any, weights: Any, rows: Any, nodes: Any) -> _Selection:
    n_rows = len(codes)
    y, rows, nodes = (v if v is None else beside(as_array(v), codes) for v in (y, rows, nodes))
    if y is None or y.shape != (n_rows,) or (nodes is not None and nodes.shape != (n_rows,)):
        raise ValueError(
            f"codes has {n_rows:,} rows, so labels or targets, and nodes if given, must be 1D "
            "arrays of that length."
        )
    rows = (
        namespace_of(codes).arange(n_rows)
        if rows is None
        else read_indices("rows", rows, 0, n_rows)
    )
    if weights is not None:
        weights = beside(read_weights(weights, n_rows), codes)
        rows = rows[weights[rows] > 0]
    sizes = np.array([len(rows)])
    if nodes is not None:
        nodes = read_indices("nodes", nodes, -1, 2**31)
        rows = rows[nodes[rows] >= 0]
        rows = rows[np.argsort(nodes[rows])]
        sizes = to_host(np.bincount(nodes[rows], minlength=int(nodes.max()) + 1))
    return _Selection(codes, y, weights, rows, sizes)


def _read_y(selection: _Selection, params: SplitParams) -> Array:
    """Check the labels or targets of the selected rows; the others' may be anything."""
    rows = selection.rows
    y = selection.y
    checked = namespace_of(y).zeros(len(y), np.uint16 if params.n_classes else np.float64)
    if params.n_classes:
        checked[rows] = read_indices("labels", y[rows], 0, params.n_classes).astype(np.uint16)
    else:
        checked[rows] = read_targets(y[rows], len(rows))
    return checked


def _in_user_units(counts: Array, nodes: Array, params: SplitParams) -> Array:
    def by_node(values: Array) -> Array:
        return beside(values[:, None].copy(), counts)

    weight_unit = by_node(nodes["weight_divisor"] / nodes["weight_factor"])
    if params.n_classes:
        return counts[..., : params.n_classes] * weight_unit[..., None]
    origin = by_node(nodes["origin"])
    square_factor = by_node(nodes["square_factor"])
    unit = by_node(nodes["target_divisor"] / nodes["target_factor"] / nodes["moment_factor"])
    weights = counts[..., BIN_WEIGHT] * weight_unit
    sums = counts[..., BIN_SUM] * unit * weight_unit
    # The kernel rounds each square up by adding 1.
    squares = (counts[..., BIN_SQUARES] - counts[..., BIN_ROWS]) / square_factor * weight_unit
    squares = squares * unit * unit + origin * (2 * sums + origin * weights)
    return np.stack([weights, sums + origin * weights, squares], axis=-1)
