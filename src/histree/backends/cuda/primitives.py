"""The Primitives of a CUDA device, which must be CuPy's current one."""

import numpy as np

from histree.backends.cuda.binning import bin_by_edges, choose_edges
from histree.backends.cuda.dataset import dataset_of, with_sample
from histree.backends.cuda.histograms import count, feature_groups
from histree.backends.cuda.search import batch_of, sweeps
from histree.backends.cuda.statistics import compute_statistics
from histree.backends.primitives import N_CODES, jobs_for, unscaled_root
from histree.data.table import Table
from histree.growing.backend import new_root
from histree.growing.task import Task
from histree_kernels.cuda.launcher import blocks_for, cupy, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, Dataset, DeviceArray
from histree_kernels.logarithm import XLOGX_TABLE
from histree_kernels.records import Array, Sample, SplitParams, bin_layout


class CudaPrimitives:
    """Runs each stage on the device."""

    def bin(
        self, table: Table, max_bins: int, edges: Array | None
    ) -> tuple[DeviceArray, Array, Array]:
        """Return the codes by row, the offsets and the edges."""
        data = dataset_of(table)._replace(rows=cupy().arange(table.n_rows, dtype=np.uint32))
        edges = choose_edges(data, max_bins) if edges is None else edges
        bins = bin_by_edges(data, table.n_rows, edges)
        return bins.data.codes.reshape(table.n_rows, -1), bins.offsets, bins.edges

    def count(
        self, codes: DeviceArray, sample: Sample, params: SplitParams, roots: Array
    ) -> tuple[DeviceArray, Array]:
        """Return the roots' histograms, and the roots."""
        offsets = np.arange(codes.shape[1] + 1) * N_CODES
        data = Dataset(None, codes.shape[1], cupy().ascontiguousarray(codes), upload(offsets))
        return _count_roots(roots, with_sample(data, sample), offsets, params)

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
        """Refine a root whose bins are all open."""
        table = task.table
        params = task.params
        data = with_sample(dataset_of(table), task.sample)
        bins = bin_by_edges(data, table.n_rows, choose_edges(data, 2))
        histograms, root = _count_roots(new_root(task), bins.data, bins.offsets, params)
        batch = batch_of(upload(root), np.zeros(1, np.int64), histograms, table.n_features)
        upper_bounds = zeros(table.n_features, np.float64)
        no_bar = upload(np.array([-np.inf]))
        found = []
        for group, arguments in sweeps(root, batch, bins, params, upper_bounds, no_bar):
            fields = [empty(2 * len(group.items.keys), kind) for kind in ("i8", "f8", "?", "f8")]
            launch("score_every_threshold", group.n_tiles, BLOCK, *arguments, *fields)
            found.append([field[fields[0] >= 0] for field in fields])
        features, thresholds, goes_left, gains = map(np.concatenate, zip(*found, strict=True))
        return features, thresholds, goes_left, gains / float(root["weight"][0])


def _count_roots(
    roots: Array, data: Dataset, offsets: Array, params: SplitParams
) -> tuple[DeviceArray, Array]:
    roots = compute_statistics(roots, data, params).nodes
    n_channels, counter = bin_layout(params)
    counts = empty(len(roots) * offsets[-1] * n_channels, counter)
    counts = counts.reshape(len(roots), -1, n_channels)
    count(jobs_for(roots), upload(roots), data, params, feature_groups(offsets, params), counts)
    return counts, roots
