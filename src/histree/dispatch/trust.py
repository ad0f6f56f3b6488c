"""Before "auto" relies on a card, see it grow the CPU's tree."""

from collections import defaultdict
from dataclasses import fields

import numpy as np

from histree.data.table import Table
from histree.data.weights import make_sample
from histree.dispatch.devices import grow_on
from histree.growing.task import Task
from histree.tree.structure import Tree
from histree_kernels.records import Rules

_ROWS, _FEATURES = 70_000, 24  # several tiles of rows, and several groups of features
_LEVELS = 6

# For this process: the kinds of fit that each card has passed, and why a card was given up on.
_passed: defaultdict[int, set[tuple[Rules, bool]]] = defaultdict(set)
_faults: dict[int, str] = {}


def is_any_card_started() -> bool:
    """Tell whether this process has already paid for starting CUDA."""
    return any(_passed.values())


def known_fault(card: int) -> str | None:
    """Return what a card has done wrong, if anything."""
    return _faults.get(card)


def note_fault(card: int, fault: str) -> None:
    """Keep "auto" off a card for the rest of the process."""
    _faults[card] = fault


def check_card(card: int, task: Task) -> None:
    """Grow a small tree of the same kind on both devices, once, and raise if they differ."""
    rules, draws = task.rules, task.rules.max_features < task.table.n_features
    kind = Rules(rules.criterion, min(rules.n_classes, 3), rules.is_weighted, rules.splitter)
    kind = kind._replace(max_features=_FEATURES - draws, max_depth=14, missing=rules.missing)
    kind = kind._replace(algorithm=rules.algorithm, level_split=rules.level_split)
    has_levels = task.n_levels is not None
    if (kind, has_levels) in _passed[card]:
        return
    trial = _trial(kind if task.uses_histograms else kind._replace(max_depth=6), has_levels)
    on_card, on_cpu = (_bits(grow_on(device, [trial], 1)[0]) for device in (card, None))
    if on_card != on_cpu:
        raise ArithmeticError("a trial tree differed from the CPU's")
    _passed[card].add((kind, has_levels))


def _bits(tree: Tree) -> list[bytes]:
    return [np.asarray(getattr(tree, field.name)).tobytes() for field in fields(tree)]


def _trial(rules: Rules, has_levels: bool) -> Task:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_ROWS, _FEATURES)).astype(np.float32)
    X[:, 1] = abs(X[:, 1] * 2).round().clip(0, _LEVELS - 1)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=_ROWS)
    X[rng.random(_ROWS) < 0.1, 2] = np.nan
    if rules.n_classes:
        y = (np.floor(y) % rules.n_classes).astype(np.uint16)
    sample, _ = make_sample(y, rng.random(_ROWS) if rules.is_weighted else None)
    n_levels = (np.arange(_FEATURES) == 1) * _LEVELS
    return Task(Table([X]), sample, rules, n_levels if has_levels else None)
