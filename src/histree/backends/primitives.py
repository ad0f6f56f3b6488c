"""What `histree.ops` asks of a device. Large arrays go in and come out on that device."""

from typing import Any, Protocol

import numpy as np

from histree.data.table import Table
from histree.growing.task import Task
from histree_kernels.records import COUNT_JOB, NODE, Array, Sample, SplitParams

N_CODES = 256


class Primitives(Protocol):
    """The kernels, one stage at a time."""

    def bin(self, table: Table, max_bins: int, edges: Array | None) -> tuple[Any, Array, Array]:
        """Return the codes by row, and Bins' offsets and edges. `edges` are padded lower edges."""

    def count(
        self, codes: Any, sample: Sample, params: SplitParams, roots: Array
    ) -> tuple[Any, Array]:
        """Return histograms of N_CODES bins a feature for some NODEs, and those with statistics."""

    def count_gradients(
        self,
        codes: Any,
        gradients: Any,
        hessians: Any,
        nodes: Any,
        n_nodes: int,
        factors: tuple[float, float],
    ) -> Any:
        """Return (nodes, features, N_CODES, 3) sums of both, times their factors, and of rows."""

    def send_to_children(
        self, codes: Any, nodes: Any, features: Array, last_bins: Array, missing_go_left: Array
    ) -> Any:
        """Return what `ops.partition_rows` does."""

    def score_sums(self, lefts: Any, totals: Any, params: SplitParams) -> Any:
        """Return the gain of (groups, cuts) sums vectors in their group; NaN for an empty side."""

    def score_thresholds(self, task: Task) -> tuple[Any, Any, Any, Any]:
        """Return the fields of `ops.Candidates`."""


def unscaled_root() -> Array:
    """Return a NODE whose integers are the user's own numbers."""
    root = np.zeros(1, NODE)
    for name in NODE.names or ():
        if name.endswith(("_factor", "_divisor")):
            root[name] = 1.0
    return root


def jobs_for(roots: Array) -> Array:
    """Return the COUNT_JOBs that put each NODE's histogram in the slot of its position."""
    jobs = np.zeros(len(roots), COUNT_JOB)
    jobs["node"] = jobs["add_to"] = np.arange(len(roots))
    jobs["start"] = roots["start"]
    jobs["stop"] = roots["stop"]
    jobs["take_from"] = -1
    return jobs
