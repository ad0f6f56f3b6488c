"""Give a Sample other rows, weights or targets. A cluster does the same to each partition."""

from typing import Any, NamedTuple

import numpy as np

from histree.data.weights import weight_unit_of
from histree_kernels.records import FRACTIONAL, LIGHTEST, Array, Sample, SplitParams


class Changes(NamedTuple):
    """How one tree's Sample differs from the trainer's. Each is by row, or None for no change."""

    is_used: Any = None  # true, or above 0, for the rows to keep
    weights: Any = None  # in the user's units
    targets: Any = None  # of a regression

    @property
    def is_empty(self) -> bool:
        """Whether nothing changes."""
        return all(change is None for change in self)


class WeightRange(NamedTuple):
    """What must be known of all the entries before any of their weights is scaled."""

    n_entries: int  # of positive weight
    lightest: float  # infinite if there are none
    heaviest: float  # 0 if there are none


def mask_of_rows(rows: Array, n_rows: int) -> Array:
    """Return a mask of the rows with these numbers."""
    rows = np.asarray(rows)
    if rows.dtype.kind not in "iu" or np.any((rows < 0) | (rows >= n_rows)):
        raise ValueError(f"rows must be integers from 0 to {n_rows - 1:,}.")
    is_used = np.zeros(n_rows, np.bool_)
    is_used[rows] = True
    return is_used


def changed_sample(sample: Sample, changes: Changes) -> Sample:
    """Apply changes on the host. New weights have yet to be `scaled`."""
    if changes.targets is not None:
        sample = sample._replace(targets=changes.targets)
    if changes.is_used is not None:
        sample = _only(sample, changes.is_used[sample.rows] > 0)
    if changes.weights is not None:
        sample = sample._replace(weights=changes.weights[sample.rows])
        sample = _only(sample, sample.weights > 0)
    return sample


def _only(sample: Sample, is_kept: Array) -> Sample:
    weights = sample.weights[is_kept] if len(sample.weights) else sample.weights
    return sample._replace(rows=sample.rows[is_kept], weights=weights)


def weight_range(sample: Sample) -> WeightRange:
    """Measure a changed Sample."""
    weights = sample.weights
    return WeightRange(len(sample.rows), weights.min(initial=np.inf), weights.max(initial=0.0))


def changed_params(params: SplitParams, changes: Changes, found: WeightRange) -> SplitParams:
    """Return the SplitParams that suit a changed Sample, unless it is empty."""
    if found.n_entries == 0:
        raise ValueError("No row is left; at least one needs a non-zero weight.")
    if changes.weights is None:
        return params
    return params._replace(
        weight_unit=weight_unit_of(found.lightest, found.heaviest),
        is_weighted=bool(found.lightest < found.heaviest) or params.missing == FRACTIONAL,
    )


def scaled(sample: Sample, params: SplitParams) -> Sample:
    """Put new weights in the unit of `changed_params`, or drop them if they are all equal."""
    if not params.is_weighted:
        return sample._replace(weights=np.empty(0))
    return sample._replace(weights=np.maximum(sample.weights / params.weight_unit, LIGHTEST))
