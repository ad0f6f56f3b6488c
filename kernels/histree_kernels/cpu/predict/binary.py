"""Walk rows down a finished tree."""

import numpy as np

from histree_kernels.cpu.columns import FLOAT32, load_value, value_at
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import choose, stay_scalar
from histree_kernels.records import Array, Columns, Float64Matrix, Int, Int64Matrix, Int64s, Steps

LANES = 64
_STRIDE = 4  # steps between two looks at which rows have arrived
_FRAME = np.int64(-1)  # in place of a type, for columns that do not form one matrix


@inline
def _matrix_type(columns: Array) -> Int:
    """Return the type of columns that are alike and evenly spaced, or else _FRAME."""
    first = columns[0]
    spacing = columns[min(1, len(columns) - 1)].address - columns[0].address
    is_matrix = True
    for j in range(len(columns)):
        stay_scalar()
        is_matrix &= columns[j].address == first.address + j * spacing
        is_matrix &= (columns[j].stride == first.stride) & (
            columns[j].value_type == first.value_type
        )
    return np.int64(first.value_type) if is_matrix else _FRAME


@inline
def _step_all(kind: Int, steps: Array, columns: Array, nodes: Array, places: Array) -> None:
    """Move rows down one step. `places` are their addresses or, in a _FRAME, their numbers."""
    spacing = columns[min(1, len(columns) - 1)].address - columns[0].address
    for i in range(len(nodes)):
        stay_scalar()
        node = nodes[i]
        step = steps[np.uintp(nodes[i])]
        feature = np.int64(np.uint32(step.feature_and_side) >> 1)
        if kind == _FRAME:
            value = value_at(columns[np.uintp(feature)], places[i])
        else:
            value = load_value(places[i] + feature * spacing, kind)
        nodes[i] = choose(value <= step.threshold, node + 1, step.right)
        if np.isnan(value):
            stay_scalar()  # this rare case must stay a branch
            nodes[i] = choose(step.feature_and_side & 1 > 0, node + 1, step.right)


@helper
def _walk(
    kind: Int, steps: Array, columns: Array, first_row: int, leaves: Array, workspace: Array
) -> None:
    """Let rows take turns to make a step, so that their waits for memory overlap."""
    origin, stride = (0, 1) if kind == _FRAME else (columns[0].address, columns[0].stride)
    nodes = workspace[0]
    places = workspace[1]
    numbers = workspace[2]
    for start in range(0, len(leaves), LANES):
        n_walking = min(LANES, len(leaves) - start)
        for i in range(n_walking):
            nodes[i] = 0
            places[i] = origin + (first_row + start + i) * stride
            numbers[i] = start + i
        while n_walking:
            walking = nodes[:n_walking]
            n_walking = 0
            for _ in range(_STRIDE):
                stay_scalar()
                if kind == FLOAT32:
                    _step_all(FLOAT32, steps, columns, walking, places)
                elif kind == _FRAME:
                    _step_all(_FRAME, steps, columns, walking, places)
                else:
                    _step_all(kind, steps, columns, walking, places)
            for i in range(len(walking)):
                stay_scalar()
                node = nodes[i]
                kept = np.uintp(n_walking)
                leaves[np.uintp(numbers[i])] = node
                nodes[kept] = node
                places[kept] = places[i]
                numbers[kept] = numbers[i]
                n_walking += steps[np.uintp(node)].right != node


@kernel
def find_leaves(
    steps: Steps, columns: Columns, first_row: int, leaves: Int64s, lanes: Int64Matrix
) -> None:
    """Fill `leaves` for the rows from `first_row` on. `lanes` is scratch for (3, LANES) int64."""
    _walk(_matrix_type(columns), steps, columns, first_row, leaves, lanes)


@kernel
def add_leaves(
    firsts: Int64Matrix,
    steps: Steps,
    values: Float64Matrix,
    columns: Columns,
    first_row: int,
    sums: Float64Matrix,
    leaves: Int64s,
    lanes: Int64Matrix,
) -> None:
    """Add to `sums` the values that each packed tree gives the rows from `first_row` on.

    `leaves` and `lanes` are scratch, as for `find_leaves`.
    """
    kind = _matrix_type(columns)
    for tree in range(len(firsts)):
        own_values = values[firsts[tree, 0] :]
        _walk(kind, steps[firsts[tree, 0] :], columns, first_row, leaves, lanes)
        for i in range(len(sums)):
            for k in range(sums.shape[1]):
                stay_scalar()
                sums[i, k] += own_values[np.uintp(leaves[i]), k]


@kernel
def trace_paths(parents: Int64s, leaves: Int64s, row_starts: Int64s, paths: Int64s) -> None:
    """Write the nodes from the root to each row's leaf in that row's range of `paths`."""
    for row in range(len(leaves)):
        node = leaves[row]
        for i in range(row_starts[row + 1] - 1, row_starts[row] - 1, -1):
            paths[i] = node
            node = parents[node]
