"""Quantise a block of entries ahead of counting them.

In loops of their own, the divisions and the waits for scattered labels or targets overlap.
"""

import numpy as np

from histree_kernels.cpu.compilation import helper
from histree_kernels.cpu.intrinsics import reinterpret, stay_scalar
from histree_kernels.cpu.quantise import entry_weight, moment_of, target_square
from histree_kernels.records import Array, Record, Sample

BLOCK_ROWS = 512  # whose amounts stay in the first cache


def amount_space() -> Array:
    """Allocate rows for the weights, the labels or moments, and the squares of a block."""
    return np.empty((3, BLOCK_ROWS), np.int64)


@helper
def stage_amounts(node: Record, start: int, n_rows: int, sample: Sample, amounts: Array) -> None:
    """Fill the amounts of the entries from `start` on."""
    rows, weights, seconds, squares = sample.rows[start:], amounts[0], amounts[1], amounts[2]
    for i in range(n_rows):
        weights[i] = entry_weight(node, sample, start + i)
    if len(sample.labels):
        for i in range(n_rows):
            stay_scalar()
            seconds[i] = sample.labels[rows[i]]
        return
    for i in range(n_rows):
        stay_scalar()
        squares[i] = reinterpret(sample.targets[rows[i]], np.int64)
    for i in range(n_rows):
        target = reinterpret(squares[i], np.float64)
        seconds[i] = moment_of(node, sample, start + i, weights[i], target)
    for i in range(n_rows):
        squares[i] = target_square(node, seconds[i], weights[i])
