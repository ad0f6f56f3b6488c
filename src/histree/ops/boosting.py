"""What a home-made booster needs: histograms of gradients, their scores, and a partition."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.backends.primitives import N_CODES
from histree.data.arrays import as_array, beside, namespace_of, to_host, working_beside
from histree.dispatch.devices import primitives_beside
from histree.ops.reading import read_codes, read_indices
from histree_kernels.boosting import GRADIENT_BITS, MOST_EXPONENT_OF_TWO, VALUE_BITS, factor_for
from histree_kernels.records import Array


def gradient_histograms(
    codes: ArrayLike,
    gradients: ArrayLike,
    hessians: ArrayLike | None = None,
    *,
    nodes: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Sum the gradients and hessians, and count the rows, in each bin of each feature.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, as `bin_features` returns them.
    gradients : array-like of shape (n_samples,)
        The gradient of the loss for each row, already multiplied by any sample weight. Values must
        be finite.
    hessians : array-like of shape (n_samples,), default=None
        The hessian for each row, in the same form. Values must not be negative. None uses 1 for
        every row.
    nodes : array-like of int, of shape (n_samples,), default=None
        The node that each row is in, counting from 0, or -1 to leave the row out. Each node gets
        its own histograms. None puts all the rows in one node.
    n_jobs : int, default=None
        The number of threads, as for the estimators.

    Returns
    -------
    ndarray of shape (n_features, 256, 3)
        The sum of gradients, the sum of hessians and the number of rows in each bin. With `nodes`,
        there is an extra first axis of length ``max(nodes) + 1``.

    Notes
    -----
    The result does not depend on the order of the rows or on the device, because the sums are taken
    in integers. For that, each gradient is rounded by at most 2**-21 of the largest gradient, and
    each hessian by at most 2**-18 of the largest hessian.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import ops
    >>> codes = np.array([[0], [0], [1]], dtype=np.uint8)
    >>> ops.gradient_histograms(codes, [0.5, 1.0, -2.0])[0, :2].tolist()
    [[1.5, 2.0, 2.0], [-2.0, 1.0, 1.0]]
    """
    with (
        working_beside(codes, gradients, hessians, nodes),
        primitives_beside(codes, parameters.job_count(n_jobs)) as primitives,
    ):
        matrix = read_codes(codes)
        xp = namespace_of(matrix)
        first, _, largest = _numbers("gradients", gradients, matrix)
        second, least, heaviest = _numbers(
            "hessians", xp.full(len(matrix), 1.0) if hessians is None else hessians, matrix
        )
        if least < 0:
            raise ValueError("hessians must not be negative.")
        owners = xp.zeros(len(matrix), np.intp) if nodes is None else _nodes(nodes, matrix, 2**31)
        n_nodes = int(owners.max()) + 1
        factors = (
            factor_for(largest, GRADIENT_BITS - 1),
            factor_for(heaviest, VALUE_BITS - GRADIENT_BITS),
        )
        if n_nodes == 0:
            return xp.zeros((0, matrix.shape[1], N_CODES, 3))
        sums = primitives.count_gradients(matrix, first, second, owners, n_nodes, factors)
        histograms = sums / beside(np.array([*factors, 1.0]), matrix)
        return histograms[0] if nodes is None else histograms


def score_gradients(
    histograms: ArrayLike,
    *,
    l2_regularization: float = 0.0,
    min_samples_leaf: int = 1,
    min_hessian_leaf: float = 0.0,
    missing_go_to_left: bool = False,
) -> Array:
    """Compute the gain of a split after each bin, as gradient boosting does.

    If G and H are the sums of the gradients and hessians of some rows, their leaf value is
    ``-G / (H + l2_regularization)`` and their score is ``G**2 / (H + l2_regularization)``. A
    split's gain is the scores of its two sides minus the score of all the rows.

    Parameters
    ----------
    histograms : array-like of shape (..., 256, 3)
        The result of `gradient_histograms`, or a sum or difference of such results.
    l2_regularization : float, default=0.0
        The L2 penalty on leaf values. Raise it to lower the gain of splits with a small side.
    min_samples_leaf : int, default=1
        The minimum number of rows on each side.
    min_hessian_leaf : float, default=0.0
        The minimum sum of hessians on each side.
    missing_go_to_left : bool, default=False
        Whether missing values (the bin `MISSING_CODE`) go left instead of right.

    Returns
    -------
    ndarray of shape (..., 255)
        Element ``[..., b]`` is the gain if bins 0 to b go left, or NaN if a side is too small.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import ops
    >>> codes = np.array([[0], [0], [1], [1]], dtype=np.uint8)
    >>> histograms = ops.gradient_histograms(codes, [1.0, 1.0, -1.0, -1.0])
    >>> ops.score_gradients(histograms)[0, :2].tolist()
    [4.0, nan]
    """
    l2 = parameters.real("l2_regularization", l2_regularization)
    least_rows = parameters.integer("min_samples_leaf", min_samples_leaf, 1)
    least_hessian = parameters.real("min_hessian_leaf", min_hessian_leaf)
    goes_left = parameters.flag("missing_go_to_left", missing_go_to_left)
    sums = as_array(histograms)
    if sums.shape[-2:] != (N_CODES, 3):
        raise ValueError(f"histograms must have the shape (..., {N_CODES}, 3), not {sums.shape}.")
    with working_beside(sums), np.errstate(divide="ignore", invalid="ignore"):
        if not np.isfinite(sums).all():
            raise ValueError("histograms must be finite.")
        running = [np.cumsum(sums[..., i].astype(np.float64), axis=-1) for i in range(3)]
        whole = [own[..., -1:] for own in running]
        left = [own[..., :-1] + sums[..., -1:, i] * goes_left for i, own in enumerate(running)]
        right = [total - own for total, own in zip(whole, left, strict=True)]
        gains = -whole[0] * whole[0] / (whole[1] + l2)
        for gradient, hessian, n_rows in left, right:
            is_allowed = (n_rows >= least_rows) & (hessian >= least_hessian) & (hessian + l2 > 0)
            gains = gains + np.where(is_allowed, gradient * gradient / (hessian + l2), np.nan)
        return gains


