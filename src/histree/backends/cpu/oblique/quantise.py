"""Choose each feature's scale, and quantise its values for the regressions."""

import numpy as np

from histree.threads.workers import Workers
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.cpu.oblique.products import BLOCK_ROWS
from histree_kernels.cpu.oblique.quantise import SCALE, TOP_VALUE, write_quantised
from histree_kernels.records import Array

_FENCE = 5.0  # a value this many interquartile ranges beyond a quartile is an outlier
_EXTREME_RANGE = 1e280  # beyond this or its inverse, a term's weight might not be a normal double
_GROUP_CELLS = 1 << 22  # that a thread sorts at once, unless one column has more
_SORT_COST = 10.0  # nanoseconds a value
_QUANTISE_COST = 2.0


def choose_scales(columns: Array, features: Array, rows: Array, workers: Workers) -> Array:
    """Return the SCALE of each of some features, if it varies among some rows."""
    ranges = np.empty((len(features), 2))
    width = max(_GROUP_CELLS // len(rows), 1)
    firsts = range(0, len(features), width)

    def measure(part: slice, workspace: Array) -> None:
        for first in firsts[part]:
            group = features[first : first + width]
            values = workspace[: len(group)]
            gather_columns(columns[group], rows, values)
            values.sort(axis=1)
            ranges[first : first + width] = [_usual_range(column) for column in values]

    costs = np.full(len(firsts), _SORT_COST * width * len(rows))
    workers.run(measure, costs, lambda: np.empty((min(width, len(features)), len(rows))))
    half_low, half_high = ranges.T / 2  # which cannot overflow when they are added
    radius = half_high - half_low
    is_usable = (radius > 1 / _EXTREME_RANGE) & (radius < _EXTREME_RANGE)
    scales = np.empty(np.count_nonzero(is_usable), SCALE)
    scales["feature"] = features[is_usable]
    scales["middle"] = (half_low + half_high)[is_usable]
    scales["factor"] = TOP_VALUE / radius[is_usable]
    return scales


def _usual_range(values: Array) -> tuple[float, float]:
    """Return the lowest and the highest of some sorted values, but for outliers and infinities.

    The quartiles are those of the distinct values, so a column that is mostly 0 keeps its spread.
    """
    finite = values[values.searchsorted(-np.inf, "right") : values.searchsorted(np.inf)]
    if len(finite) == 0:
        return 0.0, 0.0
    distinct = finite[np.append(True, finite[1:] != finite[:-1])]
    if len(distinct) == 3:  # perhaps a flag and a code for "unknown": keep the closer pair
        is_low_far = distinct[1] / 2 - distinct[0] / 2 > distinct[2] / 2 - distinct[1] / 2
        distinct = distinct[1:] if is_low_far else distinct[:2]
    quarter = len(distinct) // 4
    lower = float(distinct[quarter])
    upper = float(distinct[-1 - quarter])
    margin = _FENCE * (upper - lower)
    return max(float(finite[0]), lower - margin), min(float(finite[-1]), upper + margin)


def fill_quantised(
    quantised: Array, columns: Array, scales: Array, rows: Array, workers: Workers
) -> None:
    """Fill some rows of `quantised`, which is (rows, scales)."""

    def fill(blocks: slice, workspace: Array) -> None:
        own = rows[blocks.start * BLOCK_ROWS : blocks.stop * BLOCK_ROWS]
        write_quantised(own, columns, scales, quantised, workspace)

    costs = np.full(-(-len(rows) // BLOCK_ROWS), _QUANTISE_COST * BLOCK_ROWS * len(scales))
    workers.run(fill, costs, lambda: np.empty(BLOCK_ROWS))
