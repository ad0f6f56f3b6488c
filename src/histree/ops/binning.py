"""Bin a matrix."""

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.backends.primitives import N_CODES
from histree.data.arrays import beside, to_host, working_beside
from histree.dispatch.devices import primitives_beside
from histree.ops.reading import read_numbers
from histree_kernels.records import Array

MISSING_CODE = 255


def bin_features(
    X: ArrayLike, *, max_bins: int = 255, edges: ArrayLike | None = None, n_jobs: int | None = None
) -> tuple[Array, Array]:
    """Sort each feature's values into bins, and return the bin numbers and edges.

    The edges are chosen from a sample of up to 16,384 rows. A frequent value gets a bin of its own,
    and so does every value of a feature that has few distinct values.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        Numeric features, with NaN for missing values.
    max_bins : int, default=255
        The maximum number of bins for each feature, from 2 to 255.
    edges : array-like of shape (n_features, 255), default=None
        Use these edges instead of choosing new ones. Pass those of an earlier call to bin new rows
        in the same way.
    n_jobs : int, default=None
        The number of threads, as for the estimators.

    Returns
    -------
    codes : ndarray of uint8, of the shape of X
        The bin number of each value, counting from 0, or `MISSING_CODE` for a missing value.
    edges : ndarray of shape (n_features, 255)
        The upper edge of each bin, with NaN for the last bin and after it. A value equal to an edge
        belongs to the bin above, so ``X[:, f] >= edges[f, b]`` means a code above b. A tree's
        thresholds work the other way: a value equal to one goes left.

    Examples
    --------
    >>> from histree import ops
    >>> codes, edges = ops.bin_features([[5.0], [1.0], [float("nan")], [5.0]])
    >>> codes.ravel().tolist(), edges[0, :2].tolist()
    ([1, 0, 255, 1], [5.0, nan])
    """
    max_bins = parameters.integer("max_bins", max_bins, 2, MISSING_CODE)
    with working_beside(X), primitives_beside(X, parameters.job_count(n_jobs)) as primitives:
        table = read_numbers(X)
        lower_edges = None if edges is None else _lower_edges(to_host(edges), table.n_features)
        codes, offsets, all_edges = primitives.bin(table, max_bins, lower_edges)
        missing_codes = beside((np.diff(offsets) - 1).astype(np.uint8), codes)
        # CuPy would assign through a mask by way of an index for each cell.
        np.copyto(codes, np.uint8(MISSING_CODE), where=codes == missing_codes)
        next_bins = np.minimum(offsets[:-1, None] + np.arange(1, N_CODES), offsets[1:, None] - 1)
        return codes, beside(all_edges[next_bins], codes)


def _lower_edges(edges: ArrayLike, n_features: int) -> Array:
    upper = np.asarray(edges, dtype=np.float64)
    if upper.shape != (n_features, MISSING_CODE):
        raise ValueError(f"edges must have the shape ({n_features}, 255), not {upper.shape}.")
    is_in_order = (upper[:, 1:] > upper[:, :-1]) | np.isnan(upper[:, 1:])
    if not (is_in_order.all() and np.isnan(upper[:, -1]).all()):
        raise ValueError(
            "Each row of edges must be strictly increasing, and end with one or more NaN."
        )
    return np.column_stack([np.full(n_features, -np.inf), upper])
