"""Sum a node's rows by the raw values of a categorical feature, where no histogram has them."""

import numpy as np

from histree_kernels.cpu.categories.charge import is_hopeless
from histree_kernels.cpu.categories.workspace import CategoryWorkspace
from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.jit import helper, inline, optional_subroutine
from histree_kernels.cpu.jit.intrinsics import add_vector, choose, stay_scalar
from histree_kernels.cpu.statistics.rows import (
    BLOCK_ROWS,
    RowBlock,
    clear,
    quantise_block,
)
from histree_kernels.records import (
    MOMENTS,
    ROWS,
    Array,
    Column,
    Int,
    Node,
    Record,
    Sample,
    SplitParams,
)


@inline
def place_category(category: Int, n_groups: int, workspace: CategoryWorkspace) -> tuple[Int, int]:
    """Return a category's group, which is the next if it is new, and then the number of groups."""
    place = np.int64(workspace.place_of[np.uintp(category)])
    workspace.groups.codes[np.uintp(n_groups)] = category
    n_groups += place == 0
    place = choose(place == 0, n_groups, place)
    workspace.place_of[np.uintp(category)] = place
    return place - 1, n_groups


@inline
def forget_places(n_groups: int, workspace: CategoryWorkspace) -> None:
    """Undo `place_category`."""
    for category in workspace.groups.codes[:n_groups]:
        stay_scalar()
        workspace.place_of[np.uintp(category)] = 0


@inline
def _category_of(value: float, n_categories: int) -> Int:
    return np.int32(value if value < n_categories else n_categories)  # NaN comes last


@inline
def _add_output(sums: Array, i: int, output: Int, block: RowBlock, params: SplitParams) -> None:
    cell = np.uintp(output * BLOCK_ROWS + i)
    if params.criterion.is_regression:
        sums[np.uintp(MOMENTS + output)] += block.moments[cell]
    else:
        sums[np.uintp(MOMENTS + block.labels[cell])] += block.weights[i]


@helper
def _add_block(
    node: Record,
    start: int,
    n_rows: int,
    sample: Sample,
    params: SplitParams,
    workspace: CategoryWorkspace,
) -> None:
    """Add the entries from `start` on to the groups in `workspace.places`."""
    block = workspace.block
    quantise_block(node, start, n_rows, sample, params, block)
    for i in range(n_rows):
        stay_scalar()
        sums = workspace.groups.sums[workspace.places[i]]
        weight = block.weights[i]
        add_vector(sums, ROWS, (np.int64(weight > 0), weight))
        _add_output(sums, i, np.int64(0), block, params)
        if params.criterion.sums_squares:
            sums[MOMENTS + 1] += block.squares[i]
    for output in range(1, params.n_outputs):  # apart, so that the loop above stays short
        for i in range(n_rows):
            stay_scalar()
            _add_output(workspace.groups.sums[workspace.places[i]], i, output, block, params)


@optional_subroutine
def sum_categories(
    node: Node,
    column: Column,
    n_categories: int,
    to_beat: float,
    sample: Sample,
    params: SplitParams,
    workspace: CategoryWorkspace,
) -> int:
    """Fill the groups, and return their number: or 0, if there are too many to beat a score.

    They may be in any order, and some may be empty.
    """
    groups = workspace.groups
    values = workspace.values
    # With few rows for each category, a visit to every one would cost more than the rows do.
    is_sparse = node.stop - node.start <= 2 * n_categories
    n_groups = 0 if is_sparse else n_categories + 1
    n_cleared = 0
    is_wanted = True
    for start in range(node.start, node.stop, BLOCK_ROWS):
        rows = sample.rows[start : min(start + BLOCK_ROWS, node.stop)]
        gather(column, rows, values)
        for i in range(len(rows)):
            workspace.places[i] = _category_of(values[i], n_categories)
        if is_sparse:
            for i in range(len(rows)):
                stay_scalar()
                workspace.places[i], n_groups = place_category(
                    workspace.places[i], n_groups, workspace
                )
            is_wanted = not is_hopeless(n_groups - 1, to_beat, node, params)
            if not is_wanted:
                break
        for g in range(n_cleared, n_groups):
            clear(groups.sums[g])
        n_cleared = n_groups
        _add_block(node, start, len(rows), sample, params, workspace)
    if is_sparse:
        forget_places(n_groups, workspace)
    else:
        for g in range(n_groups):
            groups.codes[g] = g
    return n_groups if is_wanted else 0
