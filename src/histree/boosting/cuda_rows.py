"""Boosted rows on a GPU, which must be CuPy's current one."""

from typing import Any

import numpy as np

from histree.backends.cuda.batch import prefix_sums
from histree.backends.cuda.binning import Edges, bin_by_edges, given_edges
from histree.backends.cuda.dataset import dataset_of
from histree.backends.cuda.words import Tiles, count_words, cut_into_tiles
from histree.boosting.backend import GrowingTree, Items
from histree.boosting.batches import grow_in_batches
from histree.boosting.features import Layout
from histree.boosting.partitions import Partition
from histree.data.arrays import to_device
from histree.threads.workers import Workers
from histree_kernels.boosting import (
    N_CODES,
    SUM_BUCKETS,
    VALIDATION,
    has_own_means,
)
from histree_kernels.cpu.boost.growth import Growth
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import download, empty, upload, upload_together, zeros
from histree_kernels.cuda.records import (
    BLOCK,
    MASK_WORDS,
    BoostData,
)
from histree_kernels.cuda.runtime import filling_blocks
from histree_kernels.records import Array


class CudaRows:
    """Keeps the scores, the gradients and the entries there. The host searches the histograms."""

    def __init__(
        self,
        part: Partition,
        layout: Layout,
        scores: Any,
        loss: int,
        is_exact: bool,
        workers: Workers,
    ) -> None:
        self._features = layout.features_of(part.table)  # which the Dataset points into
        edges = given_edges(layout.edges.lower)
        if is_exact:
            edges = Edges(edges.lower, zeros(len(edges.lower) * MASK_WORDS, np.uint32))
        self._data, self._offsets, _ = bin_by_edges(
            dataset_of(self._features), edges, has_columns=True
        )
        bits = np.unpackbits(download(self._data.is_mixed).view(np.uint8), bitorder="little")
        is_bin = np.arange(N_CODES) < np.diff(self._offsets)[:, None]
        self.is_mixed = (bits.reshape(is_bin.shape)[is_bin] > 0) | (not is_exact)
        n_outputs, n_rows = scores.shape
        labels, targets, weights = (
            to_device(array) if len(array) else None
            for array in (part.labels, part.targets, part.weights)
        )
        self._rows = BoostData(
            n_rows=n_rows,
            n_outputs=n_outputs,
            roles=upload(part.roles),
            labels=labels,
            targets=targets,
            weights=weights,
            scores=scores,
            means=empty(scores.size, np.float64) if has_own_means(loss) else scores,
            words=empty(n_rows, np.int64),
            entries=empty(2 * n_rows, np.uint32),
        )
        self._is_exact = is_exact
        self._workers = workers
        self._n_blocks = blocks_for(n_rows)
        self._n_turning = min(self._n_blocks, filling_blocks(BLOCK))  # blocks that take turns
        self._setup: Any = None  # of the tree, on the GPU
        self._starts: dict[int, int] = {}  # of each node's entries, among those of both buffers
        self._residuals: tuple[Any, ...] = ()  # the keys and the leaves

    def find_extremes(self, setup: Array) -> Array:
        """Find the means, and return the largest derivatives."""
        rows = self._rows
        if rows.means is not rows.scores:
            loss = int(setup["loss"][0])
            launch(
                "find_means",
                self._n_blocks,
                BLOCK,
                loss,
                rows.scores,
                *rows.scores.shape,
                rows.means,
            )
        extremes = zeros(2 * rows.n_outputs, np.uint64)
        launch("find_extremes", self._n_turning, BLOCK, rows, setup, extremes)
        return download(extremes).view(np.float64).reshape(-1, 2)

    def make_root(self, setup: Array) -> Array:
        """Make the words, list the drawn rows, and return their totals."""
        self._setup = upload(setup)
        self._starts = {0: 0}
        totals = zeros(4, np.uint64)
        launch("make_root", self._n_turning, BLOCK, self._rows, self._setup, totals)
        return download(totals).view(np.int64)

    def grow(self, growth: Growth) -> None:
        """Grow the tree, with one wait for each batch of nodes."""
        grow_in_batches(self, growth, self._workers)

    def count(self, tree: GrowingTree, divided: Array, counted: Array) -> Array:
        """Divide some nodes, and return the cumulative histograms of others."""
        if len(divided):
            self._divide(tree, divided)
        shape = 3 + self._is_exact, int(self._offsets[-1])
        ranges = self._ranges(tree, counted)
        counts = download(count_words(*ranges, self._data, self._rows, self._setup, shape))
        # Every feature has the same total. Taking it off each first bin restarts the running sum.
        counts[..., self._offsets[1:-1]] -= counts[..., : self._offsets[1]].sum(
            axis=2, keepdims=True
        )
        return np.cumsum(counts, axis=2, out=counts)

    def gather(self, tree: GrowingTree, jobs: Array, is_wanted: Array) -> list[Items]:
        """Return the Items of each GATHER_JOB."""
        firsts = prefix_sums(jobs["n_items"])
        values, words = empty(firsts[-1], np.float64), empty(firsts[-1], np.int64)
        n_tiles, *tiles = self._tiles(tree, jobs["node"])
        inputs = *tiles, self._data, self._rows, jobs, is_wanted, upload(firsts.astype(np.uint64))
        launch("gather_open_words", n_tiles, BLOCK, *inputs, values, words)
        return list(
            map(Items, *(np.split(download(array), firsts[1:-1]) for array in (values, words)))
        )

    def add_tree(self, setup: Array, tree: GrowingTree) -> None:
        """Walk every row down a tree, and add its leaf's output."""
        output = int(setup["output"][0])
        launch(
            "add_outputs",
            self._n_blocks,
            BLOCK,
            self._data,
            self._rows,
            output,
            *upload_together(*tree),
        )

    def add_constant(self, value: float) -> None:
        """Add to every score."""
        self._rows.scores += value

    def sum_losses(self, setup: Array) -> Array:
        """Return the limbs of each role's loss."""
        limbs = zeros((VALIDATION + 1) * 2 * SUM_BUCKETS, np.uint64)
        launch("sum_losses", self._n_turning, BLOCK, self._rows, setup, limbs)
        return download(limbs).view(np.int64).reshape(VALIDATION + 1, -1)

    def find_residuals(self, setup: Array, tree: GrowingTree) -> None:
        """Note each row's leaf and residual."""
        self._residuals = empty(self._rows.n_rows, np.int64), empty(self._rows.n_rows, np.int32)
        inputs = self._data, self._rows, *upload_together(setup, *tree)
        launch("find_residuals", self._n_blocks, BLOCK, *inputs, *self._residuals)

    def count_digits(self, lowest: Array, shift: int, n_digits: int) -> Array:
        """Count those residuals by one digit."""
        counts = zeros(lowest.size * n_digits, np.uint64)
        inputs = self._rows, *self._residuals, lowest, shift, n_digits
        launch("count_digits", self._n_blocks, BLOCK, *inputs, counts)
        return download(counts).view(np.int64).reshape(*lowest.shape, n_digits)

    def scores_of(self, rows: Array) -> Array:
        """Return a copy of some scores."""
        return np.ascontiguousarray(download(self._rows.scores.take(upload(rows), axis=1)))

    def _divide(self, tree: GrowingTree, divided: Array) -> None:
        """The histograms have told how many rows go each way, so the host need not wait."""
        nodes = tree.nodes.take(divided)
        n_tiles, *tiles = self._tiles(tree, divided)
        inputs = *tiles, self._data, self._rows, *upload_together(nodes, tree.sides[divided])
        launch("divide_entries", n_tiles, BLOCK, *inputs, zeros(2 * len(nodes), np.uint64))
        n_rows = self._rows.n_rows
        for position, node in zip(divided.tolist(), nodes, strict=True):
            start = (self._starts[position] + n_rows) % (2 * n_rows)
            self._starts[int(node["left"])] = start
            self._starts[int(node["left"]) + 1] = start + int(node["left_rows"])

    def _ranges(self, tree: GrowingTree, positions: Array) -> tuple[Array, Array]:
        """Return the start and the size of some nodes' entries."""
        starts = np.array([self._starts[position] for position in positions.tolist()])
        return starts, tree.nodes["n_rows"][positions].astype(np.int64)

    def _tiles(self, tree: GrowingTree, positions: Array) -> Tiles:
        return cut_into_tiles(*self._ranges(tree, positions), filling_blocks(BLOCK))
