"""Grow a tree from rows that are on a GPU or a cluster. Only histograms travel."""

import numpy as np

from histree.boosting.backend import DistantRows, GrowingTree
from histree.threads.workers import Workers
from histree_kernels.boosting import GATHER_JOB, N_CODES
from histree_kernels.cpu.boost.best_first import advance_tree, divide_nodes
from histree_kernels.cpu.boost.growth import NO_NODE, Growth, search_scratch
from histree_kernels.cpu.boost.refine import list_open_bins, sweep_items
from histree_kernels.cpu.boost.search import search_steps
from histree_kernels.records import NO_FEATURE, UNLIMITED, Array

GATHERED_ITEMS = 1 << 22  # that are asked for at once, unless they are one job's
_SHARE_OF_GAIN = 0.1  # of the next split's, that another needs to be thought likely
_BIN_COST = 2.0  # nanoseconds


def grow_in_batches(rows: DistantRows, growth: Growth, workers: Workers) -> None:
    """Grow a tree whose root has been made."""
    divided = np.empty(0, np.int64)
    while True:
        _search(rows, growth, divided, workers)
        following = advance_tree(growth)
        if following == NO_NODE:
            return
        divided = _likely_splits(following, growth)
        divide_nodes(divided, growth)


def _likely_splits(following: int, growth: Growth) -> Array:
    """Return the node that is split next, and others that will probably be split later."""
    nodes = GrowingTree.of(growth).nodes
    is_waiting = (nodes["feature"] != NO_FEATURE) & (nodes["left"] == 0)
    is_waiting[following] = False
    others = np.flatnonzero(is_waiting)
    most = len(growth.steps) // 2 - 1
    if growth.params.max_splits == UNLIMITED:
        return np.append(following, others[::-1][:most])
    gains = nodes["gain"][others]
    others = others[np.argsort(-gains)][
        : np.sum(gains >= _SHARE_OF_GAIN * nodes["gain"][following])
    ]
    n_splits = int(growth.progress["n_splits"][0])
    n_ahead = len(nodes) // 2 - n_splits  # divided, but not yet split
    n_left = growth.params.max_splits - n_splits
    return np.append(following, others[: max(min(most, n_left - n_ahead - 1), 0)])


def _search(rows: DistantRows, growth: Growth, divided: Array, workers: Workers) -> None:
    counted = growth.steps[: growth.progress["n_steps"][0], 0].copy()
    if len(counted) == 0:  # then none of the new children is ever divided
        return
    tree = GrowingTree.of(growth)
    growth.pool[tree.nodes["slot"][counted]] = rows.count(tree, divided, counted)
    workers.run(
        lambda some, scratch: search_steps(some.start, some.stop, growth, scratch),
        np.full(len(counted), _BIN_COST * len(growth.features.edges)),
        lambda: search_scratch(0),
    )
    if growth.params.is_exact:
        _refine(rows, growth, len(counted))


def _refine(rows: DistantRows, growth: Growth, n_steps: int) -> None:
    jobs = np.empty(2 * n_steps * growth.cuts.shape[1], GATHER_JOB)
    is_open, is_wanted = np.zeros((2, len(jobs), N_CODES), np.bool_)
    jobs = jobs[: list_open_bins(growth, jobs, is_open, is_wanted)]
    if len(jobs) == 0:
        return
    scratch = search_scratch(int(jobs["n_items"].max()))
    rounds = np.cumsum(jobs["n_items"]) // GATHERED_ITEMS
    for some in np.split(np.arange(len(jobs)), np.flatnonzero(np.diff(rounds)) + 1):
        found = rows.gather(GrowingTree.of(growth), jobs[some], is_wanted[some])
        for i, (values, words) in zip(some, found, strict=True):
            job = jobs[i]
            scratch.values[: job["n_items"]] = values
            scratch.words[: job["n_items"]] = words
            sweep_items(job["place"], job["feature"], job["n_items"], is_open[i], growth, scratch)
