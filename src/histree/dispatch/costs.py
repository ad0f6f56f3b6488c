"""Rough times and sizes, good enough to choose a device.

The CPU's constant is fitted to docs/reference/benchmarks.md. The GPU's are estimates from an
H100's bandwidths, and have not been measured.
"""

import math

from histree.backends.cuda.budget import least_bytes
from histree.growing.task import Task
from histree_kernels.records import n_moments

_CPU_CELL_SECONDS = 0.25e-9  # on one thread, times the square of the depth
_CPU_BOOSTED_CELL_SECONDS = 0.27e-9  # on one thread, times the depth
_GPU_BOOSTED_CELL_SECONDS = 0.002e-9  # the same
_ENTRY_BYTES = 24  # of a boosted row, in both buffers
_SCORE_BYTES = 16  # a score and a mean
_THREAD_EXPONENT = 0.8
_GPU_CELL_SECONDS = 0.02e-9  # times the depth
_GPU_DEPTH_SECONDS = 1e-3  # launches, a read-back and the host's planning
_UPLOAD_BYTES_PER_SECOND = 8e9
_START_SECONDS = 3.0  # importing CuPy, making a context, loading kernels and checking them
_MOMENTS_PER_PASS = 8  # a GPU sweeps the classes in turn; so many cost as much as the rest


def _depth(task: Task) -> float:
    leaves = min(len(task.sample.rows) / task.params.min_leaf_rows, task.max_leaf_nodes or math.inf)
    return min(task.params.max_depth, 1.2 * math.log2(max(leaves, 2)))


def _cells(task: Task) -> int:
    return len(task.sample.rows) * task.table.n_features


def _upload_bytes(task: Task) -> int:
    return 0 if task.table.is_on_device else sum(block.nbytes for block in task.table.blocks)


class Costs:
    """The estimates for growing a task's trees."""

    def cpu_seconds(self, task: Task, n_trees: float, n_threads: int) -> float:
        """Estimate a fit on the CPU."""
        return n_trees * self._cpu_tree_seconds(task) / n_threads**_THREAD_EXPONENT

    def gpu_seconds(self, task: Task, n_trees: float, is_started: bool) -> float:
        """Estimate a fit on a GPU."""
        upload = _upload_bytes(task) / _UPLOAD_BYTES_PER_SECOND
        return self._growing_seconds(task, n_trees) + upload + _START_SECONDS * (not is_started)

    def gpu_bytes(self, task: Task) -> int:
        """Estimate the device memory that a fit takes, beyond what is there already."""
        return _upload_bytes(task) + least_bytes(task)

    def _cpu_tree_seconds(self, task: Task) -> float:
        """Even a stump pays for binning, which is like a depth of four."""
        share = min(2 * task.params.max_features / task.table.n_features, 1)
        return _CPU_CELL_SECONDS * share * _cells(task) * max(_depth(task), 4) ** 2

    def _growing_seconds(self, task: Task, n_trees: float) -> float:
        cell_seconds = _GPU_CELL_SECONDS * max(n_moments(task.params) / _MOMENTS_PER_PASS, 1)
        return _depth(task) * (_GPU_DEPTH_SECONDS + cell_seconds * n_trees * _cells(task))


class BoostingCosts(Costs):
    """Those for boosting. Its trees grow one after another, so each pays for its own launches."""

    def gpu_bytes(self, task: Task) -> int:
        """Add the scores and the entries to the table and its codes."""
        row_bytes = _ENTRY_BYTES + _SCORE_BYTES * max(task.params.n_classes, 1)
        return super().gpu_bytes(task) + row_bytes * task.table.n_rows

    def _cpu_tree_seconds(self, task: Task) -> float:
        return _CPU_BOOSTED_CELL_SECONDS * _cells(task) * _depth(task)

    def _growing_seconds(self, task: Task, n_trees: float) -> float:
        return (
            n_trees * _depth(task) * (_GPU_DEPTH_SECONDS + _GPU_BOOSTED_CELL_SECONDS * _cells(task))
        )
