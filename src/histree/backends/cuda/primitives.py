"""The Primitives of a CUDA device, which must be CuPy's current one."""

import numpy as np

from histree.backends.cuda.batch import Context, put_on_device
from histree.backends.cuda.binning import bin_by_edges, choose_edges, given_edges
from histree.backends.cuda.budget import LEAST_BATCH_BYTES
from histree.backends.cuda.dataset import dataset_of, dataset_of_codes, with_sample
from histree.backends.cuda.histograms import count_own_rows
from histree.backends.cuda.segments import sorted_entries
from histree.backends.cuda.statistics import compute_statistics
from histree.backends.cuda.sweep import sum_tiles, sweep_bytes
from histree.backends.cuda.words import count_words
from histree.backends.primitives import N_CODES, unscaled_root
from histree.data.table import Table
from histree.growing.backend import new_root
from histree.growing.task import Task
from histree_kernels.boosting import GRADIENT_BITS, TREE_SETUP
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import download, empty, upload, zeros
from histree_kernels.cuda.records import BLOCK, Batch, BoostData, DeviceArray
from histree_kernels.cuda.runtime import cupy
from histree_kernels.logarithm import XLOGX_TABLE
from histree_kernels.records import Array, Sample, SplitParams

_CUT_TYPES = np.int64, np.float64, np.bool_, np.float64  # of the fields of `ops.Candidates`
_CUT_BYTES = 26


class CudaPrimitives:
    """Runs each stage on the device."""

    def bin(
        self, table: Table, max_bins: int, edges: Array | None
    ) -> tuple[DeviceArray, Array, Array]:
        """Return the codes by row, the offsets and the edges."""
        data = dataset_of(table)
        if edges is None:
            chosen = choose_edges(data, cupy().arange(table.n_rows, dtype=np.uint32), max_bins)
        else:
            chosen = given_edges(edges)
        bins = bin_by_edges(data, chosen, has_columns=False)
        codes = bins.data.by_row.reshape(table.n_rows, -1)[:, : table.n_features]
        return cupy().ascontiguousarray(codes), bins.offsets, bins.edges

    def count(
        self, codes: DeviceArray, sample: Sample, params: SplitParams, roots: Array
    ) -> tuple[DeviceArray, Array]:
        """Return the roots' histograms, and the roots."""
        offsets = np.arange(codes.shape[1] + 1) * N_CODES
        data = with_sample(dataset_of_codes(codes, offsets), sample)
        roots = compute_statistics(roots, data, params).nodes
        batch = Batch(upload(roots), data.n_features)
        return count_own_rows(roots, batch, data, params, int(offsets[-1])).histograms, roots

    def count_gradients(
        self,
        codes: DeviceArray,
        gradients: DeviceArray,
        hessians: DeviceArray,
        nodes: DeviceArray,
        n_nodes: int,
        factors: tuple[float, float],
    ) -> DeviceArray:
        """Count as boosting does, once the rows are in the order of their nodes."""
        n_rows, n_features = codes.shape
        setup = np.zeros(1, TREE_SETUP)
        setup["gradient_bits"] = GRADIENT_BITS
        setup["gradient_factor"], setup["hessian_factor"] = factors
        rows = BoostData(n_rows, empty(n_rows, np.int64), np.argsort(nodes).astype(np.uint32))
        launch(
            "make_words", blocks_for(n_rows), BLOCK, gradients, hessians, setup, n_rows, rows.words
        )
        sizes = download(np.bincount(nodes + 1))  # those that are left out come first
        data = dataset_of_codes(codes, np.arange(n_features + 1) * N_CODES)
        shape = 3, n_features * N_CODES
        sums = count_words(np.cumsum(sizes)[:-1], sizes[1:], data, rows, setup, shape)
        return np.stack([sums[:, i] for i in range(3)], axis=-1).reshape(
            n_nodes, n_features, N_CODES, 3
        )

    def send_to_children(
        self,
        codes: DeviceArray,
        nodes: DeviceArray,
        features: Array,
        last_bins: Array,
        missing_go_left: Array,
    ) -> DeviceArray:
        """Return each row's child."""
        children = empty(len(nodes), np.int64)
        inputs = (
            cupy().ascontiguousarray(codes),
            *codes.shape,
            nodes,
            features,
            last_bins,
            missing_go_left,
        )
        launch("send_to_children", blocks_for(len(nodes)), BLOCK, *inputs, children)
        return children

    def score_sums(
        self, lefts: DeviceArray, totals: DeviceArray, params: SplitParams
    ) -> DeviceArray:
        """Score sums vectors."""
        shape = lefts.shape[:2]
        scores = empty(len(lefts) * lefts.shape[1], np.float64)
        sums = map(cupy().ascontiguousarray, (lefts, totals))
        n_blocks = blocks_for(len(scores))
        launch(
            "score_sums",
            n_blocks,
            BLOCK,
            *sums,
            *shape,
            unscaled_root(),
            params,
            XLOGX_TABLE,
            scores,
        )
        return scores.reshape(shape)

    def score_thresholds(self, task: Task) -> tuple[DeviceArray, ...]:
        """Sort each feature, and score its cuts."""
        data = with_sample(dataset_of(task.table), task.sample)
        context = Context(data, task.params, LEAST_BATCH_BYTES)
        root = compute_statistics(new_root(task), data, task.params).nodes
        batch, sizes, _, _ = put_on_device(root, data.n_features)
        features = np.arange(data.n_features)
        limits = context.batch_bytes, sweep_bytes(task.params) + 2 * BLOCK * _CUT_BYTES
        found = []
        for sorter in sorted_entries(
            batch, data, np.zeros_like(features), features, sizes, *limits
        ):
            n_cuts = 2 * sorter.capacity * sorter.tile_size
            is_cut = zeros(n_cuts, np.bool_)
            fields = [empty(n_cuts, dtype) for dtype in _CUT_TYPES]
            summed = sum_tiles(sorter, batch, context)
            launch(
                "score_every_threshold",
                sorter.tile_blocks,
                sorter.tile_size,
                *summed,
                is_cut,
                *fields,
            )
            found.append([field[is_cut] for field in fields])
        features, thresholds, goes_left, gains = map(np.concatenate, zip(*found, strict=True))
        return features, thresholds, goes_left, gains / float(root["weight"][0])
