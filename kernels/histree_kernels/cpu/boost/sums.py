"""Sum doubles exactly, so that the order of the rows does not matter. See SUM_BUCKETS."""

import numpy as np

from histree_kernels.boosting import SUM_LIMB_BITS
from histree_kernels.cpu.boost.losses import find_losses
from histree_kernels.cpu.boost.rows import TILE_ROWS, Rows, RowScratch, span_of
from histree_kernels.cpu.jit import inline, kernel, subroutine
from histree_kernels.cpu.jit.memory import reinterpret
from histree_kernels.records import Array, Float64s, Int64Matrix, Uint16s


@inline
def _add_exactly(value: float, group: int, limbs: Array) -> None:
    bits = reinterpret(value, np.int64)
    exponent = bits >> 52 & 0x7FF
    mantissa = bits & ((1 << 52) - 1) | np.int64(exponent > 0) << 52
    shifted = mantissa << (max(exponent, 1) & 7)
    signed = -shifted if bits < 0 else shifted
    place = np.uintp(2 * (exponent >> 3))
    limbs[np.uintp(group), place] += signed & ((1 << SUM_LIMB_BITS) - 1)
    limbs[np.uintp(group), place + np.uintp(1)] += signed >> SUM_LIMB_BITS


@kernel
def sum_by_group(values: Float64s, groups: Uint16s, limbs: Int64Matrix) -> None:
    """Add each value to its group's row of limbs."""
    for i in range(len(values)):
        _add_exactly(values[i], groups[i], limbs)


@subroutine
def sum_losses(shard: int, rows: Rows, scratch: RowScratch) -> None:
    """Fill a shard's `loss_sums`."""
    limbs = rows.loss_sums[shard]
    for role in range(len(limbs)):
        for i in range(limbs.shape[1]):
            limbs[role, i] = 0
    first, stop = span_of(shard, rows)
    for start in range(first, stop, TILE_ROWS):
        roles = rows.roles[start:]
        for i in range(find_losses(rows, start, scratch)):
            _add_exactly(scratch.gradients[i], roles[i], limbs)
