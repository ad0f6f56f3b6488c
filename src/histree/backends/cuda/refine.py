"""Find the best cuts of some features from their histograms, and the rows of their open bins."""

import numpy as np

from histree.backends.cuda.batch import Context, DeviceNodes
from histree.backends.cuda.histograms import threads_for_bins
from histree.backends.cuda.segments import Sorter, tile_size_for
from histree.backends.cuda.sweep import pick_cuts, sweep_bytes
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import empty, empty_records
from histree_kernels.cuda.records import BIN_ITEMS, MASK_WORDS, Buffer
from histree_kernels.cuda.runtime import filling_blocks
from histree_kernels.records import Array, Record

_GATHER_ROWS = 2048


class Refinement:
    """Writes a CANDIDATE for each SEGMENT.

    Only the device learns how many items the open bins make. They nearly always fit in one round,
    so the caller goes on as if they did, and reads the PROGRESS together with its own results.
    """

    def __init__(
        self,
        nodes: DeviceNodes,
        context: Context,
        segments: Buffer,
        progress: Buffer,
        candidates: Buffer,
        n_searched: Array | int,
    ) -> None:
        """Make room for the segments, of which each node has up to `n_searched`."""
        self._batch = nodes.batch
        self._context = context
        self._candidates = candidates
        longest = int(nodes.sizes.max())  # every item stands for at least one entry
        size = tile_size_for(longest)
        most_tiles = int(((nodes.sizes + (size - 1)) // size * n_searched).sum())
        tile_bytes = sweep_bytes(context.params) + context.data.most_bins * BIN_ITEMS.itemsize
        self._sorter = Sorter(
            segments, progress, longest, most_tiles, tile_bytes, context.batch_bytes
        )
        self._is_open = empty(segments.size * MASK_WORDS, np.uint32)
        self.items = self._sorter.items

    def start(self) -> None:
        """Open the bins of the segments, which must be listed by now, and run the first round."""
        data, params, _ = self._context
        n_threads = threads_for_bins(data)
        n_blocks = min(self.items.segments.size, filling_blocks(n_threads))
        shared = self.items, self._batch, data, params
        launch("open_bins", n_blocks, n_threads, *shared, _GATHER_ROWS, self._is_open)
        self._run_round()

    def run_other_rounds(self, progress: Record) -> bool:
        """Run any rounds that are left after the first, and tell whether there were some."""
        if progress["stop_segment"] == progress["n_segments"]:
            return False
        for _ in range(
            self._sorter.count_rounds(int(progress["all_tiles"]) - int(progress["n_tiles"]))
        ):
            self._run_round()
        return True

    def _run_round(self) -> None:
        sorter = self._sorter
        data, params, _ = self._context
        shared = self.items, self._batch, data
        places = empty_records(sorter.most_segments * data.most_bins, BIN_ITEMS)
        n_threads = threads_for_bins(data)
        sorter.plan_round()
        n_blocks = sorter.segment_blocks(n_threads)
        launch("gather_bins", n_blocks, n_threads, *shared, params, self._is_open, places)
        launch(
            "gather_open_rows", sorter.tile_blocks, sorter.tile_size, *shared, _GATHER_ROWS, places
        )
        sorter.sort()
        pick_cuts(sorter, self._batch, self._context, self._candidates)
