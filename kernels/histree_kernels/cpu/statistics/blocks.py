"""Quantise a block of entries ahead of counting them.

In loops of their own, the divisions and the waits for scattered labels or targets overlap.
"""

import numpy as np

from histree_kernels.cpu.columns import take
from histree_kernels.cpu.jit.compilation import helper
from histree_kernels.cpu.jit.intrinsics import reinterpret
from histree_kernels.cpu.statistics.quantise import entry_weight, moment_of, target_square
from histree_kernels.records import Array, Record, Sample

BLOCK_ROWS = 512  # whose amounts stay in the first cache


def block_workspace() -> Array:
    """Allocate rows for the weights, the labels or moments, and the squares of a block."""
    return np.empty((3, BLOCK_ROWS), np.int64)


@helper
def quantise_block(node: Record, start: int, n_rows: int, sample: Sample, amounts: Array) -> None:
    """Fill the amounts of the entries from `start` on."""
    rows = sample.rows[start : start + n_rows]
    weights, seconds, squares = amounts[0], amounts[1], amounts[2]
    for i in range(n_rows):
        weights[i] = entry_weight(node, sample, start + i)
    if len(sample.labels):
        take(sample.labels, rows, seconds)
        return
    take(sample.targets.view(np.int64), rows, squares)
    for i in range(n_rows):
        target = reinterpret(squares[i], np.float64)
        seconds[i] = moment_of(node, sample, start + i, weights[i], target)
    for i in range(n_rows):
        squares[i] = target_square(node, seconds[i], weights[i])
