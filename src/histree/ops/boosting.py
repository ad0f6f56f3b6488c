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
    """Add up the gradients, the hessians and the rows in each bin of each feature.

    Sums are taken in fixed point, so they do not depend on the order of the rows or on the device.
    Each gradient is first rounded by at most 2**-21 of the largest, and each hessian by 2**-18.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, such as `bin_features` returns.
    gradients : array-like of shape (n_samples,)
        Finite numbers, with any weights multiplied in.
    hessians : array-like of shape (n_samples,), default=None
        The same, but not negative. None makes each 1.
    nodes : array-like of int, of shape (n_samples,), default=None
        Each row's node, from 0, or -1 to leave it out. Every node gets its own histograms.
    n_jobs : int, default=None
        Threads, as for the estimators.

    Returns
    -------
    ndarray of shape (n_features, 256, 3)
        With `nodes`, there is a first axis of length ``max(nodes) + 1``.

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
    """Score the cut after every bin, as gradient boosting does.

    With sums G and H of gradients and hessians, a leaf's value is ``-G / (H + l2_regularization)``.
    A cut gains ``G**2 / (H + l2_regularization)`` of both its sides, less that of the whole.

    Parameters
    ----------
    histograms : array-like of shape (..., 256, 3)
        From `gradient_histograms`, or sums and differences of those.
    l2_regularization : float, default=0.0
        Is added to each sum of hessians.
    min_samples_leaf : int, default=1
        The fewest rows on each side.
    min_hessian_leaf : float, default=0.0
        The least sum of hessians on each side.
    missing_go_to_left : bool, default=False
        The side that takes the bin `MISSING_CODE`.

    Returns
    -------
    ndarray of shape (..., 255)
        At ``[..., b]``, the gain if bins up to b go left; NaN if a side is too small.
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
    """Send each row from its node i to the left child, 2 i, or to the right one, 2 i + 1.

    Parameters
    ----------
    codes : ndarray of uint8, of shape (n_samples, n_features)
        Bin numbers, such as `bin_features` returns.
    nodes : array-like of int, of shape (n_samples,)
        Each row's node, from 0. A row of -1 keeps that.
    features : array-like of int, of shape (n_nodes,)
        The feature that each node tests, or -1 to send all its rows left.
    last_bins : array-like of int, of shape (n_nodes,)
        The highest bin that goes left.
    missing_go_to_left : bool or array-like of shape (n_nodes,), default=False
        The side that takes the bin `MISSING_CODE`.
    n_jobs : int, default=None
        Threads, as for the estimators.

    Returns
    -------
    ndarray of shape (n_samples,)
        Each row's child.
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
                f"There are {len(tested):,} features. last_bins needs as many integers, and "
                "missing_go_to_left one boolean or as many."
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
