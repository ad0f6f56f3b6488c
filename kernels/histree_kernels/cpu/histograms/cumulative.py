"""The running sums of one feature's histogram, laid out for vector instructions.

bins      |  0  |  1  |  2  |   missing
edges     0     1     2     3
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.jit import helper, inline, specialised, subroutine
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.records import (
    BIN_ROWS,
    BIN_SQUARES,
    BIN_SUM,
    BIN_WEIGHT,
    MOMENTS,
    ROWS,
    WEIGHT,
    Array,
    Int,
    Int64Matrix,
    Int64s,
    SplitParams,
    n_moments,
)

PADDING_ROOM = 24  # beyond the bins of a feature, for loops that run in whole vectors
SQUARES = -1  # the channel that regression adds comes last
_LANES = 8  # of the widest vector of doubles


class CumulativeHistogram(NamedTuple):
    """The channels are those of a sums vector. Those of a class that the node lacks are unset."""

    sums: Int64Matrix  # (channels, edges): of the known rows left of each edge
    missing: Int64s  # by channel
    total: Int64s  # the node's sums vector


def cumulative_workspace(params: SplitParams, n_bins: int = 256) -> CumulativeHistogram:
    """Allocate a CumulativeHistogram."""
    size = MOMENTS + n_moments(params)
    sums = np.empty((size + 1, n_bins + PADDING_ROOM), np.int64)
    return CumulativeHistogram(sums, padded_zeros(size + 1, np.int64), padded_zeros(size, np.int64))


@inline
def padded(n_bins: int) -> int:
    """Return the number of edges that loops cover: whole vectors, with empty bins at the end."""
    return n_bins + 1 if n_bins < _LANES // 2 else (n_bins + _LANES) & -_LANES


@inline
def _run_over(counters: Array, first: int, stride: Int, n_bins: int, sums: Array) -> int:
    """Fill the running sums of some bins, and return the counter of the next, the missing one."""
    running = 0
    for code in range(n_bins):
        sums[code] = running
        running += counters[np.uintp(first + code * stride)]
    for edge in range(n_bins, padded(n_bins) + 1):
        stay_scalar()
        sums[np.uintp(edge)] = running
    return np.int64(counters[np.uintp(first + n_bins * stride)])  # type: ignore[return-value]


@inline
def _accumulate_targets(
    counters: Counters,
    first: int,
    n_bins: int,
    is_new_node: bool,
    params: SplitParams,
    cumulative: CumulativeHistogram,
) -> None:
    sums, missing, _ = cumulative
    stride = counters.bin_stride
    start = first * stride
    for source, channel in (BIN_ROWS, ROWS), (BIN_WEIGHT, WEIGHT), (BIN_SQUARES, SQUARES):
        missing[channel] = _run_over(counters.wide, start + source, stride, n_bins, sums[channel])
    for output in range(params.n_outputs):
        source, channel = BIN_SUM + output, MOMENTS + output
        missing[channel] = _run_over(counters.wide, start + source, stride, n_bins, sums[channel])


@inline
def _accumulate_classes(
    counters: Counters,
    first: int,
    n_bins: int,
    is_new_node: bool,
    params: SplitParams,
    cumulative: CumulativeHistogram,
) -> None:
    sums, missing, total = cumulative
    stride = counters.bin_stride
    weights = sums[WEIGHT][: padded(n_bins) + 1]
    missing[WEIGHT] = 0
    for edge in range(len(weights)):
        weights[edge] = 0
    for k in range(MOMENTS, len(total)):
        if not is_new_node and total[k] == 0:
            continue
        of_class = sums[k]
        start = first * stride + (k - MOMENTS) * counters.channel_stride
        if params.is_weighted:
            missing[k] = _run_over(counters.wide, start, stride, n_bins, of_class)
        else:
            missing[k] = _run_over(counters.narrow, start, stride, n_bins, of_class)
        if (k - MOMENTS) * params.n_outputs >= params.n_classes:
            continue  # the classes of the first output hold all the weight
        missing[WEIGHT] += missing[k]
        for edge in range(len(weights)):
            weights[edge] += of_class[edge]
    rows = sums[ROWS]
    if params.is_weighted:
        start = first * stride + params.n_classes * counters.channel_stride
        missing[ROWS] = _run_over(counters.wide, start, stride, n_bins, rows)
    else:
        missing[ROWS] = missing[WEIGHT]
        for edge in range(len(weights)):
            rows[edge] = weights[edge]


_accumulate = specialised(
    lambda criterion: _accumulate_targets if criterion.is_regression else _accumulate_classes
)


@subroutine
def accumulate(
    counters: Counters,
    first: int,
    n_bins: int,
    is_new_node: bool,
    params: SplitParams,
    cumulative: CumulativeHistogram,
) -> None:
    """Accumulate `n_bins` bins from `first` on. The bin after them has the missing rows.

    The node's totals are the same for every feature, so only its first finds them.
    """
    _accumulate(counters, first, n_bins, is_new_node, params, cumulative)
    if is_new_node:
        sums, missing, total = cumulative
        for k in range(len(total)):
            stay_scalar()
            total[k] = sums[k, n_bins] + missing[k]


@inline
def rows_in(code: int, cumulative: CumulativeHistogram) -> int:
    """Return the number of rows in a bin."""
    return cumulative.sums[ROWS, np.uintp(code + 1)] - cumulative.sums[ROWS, np.uintp(code)]


@helper
def load_edge(
    edge: int, side: Int, params: SplitParams, cumulative: CumulativeHistogram, left: Array
) -> None:
    """Fill the sums vector left of an edge, which has the missing rows if `side` is 1."""
    for k in range(len(left)):
        stay_scalar()
        is_set = cumulative.total[k] != 0 or params.criterion.is_regression
        left[k] = cumulative.sums[k, np.uintp(edge)] + side * cumulative.missing[k] if is_set else 0
