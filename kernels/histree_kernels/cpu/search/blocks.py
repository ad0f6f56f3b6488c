"""What a criterion reads and writes to bound blocks of cuts, in the search by a full sort."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import by_reference, inline
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.sorted_rows import OrderWorkspace, order_workspace
from histree_kernels.cpu.search.sweep import Sweep, sweep_workspace
from histree_kernels.records import (
    ROWS,
    WEIGHT,
    Float64Matrix,
    Float64s,
    Int64Matrix,
    Int64s,
    SplitParams,
    Uint16s,
    Uint32s,
    n_channels,
)

NOT_COUNTED = -1


class CutLimits(NamedTuple):
    """What a cut needs."""

    gap: float  # between the values on its two sides
    rows: int  # on each side
    step: float  # the Sample's weight that the integer 1 stands for
    weight: float  # on each side, in the Sample's weights
    user_step: float  # the user's weight that the integer 1 stands for
    user_weight: float  # on each side, in the user's weights


class BlockBounds(NamedTuple):
    """What bounding found, beside the workspace's `upper_bounds`."""

    size: int  # of a block
    lower_bound: float  # a score that some allowed cut reaches
    n_allowed: int  # the number of allowed cuts, or NOT_COUNTED


@by_reference
class FullSortWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    ids: Uint32s  # 0, 1, 2 and so on
    order: Int64s  # of the feature in hand
    weights: Int64s  # of the sorted rows; it reuses the memory of `order`
    labels: Uint16s  # of the sorted rows
    all_rows: Int64s  # the node's sums, with the rows that lack the feature
    base: Int64s  # the sums of the known rows that lie below all the sorted ones
    before: Float64Matrix  # (2, classes), for the criterion's own use
    upper_bounds: Float64s  # by block
    leaders: Int64Matrix  # (item, left weight) of the cuts that have led
    sweep: Sweep
    sorting: OrderWorkspace


def full_sort_workspace(n_rows: int, params: SplitParams) -> FullSortWorkspace:
    """Allocate a FullSortWorkspace."""
    order = np.empty(n_rows, np.int64)
    return FullSortWorkspace(
        ids=np.arange(n_rows, dtype=np.uint32),
        order=order,
        weights=order,
        labels=np.empty(n_rows, np.uint16),
        all_rows=padded_zeros(n_channels(params), np.int64),
        base=padded_zeros(n_channels(params), np.int64),
        before=padded_zeros((2, n_channels(params)), np.float64),
        upper_bounds=np.empty(n_rows // 2 + 1),
        leaders=np.empty((n_rows, 2), np.int64),
        sweep=sweep_workspace(n_rows, params),
        sorting=order_workspace(n_rows),
    )


@inline
def no_block_bounds(n_cuts: int, workspace: FullSortWorkspace) -> BlockBounds:
    """Put all cuts in one block, which has to be searched."""
    workspace.upper_bounds[0] = np.inf
    return BlockBounds(n_cuts + 1, -np.inf, np.int64(NOT_COUNTED))  # type: ignore[arg-type]


@inline
def passes_limits(
    i: int, left_rows: int, left_weight: int, limits: CutLimits, workspace: FullSortWorkspace
) -> bool:
    """Tell whether a cut may follow sorted item i. It has no branches."""
    values = workspace.sorting.values
    total = workspace.sweep.total
    lighter = float(min(left_weight, total[WEIGHT] - left_weight))
    return (
        (values[np.uintp(i)] + limits.gap < values[np.uintp(i + 1)])
        & (min(left_rows, total[ROWS] - left_rows) >= limits.rows)
        & (lighter * limits.step >= limits.weight)
        & (lighter * limits.user_step >= limits.user_weight)
    )
