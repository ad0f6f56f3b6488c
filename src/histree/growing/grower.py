"""Grow a tree, a batch of nodes at a time."""

from collections.abc import Callable

import numpy as np

from histree.growing.assembler import Assembler
from histree.growing.backend import Backend, NewNodes, SpreadRows, Subtrees, new_root
from histree.growing.best_first import priorities_and_bar
from histree.growing.candidates import find_candidates
from histree.growing.division import divide
from histree.growing.finishing import finish
from histree.growing.frontier import Frontier
from histree.growing.row_parts import PartsBudget
from histree.growing.selection import choose_winners
from histree.growing.stopping import is_open, least_node_weight
from histree.growing.task import Task
from histree.tree.structure import Tree
from histree_kernels.records import (
    BY_THRESHOLD,
    FRACTIONAL,
    RANDOM,
    Array,
    SplitParams,
    n_moments,
    n_rows_of,
)

# Lets a split pass whose gain or weight equals a limit but for rounding.
_SLACK = 1.0 - 1e-10
_BATCH_CANDIDATES = 1 << 18


def grow(backend: Backend, task: Task, on_progress: Callable[[float], object]) -> list[Tree]:
    """Grow a task's trees. `on_progress` is told how many more rows have reached a leaf."""
    roots = backend.compute_statistics(new_root(task))
    if float(roots.nodes["weight"].max()) * task.params.weight_unit == np.inf:
        raise ValueError("The weights add up to more than a 64-bit float can hold; rescale them.")
    params = _with_limits(task, float(roots.nodes["weight"][0]))
    trees = _Grower(backend, task, roots, params, on_progress).grow().build(task)
    return [finish(tree, task, backend.highest_values) for tree in trees]


def grow_below(backend: Backend, task: Task, nodes: Array) -> Subtrees:
    """Finish open nodes of another grower, whose limits the task's SplitParams must have.

    Under `max_leaf_nodes` they must come one at a time, since what is above them is not known.
    """
    roots = nodes.copy()
    roots["parent"] = -1
    # The other grower keeps the values. With zeros, the nodes still count as open.
    new = NewNodes(roots, np.zeros((len(roots), n_moments(task.params))))
    grower = _Grower(backend, task, new, task.params, lambda n_rows: None)
    return grower.grow().detach(nodes["id"].copy())


class _Grower:
    """Large nodes are searched by histograms. The rest wait, to be finished whole or sorted."""

    def __init__(
        self,
        backend: Backend,
        task: Task,
        roots: NewNodes,
        params: SplitParams,
        on_progress: Callable[[float], object],
    ) -> None:
        self._backend, self._task, self._on_progress = backend, task, on_progress
        self._assembler = Assembler(n_moments(task.params))
        self._to_count, self._to_sort, self._to_finish = Frontier(), Frontier(), Frontier()
        self._large = self._to_count if task.uses_histograms else self._to_sort
        is_plain = task.uses_histograms and task.n_categories is None
        finishes = is_plain or isinstance(backend, SpreadRows)
        self._small = self._to_finish if finishes else self._to_sort
        self._root, self._root_weight, self._params = roots, float(roots.nodes["weight"][0]), params
        self._least_weight = least_node_weight(task) * _SLACK
        self._parts = PartsBudget(task, self._root_weight)

    def grow(self) -> Assembler:
        backend, task = self._backend, self._task
        self._on_progress(self._count_rows(self._root.nodes) - self._add(self._root))
        while self._to_count:
            self._split(self._to_count.pop_batch(backend.batch_size()), by_histograms=True)
        self._to_sort.push(self._to_sort.pop_all())
        most_nodes = max(_BATCH_CANDIDATES // task.table.n_features, 1)
        while self._to_sort:
            batch = self._to_sort.pop_batch(most_nodes, backend.batch_entries)
            self._split(batch, by_histograms=False)
        self._finish_subtrees(self._to_finish.pop_all())
        return self._assembler

    def _split(self, batch: Array, by_histograms: bool) -> None:
        backend, task = self._backend, self._task
        nodes, n_rows_done = self._within_leaf_budget(batch), self._count_rows(batch)
        if len(nodes) == 0:
            self._on_progress(n_rows_done)
            return
        params, is_drawn = self._params, backend.draw_features(nodes, self._params)
        found = find_candidates(backend, nodes, is_drawn, task.n_categories, params, by_histograms)
        splits = choose_winners(found.splits, nodes, task, params)
        if len(splits):
            parents = nodes[splits["node"]]
            self._assembler.set_splits(parents["id"], splits)
            if by_histograms and np.all(splits["kind"] == BY_THRESHOLD):
                children = backend.compute_statistics(backend.partition(parents, splits))
            else:
                winners, base = found._replace(splits=splits), int(batch["start"].min())
                routing, children = divide(backend, parents, winners, task, base, self._parts)
                self._assembler.set_routing(parents["id"], routing)
            if by_histograms and params.splitter != RANDOM:
                backend.keep_parent_histograms(children.nodes, params)
            n_rows_done -= self._add(children)
        self._on_progress(n_rows_done)

    def _finish_subtrees(self, batch: Array) -> None:
        nodes = self._within_leaf_budget(batch)
        self._on_progress(self._count_rows(batch) - self._count_rows(nodes))
        if len(nodes):
            groups = self._backend.grow_subtrees(nodes, self._params, self._on_progress)
            self._assembler.graft(groups)

    def _add(self, new: NewNodes) -> float:
        """Record new nodes, queue those that may split, and return the number of their rows."""
        self._assembler.add_nodes(new)
        nodes = new.nodes[is_open(new, self._task, self._params, self._least_weight)]
        # Nodes that share a frontier must stay in the order of their entries.
        is_small = (n_rows_of(nodes) <= self._backend.small_node_rows) | (
            self._small is self._large
        )
        self._large.push(nodes[~is_small])
        self._small.push(nodes[is_small])
        return self._count_rows(nodes)

    def _count_rows(self, nodes: Array) -> float:
        if self._params.missing == FRACTIONAL:
            return float(nodes["weight"].sum()) / self._root_weight * self._task.n_entries
        return int(n_rows_of(nodes).sum())

    def _within_leaf_budget(self, nodes: Array) -> Array:
        """Drop the nodes, and forbid the gains, that best-first growth can no longer reach."""
        if self._task.max_leaf_nodes is None:
            return nodes
        priorities, incumbent = priorities_and_bar(
            self._assembler.nodes, self._task.max_leaf_nodes - 1
        )
        self._params = self._params._replace(
            min_gain=max(self._params.min_gain, incumbent * _SLACK)
        )
        return nodes[priorities[nodes["parent"]] >= incumbent * _SLACK]


def _with_limits(task: Task, root_weight: float) -> SplitParams:
    params = task.params
    if task.max_leaf_nodes is not None:
        params = params._replace(max_depth=min(params.max_depth, task.max_leaf_nodes - 1))
    return params._replace(
        min_leaf_weight=task.min_weight_fraction_leaf * root_weight * _SLACK,
        min_gain=task.min_impurity_decrease * root_weight * _SLACK,
    )
