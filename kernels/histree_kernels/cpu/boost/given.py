"""Count and divide rows whose codes, gradients and nodes come from a caller of `histree.ops`."""

import numpy as np

from histree_kernels.boosting import N_CODES
from histree_kernels.cpu.bits import nearest_integer
from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.cpu.jit.intrinsics import add_vector, choose, prefetch, stay_scalar
from histree_kernels.records import Array, Bools, ByteMatrix, Float64s, Int64Matrix, Int64s

_AHEAD = 16  # rows whose codes are on their way from memory


@helper
def _order_by_node(nodes: Array, cursors: Array, order: Array) -> int:
    """List the positions of the rows that have a node, node by node. Return their number."""
    for i in range(len(cursors)):
        cursors[i] = 0
    for node in nodes:
        cursors[np.uintp(node + 1)] += 1
    n_listed = 0
    for i in range(1, len(cursors)):
        n_listed, cursors[i] = n_listed + cursors[i], n_listed
    for i in range(len(nodes)):
        if nodes[i] >= 0:
            own = np.uintp(nodes[i] + 1)
            order[np.uintp(cursors[own])] = i
            cursors[own] += 1
    return n_listed


@kernel
def count_gradients(
    codes: ByteMatrix,
    gradients: Float64s,
    hessians: Float64s,
    nodes: Int64s,
    factors: tuple[float, float],
    sums: Int64Matrix,
    scratch: Int64s,
) -> None:
    """Add rows to `sums`, which has four counters for each bin of each node.

    `scratch` has room for a number for each node and each row, and 17 more.
    """
    order = scratch[len(sums) + 1 :]
    n_listed = _order_by_node(nodes, scratch[: len(sums) + 1], order)
    n_features = codes.shape[1]
    for i in range(n_listed):
        prefetch(codes, order[i + _AHEAD] * n_features)
        row = np.uintp(order[i])
        gradient = nearest_integer(gradients[row] * factors[0])
        amounts = gradient, nearest_integer(hessians[row] * factors[1]), np.int64(1), np.int64(0)
        own, own_codes = sums[np.uintp(nodes[row])], codes[row]
        for feature in range(n_features):
            add_vector(own, 4 * (feature * N_CODES + own_codes[feature]), amounts)


@kernel
def send_to_children(
    codes: ByteMatrix,
    nodes: Int64s,
    features: Int64s,
    last_bins: Int64s,
    missing_go_left: Bools,
    children: Int64s,
) -> None:
    """Fill each row's child, as `ops.partition_rows` says."""
    for row in range(len(nodes)):
        stay_scalar()
        if nodes[row] < 0:
            children[row] = -1
            continue
        node = np.uintp(nodes[row])
        code = codes[row, np.uintp(max(features[node], 0))]
        is_right = choose(
            code == N_CODES - 1, 1 - missing_go_left[node], np.int64(code > last_bins[node])
        )
        children[row] = 2 * nodes[row] + (is_right & (features[node] >= 0))
