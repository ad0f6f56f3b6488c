"""The stages of the CPU backend as calls. No other module of the suite uses histree's internals.

A stage's input comes from a real fit that is stopped as it enters the stage, so nothing here
repeats the backend's logic. Some stages change their input: each call is good for one run.
"""

import pkgutil
from collections.abc import Callable
from functools import partial
from unittest import mock

from histree.backends.cpu import backend
from histree.backends.cpu.predict import apply_tree
from histree.data.table import Table

from .sizes import BASE_ROWS

Call = Callable[[], object]

_DEPTH = 3  # a batch here has several nodes, and their rows are scattered
_CACHED = min(backend.CACHED_NODE_ROWS, BASE_ROWS // 32)  # so that small data has such batches too


def binning(fit: Call) -> Call:
    """Choose the edges, and encode every value."""
    return _stop_at("backend.bin_table", fit)


def histograms(fit: Call) -> Call:
    """Count every row, for the root."""
    return _stop_at("backend.count", fit)


def sibling_subtraction(fit: Call) -> Call:
    """Count the smaller child of each pair, and take it from the parent's histogram."""

    def subtracts(jobs, nodes, *_):
        return _is_deep(nodes) and (jobs["take_from"] >= 0).any()

    return _stop_at("backend.count", fit, subtracts)


def scan_and_bound(fit: Call) -> Call:
    """BinBounds the best score of every feature, from its histogram."""
    return _stop_at("search._scan", fit, lambda jobs, batch, *_: _is_deep(batch.nodes))


def refine(fit: Call) -> Call:
    """Search the raw values in the bins that the bounds left open."""

    def is_deep(contenders, is_open, n_cells, batch, *_):
        return _is_deep(batch.nodes)

    return _stop_at("search._refine", fit, is_deep)


def partition(fit: Call) -> Call:
    """Send the entries of a batch to its children."""
    return _stop_at("backend.partition", fit, lambda nodes, *_: _is_deep(nodes))


def small_nodes(fit: Call) -> Call:
    """Grow the subtrees of all small nodes."""
    call = _stop_at("backend.CpuBackend.grow_subtrees", fit)
    return partial(call.func, *call.args[:-1], lambda n_rows: None)  # the fit has stopped listening


def predict(model, X) -> Call:
    """Walk rows down a fitted tree. This call can be repeated."""
    return partial(apply_tree, model.tree_, Table([X]), model.n_jobs)


def _is_deep(nodes) -> bool:
    return nodes["depth"].min() >= _DEPTH


class _Stopped(Exception):
    """Carries the call that a fit was about to make."""


def _stop_at(name: str, fit: Call, when: Callable[..., bool] = lambda *_: True) -> Call:
    """Run `fit` up to the first call of `name` whose arguments satisfy `when`, and return it.

    The fit must use one thread, since its helpers end with it.
    """
    target = f"histree.backends.cpu.{name}"
    stage = pkgutil.resolve_name(target)

    def intercept(*args, **options):
        if when(*args):
            raise _Stopped(partial(stage, *args, **options))
        return stage(*args, **options)

    try:
        with mock.patch(target, intercept), mock.patch.object(backend, "CACHED_NODE_ROWS", _CACHED):
            fit()
    except _Stopped as stopped:
        return stopped.args[0]
    raise RuntimeError(f"The fit ended without the call of {target} that was to be measured.")
