"""Score cuts, and find the best."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.backends.primitives import N_CODES
from histree.data.arrays import as_array, namespace_of, working_beside
from histree.data.limits import MAX_CLASSES
from histree.dispatch.devices import primitives_beside
from histree.growing.task import Task
from histree.ops.binning import MISSING_CODE
from histree.ops.reading import CRITERIA, read_numbers, read_task, trainer_beside
from histree_kernels.records import (
    MOMENTS,
    WEIGHT,
    Array,
    SplitParams,
    n_moments,
)


@dataclass(frozen=True)
class Split:
    """A split of some rows into two sides, as `best_split` returns it.

    Attributes
    ----------
    feature : int
        The index of the column that is tested.
    threshold : float
        Rows with a value up to and including this go left. Infinity means that the split separates
        missing values from all the others.
    missing_go_to_left : bool
        Whether missing values go left. If the feature has none, it points to the side with more
        weight.
    gain : float
        The impurity of all the rows minus the weighted average impurity of the two sides.
    """

    feature: int
    threshold: float
    missing_go_to_left: bool
    gain: float


@dataclass(frozen=True, eq=False)
class Candidates:
    """Many candidate splits and their gains, as `score_thresholds` returns them.

    ``pandas.DataFrame(vars(candidates))`` turns them into a table.

    Attributes
    ----------
    feature, threshold, missing_go_to_left, gain : ndarray of shape (n_splits,)
        As in `Split`, with one element for each candidate.
    """

    feature: Array
    threshold: Array
    missing_go_to_left: Array
    gain: Array


def best_split(
    X: ArrayLike,
    y: ArrayLike,
    criterion: str,
    *,
    sample_weight: ArrayLike | None = None,
    min_samples_leaf: float = 1,
    n_jobs: int | None = None,
) -> Split | None:
    """Find the best split over all features and thresholds, as a tree does at its root.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        Numeric features, with NaN for missing values.
    y : array-like of shape (n_samples,)
        Class labels, or numbers for "squared_error".
    criterion : {"gini", "entropy", "squared_error"}
        The measure of impurity. Entropy is in bits.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts. Weights must not be negative, and a row of weight 0 is left out.
    min_samples_leaf : int or float, default=1
        The minimum number of rows on each side. A float is a fraction of all the rows.
    n_jobs : int, default=None
        The number of threads, as for the estimators.

    Returns
    -------
    Split or None
        The best split. A tie goes to the first feature, and then to the lowest threshold. None if y
        is constant or no split is allowed.

    Examples
    --------
    >>> from histree import ops
    >>> ops.best_split([[0], [1], [4], [5]], [0, 0, 1, 1], "entropy")
    Split(feature=0, threshold=2.5, missing_go_to_left=False, gain=1.0)
    """
    with working_beside(X, y, sample_weight):
        task = _read(X, y, criterion, sample_weight)
        leaf_rows = parameters.row_count(
            "min_samples_leaf", min_samples_leaf, 1, len(task.sample.rows)
        )
        task = task._replace(params=task.params._replace(max_depth=1, min_leaf_rows=leaf_rows))
        with trainer_beside(task, n_jobs) as trainer:
            tree = trainer.grow().tree
    if tree.node_count == 1:
        return None
    return Split(
        feature=int(tree.feature[0]),
        threshold=float(tree.threshold[0]),
        missing_go_to_left=bool(tree.missing_go_to_left[0]),
        gain=float(tree.gain[0]),
    )


def score_thresholds(
    X: ArrayLike,
    y: ArrayLike,
    criterion: str,
    *,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Candidates:
    """Compute the gain of every possible threshold of every feature.

    There is one threshold between each pair of neighbouring values.

    Parameters
    ----------
    X, y, criterion, sample_weight, n_jobs
        As for `best_split`.

    Returns
    -------
    Candidates
        The splits, sorted by feature and then by threshold. If a feature has missing values, each
        threshold appears twice: first with them on the right, then on the left.

    Examples
    --------
    >>> from histree import ops
    >>> cuts = ops.score_thresholds([[0], [1], [4], [5]], [0, 0, 1, 1], "gini")
    >>> cuts.threshold.tolist(), cuts.gain.round(3).tolist()
    ([0.5, 2.5, 4.5], [0.167, 0.5, 0.167])
    """
    with (
        working_beside(X, y, sample_weight),
        primitives_beside(X, parameters.job_count(n_jobs)) as primitives,
    ):
        return Candidates(*primitives.score_thresholds(_read(X, y, criterion, sample_weight)))


def score_histograms(
    histograms: ArrayLike, criterion: str, *, missing_go_to_left: bool = False
) -> Array:
    """Compute the gain of a split after each bin, from histograms.

    Parameters
    ----------
    histograms : array-like of shape (..., 256, n_classes or 3)
        The result of `class_histograms` or `target_histograms`, or a sum or difference of such
        results.
    criterion : {"gini", "entropy", "squared_error"}
        The measure of impurity. Use "squared_error" with `target_histograms`. Entropy is in bits.
    missing_go_to_left : bool, default=False
        Whether missing values (the bin `MISSING_CODE`) go left instead of right.

    Returns
    -------
    ndarray of shape (..., 255)
        Element ``[..., b]`` is the gain (see `Split`) if bins 0 to b go left, or NaN if a side is
        empty.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import ops
    >>> codes = np.array([[0], [0], [1], [1]], dtype=np.uint8)
    >>> histograms = ops.class_histograms(codes, [0, 0, 1, 1], 2)
    >>> ops.score_histograms(histograms, "gini")[0, :2].round(3).tolist()
    [0.5, nan]
    """
    chosen = parameters.option("criterion", criterion, CRITERIA)
    sums = as_array(histograms)
    is_regression = chosen.is_regression
    widths = [3] if is_regression else range(1, MAX_CLASSES + 1)
    if sums.ndim < 2 or sums.shape[-2] != N_CODES or sums.shape[-1] not in widths:
        wanted = f"(..., {N_CODES}, {3 if is_regression else 'n_classes'})"
        raise ValueError(f"histograms must have the shape {wanted}, not {sums.shape}.")
    params = SplitParams(chosen, 0 if is_regression else sums.shape[-1])
    with working_beside(sums), primitives_beside(sums, 1) as primitives:
        flat = sums.astype(np.float64).reshape(-1, *sums.shape[-2:])
        bins, gain_units = _as_sums_vectors(flat, params)
        lefts = np.cumsum(bins[:, :-1], axis=1) + bins[:, -1:] * int(missing_go_to_left)
        totals = bins.sum(axis=1)
        scores = primitives.score_sums(lefts, totals, params)
        gains = scores / np.maximum(totals[:, WEIGHT, None], 1) * gain_units
        return gains.reshape(*sums.shape[:-2], MISSING_CODE)


def _as_sums_vectors(histograms: Array, params: SplitParams) -> tuple[Array, Array | float]:
    """Return each bin in the kernels' integers, and the impurity that 1 stands for in those."""
    weights = histograms if params.n_classes else histograms[..., :1]
    total = weights.sum(axis=(1, 2), keepdims=True)
    # A difference of histograms can leave a rounding error in a bin that should be empty.
    if not np.isfinite(histograms).all() or np.any(weights < -1e-9 * total):
        raise ValueError("histograms must be finite, with no negative weight.")
    weights = np.where(weights > 1e-14 * total, weights, 0.0)
    weight_bits = 52 - np.frexp(total)[1]
    bins = namespace_of(total).zeros((*histograms.shape[:2], MOMENTS + n_moments(params)), np.int64)
    integer_weights = np.rint(np.ldexp(weights, weight_bits)).astype(np.int64)
    bins[..., WEIGHT] = integer_weights.sum(axis=-1)
    if params.n_classes:
        bins[..., MOMENTS:] = integer_weights
        return bins, 1.0
    sums = np.where(weights > 0, histograms[..., 1:2], 0.0)
    sums -= weights * (sums.sum(axis=1, keepdims=True) / np.where(total > 0, total, 1.0))
    sum_bits = 52 - np.frexp(np.abs(sums).sum(axis=1, keepdims=True))[1]
    bins[..., MOMENTS:] = np.rint(np.ldexp(sums, sum_bits)).astype(np.int64)
    return bins, np.ldexp(1.0, 2 * (weight_bits - sum_bits))[:, 0]


def _read(X: Any, y: Any, criterion: str, sample_weight: Any) -> Task:
    chosen = parameters.option("criterion", criterion, CRITERIA)
    return read_task(read_numbers(X), y, chosen, sample_weight)
