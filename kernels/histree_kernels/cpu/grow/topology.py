"""Passes over a tree given as each node's parent, with parents before their children."""

from histree_kernels.cpu.jit import kernel
from histree_kernels.records import Float64Matrix, Float64s, Int32s, Int64s


@kernel
def number_depth_first(parents: Int64s, numbers: Int64s, sizes: Int64s) -> None:
    """Give each node its place in a depth-first walk that keeps siblings in order.

    Several roots are walked in turn. `sizes` is scratch that starts as ones.
    """
    for node in range(len(parents) - 1, 0, -1):
        if parents[node] >= 0:
            sizes[parents[node]] += sizes[node]
    n_numbered = 0
    for node in range(len(parents)):
        # Once a node is numbered, its size gives way to the next free number below it.
        if parents[node] < 0:
            numbers[node] = n_numbered
            n_numbered += sizes[node]
        else:
            numbers[node] = sizes[parents[node]]
            sizes[parents[node]] += sizes[node]
        sizes[node] = numbers[node] + 1


@kernel
def measure_depths(parents: Int64s, depths: Int64s) -> None:
    """Fill each node's depth."""
    depths[0] = 0
    for node in range(1, len(parents)):
        depths[node] = depths[parents[node]] + 1


@kernel
def cap_by_ancestors(parents: Int64s, values: Float64s) -> None:
    """Lower each node's value to the least on its path from the root."""
    for node in range(1, len(parents)):
        values[node] = min(values[node], values[parents[node]])


@kernel
def add_up_subtrees(parents: Int64s, values: Float64Matrix) -> None:
    """Add to each node's row of `values` those of all nodes below it."""
    for node in range(len(parents) - 1, 0, -1):
        for k in range(values.shape[1]):
            values[parents[node], k] += values[node, k]


@kernel
def find_heaviest_branches(
    parents: Int64s, weights: Float64s, branches: Int32s, seen: Float64Matrix
) -> None:
    """Fill the branch of each node's last heaviest child. `seen` is (nodes, 2) zeros."""
    for node in range(1, len(parents)):
        parent = parents[node]
        if parent < 0:  # the root of another tree
            continue
        if weights[node] >= seen[parent, 1]:
            branches[parent] = seen[parent, 0]
            seen[parent, 1] = weights[node]
        seen[parent, 0] += 1


@kernel
def number_siblings(parents: Int64s, numbers: Int64s, first_children: Int64s) -> None:
    """Number a tree's nodes from 0, so that siblings lie side by side.

    `first_children` starts as each node's number of children. A leaf's becomes its own number.
    """
    n_numbered = 1
    for node in range(len(parents)):
        n_numbered += first_children[node]
        first_children[node] = (
            n_numbered if first_children[node] else -1
        )  # as yet, one past the last
    numbers[0] = 0
    for node in range(len(parents) - 1, 0, -1):
        first_children[parents[node]] -= 1
        numbers[node] = first_children[parents[node]]
    for node in range(len(parents)):
        if first_children[node] < 0:
            first_children[node] = numbers[node]


@kernel
def trace_paths(parents: Int64s, leaves: Int64s, row_starts: Int64s, paths: Int64s) -> None:
    """Write the nodes from the root to each row's leaf in that row's range of `paths`."""
    for row in range(len(leaves)):
        node = leaves[row]
        for i in range(row_starts[row + 1] - 1, row_starts[row] - 1, -1):
            paths[i] = node
            node = parents[node]
