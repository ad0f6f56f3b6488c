"""Read the rows' weights, and make the Sample that a tree grows from."""

import math
from typing import Any

import numpy as np

from histree_kernels.records import Array, Sample

# Relative to the heaviest. Lighter rows are raised to this, so that scale factors stay finite.
_LIGHTEST = 2.0**-900


def read_weights(sample_weight: Any, n_rows: int, name: str = "sample_weight") -> Array:
    """Return one finite, non-negative double a row."""
    try:
        weights = np.ma.filled(np.asanyarray(sample_weight, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has the shape {weights.shape}, but X has {n_rows:,} rows.")
    if not np.isfinite(weights).all():
        raise ValueError(f"{name} contains {'NaN' if np.isnan(weights).any() else 'infinity'}.")
    if weights.min() < 0:
        raise ValueError(f"Negative values in {name} are not allowed.")
    return weights


def make_sample(y: Array, weights: Array | None, rows: Array | None = None) -> tuple[Sample, float]:
    """Return the entries of positive weight, and the weight that 1 stands for in them.

    `y` is what read_labels or read_targets gave. `rows`, if given, limits the entries.
    """
    rows = np.arange(len(y), dtype=np.uint32) if rows is None else rows.astype(np.uint32)
    scaled, unit = np.empty(0), 1.0
    if weights is not None:
        rows = rows[weights[rows] > 0]
        if len(rows) == 0:
            raise ValueError("All weights are zero; at least one row needs a non-zero weight.")
        kept = weights[rows]
        unit = float(kept.max())
        if kept.min() < unit:
            unit = math.ldexp(0.5, math.frexp(unit)[1])  # a power of two divides exactly
            scaled = np.maximum(kept / unit, _LIGHTEST)
    if y.dtype == np.uint16:
        return Sample(rows, scaled, y, np.empty(0)), unit
    return Sample(rows, scaled, np.empty(0, np.uint16), y), unit
