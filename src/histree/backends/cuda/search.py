"""Find each node's best threshold from its histograms: scan, bound and refine."""

import numpy as np

from histree.backends.cuda.batch import Context, DeviceNodes
from histree.backends.cuda.histograms import threads_for_bins
from histree.backends.cuda.refine import Refinement
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import empty, empty_records, zeros
from histree_kernels.cuda.records import RANGE, SEGMENT, WARP, Buffer
from histree_kernels.records import CANDIDATE


class HistogramSearch:
    """Starts the search of a batch that has been counted. `progress` must be zeros."""

    def __init__(self, nodes: DeviceNodes, context: Context, progress: Buffer) -> None:
        data, params, _ = context
        batch = nodes.batch
        self._n_nodes = n_nodes = len(nodes.sizes)
        n_pairs = n_nodes * batch.n_searched
        bounds = empty(n_pairs, np.float64), zeros(n_nodes, np.float64)
        scan = "scan_histograms" if data.directions is None else "scan_constrained_histograms"
        launch(scan, n_pairs, threads_for_bins(data), batch, data, params, *bounds)
        candidates = empty_records(n_pairs, CANDIDATE)
        contenders = empty_records(n_nodes, RANGE)
        segments = empty_records(n_pairs, SEGMENT)
        self.refinement = Refinement(
            nodes, context, segments, progress, candidates, batch.n_searched
        )
        launch("list_contenders", n_nodes, WARP, self.refinement.items, batch, *bounds, contenders)
        self.refinement.start()
        self._found = candidates, contenders, progress, batch, params

    def pick(self, winners: Buffer) -> None:
        """Write each node's best CANDIDATE."""
        launch("pick_thresholds", self._n_nodes, WARP, *self._found, winners)
