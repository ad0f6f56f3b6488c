"""What `histree.ops` asks of a device. Large arrays go in and come out on that device."""

from typing import Any, Protocol

import numpy as np

from histree.data.table import Table
from histree.growing.task import Task
from histree_kernels.records import COUNT_JOB, Array, Sample, SplitParams

N_CODES = 256


class Primitives(Protocol):
    """The kernels, one stage at a time."""

    def bin(self, table: Table, max_bins: int, edges: Array | None) -> tuple[Any, Array, Array]:
        """Return the codes by row, and Bins' offsets and edges. `edges` are padded lower edges."""

    def count(
        self, codes: Any, sample: Sample, params: SplitParams, roots: Array
    ) -> tuple[Any, Array]:
        """Return histograms of N_CODES bins a feature for some NODEs, and those, described."""

    def score_sums(self, lefts: Any, totals: Any, params: SplitParams) -> Any:
        """Score (groups, cuts) sums vectors against each group's total; NaN if a side is empty."""

    def score_thresholds(self, task: Task) -> tuple[Any, Any, Any, Any]:
        """Return the fields of `ops.Candidates`."""


def jobs_for(roots: Array) -> Array:
    """Return the COUNT_JOBs that put each NODE's histogram in the slot of its position."""
    jobs = np.zeros(len(roots), COUNT_JOB)
    jobs["node"] = jobs["add_to"] = np.arange(len(roots))
    jobs["start"], jobs["stop"], jobs["take_from"] = roots["start"], roots["stop"], -1
    return jobs
