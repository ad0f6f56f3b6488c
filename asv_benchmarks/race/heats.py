"""Which models are raced, on what data, and against whom."""

from typing import NamedTuple

from asv_benchmarks.benchmarks import flights
from asv_benchmarks.benchmarks.workloads import NOISY, SYNTHETIC
from asv_benchmarks.race import fashion
from asv_benchmarks.race.runners import HISTREE, LIGHTGBM, ONEDAL, ONEDAL_FOREST, XGBOOST, Runner

LOADERS = SYNTHETIC | NOISY | {"fashion": fashion.load, "flights": flights.load}

_STANDARD_HEATS = {
    "binary": ["8", "16", "full", "16:forest", "8:id3", "8:c4.5", "8:surrogates"],
    "regression": ["8", "full"],
    "multiclass": ["8", "16"],
    "noise": ["8"],
    "rule": ["8"],
    "fashion": ["8", "full", "16:forest"],
    "flights": ["8", "16", "full", "16:forest"],
}

# The peers that came first, or close, when all were timed: to depth 8, deeper, and fully grown.
_RIVALS = {
    "binary": ([LIGHTGBM, XGBOOST], [XGBOOST], [XGBOOST]),
    "regression": ([LIGHTGBM, XGBOOST], [XGBOOST], [ONEDAL]),
    "multiclass": ([XGBOOST, ONEDAL], [ONEDAL], [ONEDAL]),
    "noise": ([LIGHTGBM, XGBOOST], [ONEDAL], [ONEDAL]),
    "rule": ([LIGHTGBM, XGBOOST], [ONEDAL], [ONEDAL]),
    "fashion": ([ONEDAL], [ONEDAL], [ONEDAL]),
    "flights": ([LIGHTGBM, ONEDAL], [ONEDAL], [ONEDAL]),
}


class Heat(NamedTuple):
    """One row of the table. A forest has a second, for its prediction."""

    workload: str
    depth: int | None  # None for fully grown
    model: str  # a key of HISTREE

    @property
    def rivals(self) -> list[Runner]:
        if self.model == "forest":
            return [ONEDAL_FOREST]
        shallow, deep, fully_grown = _RIVALS[self.workload]
        if self.depth is None:
            return fully_grown
        return shallow if self.depth <= 8 else deep


def select_heats(selector: str) -> list[Heat]:
    """Read WORKLOAD, which stands for its standard heats, or WORKLOAD:DEPTH[:MODEL]."""
    workload, _, rest = selector.partition(":")
    if workload not in LOADERS:
        raise ValueError(f"the workload must be one of {', '.join(LOADERS)}, not {workload!r}")
    return [
        _heat(workload, *text.split(":", 1))
        for text in ([rest] if rest else _STANDARD_HEATS[workload])
    ]


def _heat(workload: str, depth: str, model: str = "tree") -> Heat:
    if model not in HISTREE:
        raise ValueError(f"the model must be one of {', '.join(HISTREE)}, not {model!r}")
    if depth != "full" and not (depth.isdecimal() and int(depth) > 0):
        raise ValueError(f"the depth must be a positive integer or 'full', not {depth!r}")
    return Heat(workload, None if depth == "full" else int(depth), model)
