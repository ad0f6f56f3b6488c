"""Which trees are raced, on what data, and against whom."""

from typing import NamedTuple

from asv_benchmarks.benchmarks.workloads import SYNTHETIC
from asv_benchmarks.race import fashion, flights
from asv_benchmarks.race.runners import LIGHTGBM, ONEDAL, XGBOOST, Runner

LOADERS = SYNTHETIC | {"fashion": fashion.load, "flights": flights.load}

_STANDARD_DEPTHS = {
    "binary": [8, 16, None],
    "regression": [8, None],
    "multiclass": [8, 16],
    "fashion": [8, None],
    "flights": [8],
}

# The peers that came first, or close, when all were timed: to depth 8, deeper, and fully grown.
_RIVALS = {
    "binary": ([LIGHTGBM, XGBOOST], [XGBOOST], [XGBOOST]),
    "regression": ([LIGHTGBM, XGBOOST], [XGBOOST], [ONEDAL]),
    "multiclass": ([XGBOOST, ONEDAL], [ONEDAL], [ONEDAL]),
    "fashion": ([ONEDAL], [ONEDAL], [ONEDAL]),
    "flights": ([LIGHTGBM, ONEDAL], [ONEDAL], [ONEDAL]),
}


class Heat(NamedTuple):
    """One row of the table."""

    workload: str
    depth: int | None  # None for fully grown

    @property
    def rivals(self) -> list[Runner]:
        shallow, deep, fully_grown = _RIVALS[self.workload]
        if self.depth is None:
            return fully_grown
        return shallow if self.depth <= 8 else deep


def select_heats(selector: str) -> list[Heat]:
    """Read WORKLOAD, which stands for its standard depths, or WORKLOAD:DEPTH."""
    workload, has_depth, depth = selector.partition(":")
    if workload not in LOADERS:
        raise ValueError(f"the workload must be one of {', '.join(LOADERS)}, not {workload!r}")
    if not has_depth:
        return [Heat(workload, depth) for depth in _STANDARD_DEPTHS[workload]]
    if depth == "full":
        return [Heat(workload, None)]
    if depth.isdecimal() and int(depth) > 0:
        return [Heat(workload, int(depth))]
    raise ValueError(f"the depth must be a positive integer or 'full', not {depth!r}")
