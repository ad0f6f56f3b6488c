"""Bin a matrix."""

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.backends.cpu.binning import bin_table
from histree.backends.cpu.workers import Workers
from histree.data.features import read_training_features
from histree_kernels.records import Array

MISSING_CODE = 255
N_CODES = 256


def bin_features(
    X: ArrayLike, *, max_bins: int = 255, n_jobs: int | None = None
) -> tuple[Array, Array]:
    """Replace each value by the number of its bin.

    Edges come from a sample of up to 16,384 rows. A frequent value gets a bin of its own, and so
    does every value of a feature that has few.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        Numbers, with NaN for missing.
    max_bins : int, default=255
        The most bins for a feature, from 2 to 255.
    n_jobs : int, default=None
        Threads, as for the estimators.

    Returns
    -------
    codes : ndarray of uint8, of the shape of X
        The number of edges at or below each value, or `MISSING_CODE`.
    edges : ndarray of shape (n_features, max_bins - 1)
        Rising edges, padded with NaN. ``codes[:, f] <= b`` where ``X[:, f] < edges[f, b]``.

    Examples
    --------
    >>> from histree import ops
    >>> codes, edges = ops.bin_features([[5.0], [1.0], [float("nan")], [5.0]], max_bins=3)
    >>> codes.ravel().tolist(), edges.tolist()
    ([1, 0, 255, 1], [[5.0, nan]])
    """
    max_bins = parameters.integer("max_bins", max_bins, 2, MISSING_CODE)
    table = read_training_features(X)
    with Workers(parameters.job_count(n_jobs)) as workers:
        bins = bin_table(table, np.arange(table.n_rows, dtype=np.uint32), max_bins, workers)
    missing_bins = bins.offsets[1:] - 1
    codes = bins.by_row
    codes[codes == (missing_bins - bins.offsets[:-1]).astype(np.uint8)] = MISSING_CODE
    inner_bins = bins.offsets[:-1, None] + np.arange(1, max_bins)
    return codes, bins.edges[np.minimum(inner_bins, missing_bins[:, None])]