def partition_rows(
    codes: ArrayLike,
    nodes: ArrayLike,
    features: ArrayLike,
    last_bins: ArrayLike,
    *,
    missing_go_to_left: ArrayLike = False,
    n_jobs: int | None = None,
) -> Array:
    """Apply one split to each node, and return the child that each row goes to.

    The left child of node i is numbered ``2 * i``, and the right child ``2 * i + 1``.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, as `bin_features` returns them.
    nodes : array-like of int, of shape (n_samples,)
        The node that each row is in, counting from 0. A row marked -1 stays -1.
    features : array-like of int, of shape (n_nodes,)
        The feature that each node splits on, or -1 to send all its rows left.
    last_bins : array-like of int, of shape (n_nodes,)
        For each node, the highest bin that goes left.
    missing_go_to_left : bool or array-like of shape (n_nodes,), default=False
        Whether missing values (the bin `MISSING_CODE`) go left instead of right.
    n_jobs : int, default=None
        The number of threads, as for the estimators.

    Returns
    -------
    ndarray of shape (n_samples,)
        The new node of each row.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import ops
    >>> codes = np.array([[0], [1], [2]], dtype=np.uint8)
    >>> ops.partition_rows(codes, nodes=[0, 0, 0], features=[0], last_bins=[1]).tolist()
    [0, 0, 1]
    """
    with (
        working_beside(codes, nodes, features, last_bins, missing_go_to_left),
        primitives_beside(codes, parameters.job_count(n_jobs)) as primitives,
    ):
        matrix = read_codes(codes)
        tested = read_indices("features", np.asarray(to_host(features)), -1, matrix.shape[1])
        limits = read_indices("last_bins", np.asarray(to_host(last_bins)), 0, N_CODES - 1)
        sides = np.asarray(to_host(missing_go_to_left))
        if (
            limits.shape != tested.shape
            or sides.shape not in ((), tested.shape)
            or sides.dtype != bool
        ):
            raise ValueError(
                f"features has length {len(tested):,}, so last_bins must have that length too, and "
                "missing_go_to_left must be one boolean or that many booleans."
            )
        splits = tested.copy(), limits.copy(), np.full(tested.shape, sides)
        return primitives.send_to_children(matrix, _nodes(nodes, matrix, len(tested)), *splits)


def _by_row(name: str, values: Any, codes: Array) -> Array:
    array = beside(as_array(values), codes)
    if array.shape != (len(codes),):
        raise ValueError(f"codes has {len(codes):,} rows, but {name} has the shape {array.shape}.")
    return array


def _nodes(nodes: Any, codes: Array, stop: int) -> Array:
    owners = read_indices("nodes", _by_row("nodes", nodes, codes), -1, stop)
    return namespace_of(codes).ascontiguousarray(owners)


def _numbers(name: str, values: Any, codes: Array) -> tuple[Array, float, float]:
    """Return doubles, the least of them, and the largest magnitude."""
    array = _by_row(name, values, codes)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numbers, not {array.dtype}.")
    least, most = float(array.min()), float(array.max())
    if not max(-least, most) < 2.0**MOST_EXPONENT_OF_TWO:  # which NaN is not either
        raise ValueError(f"{name} must be finite, and below 2**{MOST_EXPONENT_OF_TWO}.")
    doubles = namespace_of(codes).ascontiguousarray(array.astype(np.float64, copy=False))
    return doubles, least, max(-least, most)
