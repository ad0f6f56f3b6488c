"""Find the statistics of new nodes."""

import numpy as np

from histree.backends.cuda.batch import DeviceNodes, put_on_device
from histree.growing.backend import NewNodes
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import download_together, upload_together, zeros_together
from histree_kernels.cuda.records import BLOCK, N_PASSES, SUMMARY, SUMS, Buffer, Dataset
from histree_kernels.records import Array, SplitParams, n_moments

_LIMB = np.dtype(np.uint64)


def _passes(data: Dataset) -> list[int]:
    """Return the passes of statistics/nodes.cuh that have something to do."""
    has_weights, has_targets = data.weights is not None, data.targets is not None
    either = has_weights or has_targets
    both = has_weights and has_targets
    is_needed = either, both, both, True, has_weights, has_targets
    return [turn for turn in range(N_PASSES) if is_needed[turn]]


def measure_parts(
    nodes: DeviceNodes, parts: Buffer, values: Buffer, data: Dataset, params: SplitParams
) -> None:
    """Fill in NODEs, of which each of a batch's is divided among equally many, and their values."""
    n_parts = parts.size // len(nodes.sizes)
    sums = zeros_together((parts.size, SUMMARY), (2 * parts.size * params.n_classes, _LIMB))
    shared = nodes.tiling, nodes.batch, parts, n_parts, data, params, *sums
    by_node = blocks_for(parts.size), BLOCK, parts, parts.size, data, params
    passes = _passes(data)
    if params.criterion.is_regression:  # then each output has the passes up to SUMS in turn
        for _ in range(params.n_outputs - 1):
            for turn in passes[: passes.index(SUMS) + 1]:
                launch("summarise_tiles", nodes.n_tiles, BLOCK, turn, *shared)
            launch("finish_output", *by_node, sums[0], values)
    for turn in passes:
        launch("summarise_tiles", nodes.n_tiles, BLOCK, turn, *shared)
    launch("finish_nodes", *by_node, *sums, values)


def compute_statistics(nodes: Array, data: Dataset, params: SplitParams) -> NewNodes:
    """Return the nodes with their weight, impurity and scale, and their values."""
    results = upload_together(nodes, np.zeros(len(nodes) * n_moments(params)))
    measure_parts(put_on_device(nodes, data.n_features), results[0], results[1], data, params)
    measured, values = download_together(*results)
    return NewNodes(measured, values.reshape(len(nodes), -1))
