"""Before "auto" relies on a GPU, see it grow the CPU's tree."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing
from dataclasses import fields

import numpy as np

from histree.backends.cuda.backend import DRAWN_HISTOGRAM_RATIO
from histree.data.table import Table
from histree.data.weights import make_sample
from histree.dispatch.devices import Device, open_device
from histree.growing.bootstrap import Bootstrap
from histree.growing.search_plan import can_use_histograms
from histree.growing.task import Task
from histree.tree.structure import Tree
from histree_kernels.records import SplitParams

_ROWS = 70_000  # several tiles of rows
_FEATURES = 24  # several groups of features
_CATEGORIES = 6
_DIRECTIONS = np.array([1, 0, -1] + [0] * (_FEATURES - 3))

# For this process: the kinds of fit that each GPU has passed, and why a GPU was given up on.
_passed: defaultdict[int, set[Hashable]] = defaultdict(set)
_faults: dict[int, str] = {}


def is_any_gpu_started() -> bool:
    """Tell whether this process has already paid for starting CUDA."""
    return any(_passed.values())


def known_fault(gpu: int) -> str | None:
    """Return what a GPU has done wrong, if anything."""
    return _faults.get(gpu)


def note_fault(gpu: int, fault: str) -> None:
    """Keep "auto" off a GPU for the rest of the process."""
    _faults[gpu] = fault


def check_gpu(gpu: int, task: Task, bootstrap: Bootstrap | None) -> None:
    """Grow a small tree of the same kind on both devices, once, and raise if they differ."""
    params = task.params
    # The trial draws all its features, most, or so few that they alone are counted, like the task.
    max_features = _FEATURES - (params.max_features < task.table.n_features)
    if params.max_features * DRAWN_HISTOGRAM_RATIO <= task.table.n_features:
        max_features = _FEATURES // DRAWN_HISTOGRAM_RATIO
    n_outputs = min(params.n_outputs, 2)
    kind = SplitParams(
        criterion=params.criterion,
        n_classes=min(params.n_classes // params.n_outputs, 3) * n_outputs,
        n_outputs=n_outputs,
        needs_events=params.needs_events,
        is_weighted=params.is_weighted,
        splitter=params.splitter,
        max_features=max_features,
        max_depth=14 if can_use_histograms(task) else 6,
        missing=params.missing,
        category_split=params.category_split,
        charges_subsets=params.charges_subsets,
    )
    algorithm = type(task.algorithm)()  # the user's settings might stop the trial at its root
    kind = algorithm.configure(kind)
    has_categories = task.n_categories is not None
    has_directions = task.directions is not None
    if bootstrap is not None:
        rate = None if bootstrap.rate is None else 1.0
        scales = (2.0, 20.0, 200.0)[: len(bootstrap.scales)]  # one, or one for each class
        bootstrap = bootstrap._replace(seeds=(0,), rate=rate, scales=scales)

    def grow_on(device: Device, trial: Task) -> list[Tree]:
        if bootstrap is not None:
            return device.grow_forest(trial, bootstrap, lambda n_rows: None)
        return device.grow_each([trial], lambda n_rows: None)

    def make_trial() -> Task:
        trial = trial_task(kind, has_categories).with_algorithm(algorithm)
        return trial._replace(directions=_DIRECTIONS if has_directions else None)

    compare_once(gpu, (kind, has_categories, has_directions, bootstrap), make_trial, grow_on)


def compare_once(
    gpu: int,
    kind: Hashable,
    make_trial: Callable[[], Task],
    grow_on: Callable[[Device, Task], Sequence[Tree]],
) -> None:
    """Raise if a GPU's trees differ from the CPU's, unless it has passed this kind of trial."""
    if kind in _passed[gpu]:
        return
    trial = make_trial()
    found = []
    for place in gpu, None:
        with closing(open_device(place, trial, n_jobs=1)) as device, device.made_current():
            found.append(list(map(_bits, grow_on(device, trial))))
    if found[0] != found[1]:
        raise ArithmeticError("a trial tree differed from the CPU's")
    _passed[gpu].add(kind)


def _bits(tree: Tree) -> list[bytes]:
    return [np.asarray(getattr(tree, field.name)).tobytes() for field in fields(tree)]


def trial_task(params: SplitParams, has_categories: bool) -> Task:
    """Return a task on made-up rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(_ROWS, _FEATURES)).astype(np.float32)
    X[:, 1] = abs(X[:, 1] * 2).round().clip(0, _CATEGORIES - 1)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=_ROWS)
    X[rng.random(_ROWS) < 0.1, 2] = np.nan
    y = np.column_stack([y, X[:, 3]])[:, : params.n_outputs]
    if params.n_classes:
        width = params.n_classes // params.n_outputs
        y = (np.floor(y) % width + width * np.arange(params.n_outputs)).astype(np.uint16)
    elif params.criterion.is_rate:
        y = np.maximum(y, 0.0)
    sample, _ = make_sample(y, rng.random(_ROWS) if params.is_weighted else None)
    n_categories = (np.arange(_FEATURES) == 1) * _CATEGORIES
    return Task(Table([X]), sample, params, n_categories if has_categories else None)
