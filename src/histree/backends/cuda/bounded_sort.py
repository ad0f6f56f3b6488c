"""Count and bound the features of some nodes, and then sort the open bins of those that matter."""

import numpy as np

from histree.backends.cuda.batch import Context, put_on_device
from histree.backends.cuda.histograms import count_own_rows, threads_for_bins
from histree.backends.cuda.refine import Refinement
from histree.backends.cuda.segments import segments_of
from histree.growing.selection import integer_weights
from histree_kernels.cpu.search.bounded_sort import OPTIMISM
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import (
    download,
    download_together,
    empty_records,
    upload_together,
)
from histree_kernels.records import CANDIDATE, FEATURE_BOUNDS, NO_FEATURE, Array


class CudaBoundedFeatures:
    """The histograms of a batch, each counted from its own rows."""

    def __init__(self, nodes: Array, is_drawn: Array, context: Context, n_bins: int) -> None:
        data, params, _ = context
        there = put_on_device(nodes, data.n_features)
        batch = count_own_rows(nodes, there.batch, data, params, n_bins)
        bounds = empty_records(is_drawn.size, FEATURE_BOUNDS)
        n_threads = threads_for_bins(data)
        launch("bound_features", is_drawn.size, n_threads, batch, data, params, is_drawn, bounds)
        self.bounds = download(bounds).reshape(is_drawn.shape)
        self._nodes = there._replace(batch=batch)
        self._context = context
        self._tolerances = params.score_tolerance * integer_weights(nodes)

    def best_cuts(self, is_wanted: Array, least: Array, least_ratios: Array) -> Array:
        """Return the best CANDIDATE of each wanted feature, unless it scores below its `least`.

        The ratios would only spare some sorting, at the price of more waits, and are not used.
        """
        owners, features = np.nonzero(is_wanted)
        least = np.maximum(np.broadcast_to(least, is_wanted.shape)[owners, features], 0.0)
        lower = self.bounds["lower"][owners, features]
        expected = np.maximum(lower * OPTIMISM if self._context.params.min_gap else lower, least)
        found = self._refine(owners, features, expected)
        again = (found["score"] < expected) & (expected > least)  # the best edge was no allowed cut
        reached = np.maximum(found["score"], least)
        found[again] = self._refine(owners[again], features[again], reached[again])
        return found[(found["feature"] != NO_FEATURE) & (found["score"] >= least)]

    def _refine(self, owners: Array, features: Array, expected: Array) -> Array:
        """Return each pair's CANDIDATE, which is its best if any cut reaches the expected score."""
        if len(owners) == 0:
            return np.empty(0, CANDIDATE)
        segments, progress = segments_of(owners, features)
        segments["least"] = np.maximum(expected - self._tolerances[owners], 0.0)
        buffers = upload_together(segments, progress, np.zeros(len(segments), CANDIDATE))
        segments_there, progress_there, candidates = buffers
        n_searched = np.bincount(owners, minlength=len(self.bounds))
        refinement = Refinement(
            self._nodes, self._context, segments_there, progress_there, candidates, n_searched
        )
        refinement.start()
        progress, found = download_together(progress_there, candidates)
        return download(candidates) if refinement.run_other_rounds(progress[0]) else found
