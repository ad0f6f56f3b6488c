"""Share kernel calls among threads that live for one fit or prediction.

Numba's own thread pools do not survive a fork or joblib's threads, and nor would a lasting one.
"""

import os
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Self, TypeVar

import joblib
import numpy as np

from histree.threads.helpers import Helpers
from histree_kernels.records import Array

Workspace = TypeVar("Workspace")

# In nanoseconds, as are the rough costs that callers give.
_WORTH_SHARING = 200_000  # a hand-off takes up to half of this
_SHORTEST_CALL = 100_000
_LONGEST_CALL = 20_000_000  # Ctrl-C is only noticed between calls
_CALLS_PER_THREAD = 6  # evens out the errors in the costs


def count_threads(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` asks for."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores: int = joblib.cpu_count()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


class Workers:
    """The calling thread and its helpers, which start when there is first enough to do."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._helpers = Helpers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._helpers.close()

    @cached_property
    def n_threads(self) -> int:
        """The number of threads, the caller's among them."""
        return count_threads(self._n_jobs)

    def run(
        self,
        task: Callable[[slice, Workspace], object],
        costs: Array,
        make_workspace: Callable[[], Workspace],
    ) -> None:
        """Call `task` on slices that cover the jobs, with scratch space that each thread makes."""
        total = float(costs.sum())
        if total < _WORTH_SHARING or len(costs) == 1:
            task(slice(0, len(costs)), make_workspace())
            return
        call_cost = total / (_CALLS_PER_THREAD * self.n_threads)
        call_cost = min(max(call_cost, _SHORTEST_CALL), _LONGEST_CALL)
        calls = (np.cumsum(costs) - costs / 2) // call_cost
        cuts = (np.flatnonzero(calls[1:] != calls[:-1]) + 1).tolist()
        parts = deque(map(slice, [0, *cuts], [*cuts, len(costs)]))

        def work() -> None:
            try:
                workspace = make_workspace()
                while part := _take(parts):
                    task(part, workspace)
            finally:
                parts.clear()  # after an error, the others stop too

        self._helpers.share(work, min(self.n_threads, len(parts)) - 1)


def _take(parts: deque[slice]) -> slice | None:
    try:
        return parts.popleft()
    except IndexError:
        return None
