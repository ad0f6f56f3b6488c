"""The running sums of one feature's histogram, laid out for vector instructions."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit.compilation import helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SQUARES,
    BIN_SUM,
    BIN_WEIGHT,
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    SplitParams,
    n_moments,
)

ROOM = 280  # for the edges of any feature, and their padding
SQUARES = MOMENTS + 1  # the row that regression adds
_LANES = 8


class CumulativeHistogram(NamedTuple):
    """Bin j lies between edges j and j + 1. The rows of a class that the node lacks are unset."""

    sums: Array  # (channels, edges): what lies left of each edge, leaving out the missing rows
    missing: Array  # by channel
    total: Array  # the node's sums vector


def cumulative_workspace(params: SplitParams) -> CumulativeHistogram:
    """Allocate a CumulativeHistogram."""
    size = MOMENTS + n_moments(params)
    sums = np.empty((size + 1, ROOM), np.int64)
    return CumulativeHistogram(sums, np.empty(size + 1, np.int64), np.empty(size, np.int64))


@inline
def padded(n_bins: int) -> int:
    """Return the number of edges that loops cover: whole vectors, with empty bins at the end."""
    return n_bins + 1 if n_bins < _LANES // 2 else (n_bins + _LANES) & -_LANES


@inline
def _run(counters: Array, channel: int, cumulative: CumulativeHistogram) -> None:
    n_bins, sums, running = len(counters) - 1, cumulative.sums[channel], 0
    for code in range(n_bins):
        sums[code] = running
        running += counters[code]
    for edge in range(n_bins, padded(n_bins) + 1):
        stay_scalar()
        sums[np.uintp(edge)] = running
    cumulative.missing[channel] = counters[np.uintp(n_bins)]


@helper
def accumulate(
    histogram: Array,
    is_new_node: bool | np.bool_,
    params: SplitParams,
    cumulative: CumulativeHistogram,
) -> None:
    """Accumulate a (bins, channels) histogram, whose last bin has the missing rows."""
    sums, missing, total = cumulative
    n_bins = len(histogram) - 1
    if params.n_classes == 0:
        for source, channel in (
            (BIN_ROWS, ROWS),
            (BIN_WEIGHT, WEIGHT),
            (BIN_SUM, MOMENTS),
            (BIN_SQUARES, SQUARES),
        ):
            _run(histogram[:, source], channel, cumulative)
    else:
        weights, missing[WEIGHT] = sums[WEIGHT][: padded(n_bins) + 1], 0
        for edge in range(len(weights)):
            weights[edge] = 0
        for k in range(MOMENTS, len(total)):
            if is_new_node or total[k]:
                _run(histogram[:, k - MOMENTS], k, cumulative)
                missing[WEIGHT] += missing[k]
                of_class = sums[k]
                for edge in range(len(weights)):
                    weights[edge] += of_class[edge]
        if params.is_weighted:
            _run(histogram[:, params.n_classes], ROWS, cumulative)
        else:
            rows, missing[ROWS] = sums[ROWS], missing[WEIGHT]
            for edge in range(len(weights)):
                rows[edge] = weights[edge]
    for k in range(len(total) if is_new_node else 0):
        stay_scalar()
        total[k] = sums[k, n_bins] + missing[k]


@inline
def rows_in(code: int, cumulative: CumulativeHistogram) -> int:
    """Return the number of rows in a bin."""
    return cumulative.sums[ROWS, np.uintp(code + 1)] - cumulative.sums[ROWS, np.uintp(code)]


@helper
def load_edge(
    edge: int, side: int, params: SplitParams, cumulative: CumulativeHistogram, left: Array
) -> None:
    """Fill the sums vector left of an edge, which has the missing rows if `side` is 1."""
    for k in range(len(left)):
        stay_scalar()
        is_set = cumulative.total[k] != 0 or params.n_classes == 0
        left[k] = cumulative.sums[k, np.uintp(edge)] + side * cumulative.missing[k] if is_set else 0
