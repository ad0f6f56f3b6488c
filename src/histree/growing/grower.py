"""Grow a tree, a batch of nodes at a time."""

from typing import cast

import numpy as np

from histree.growing.assembler import Assembler
from histree.growing.backend import (
    Backend,
    ChoosingBackend,
    CountingBackend,
    NewNodes,
    OnProgress,
    Subtrees,
    SummingBackend,
    new_root,
)
from histree.growing.best_first import BestFirst, first_splits, priorities_and_cutoff
from histree.growing.candidates import search_features
from histree.growing.costs import under_priors, with_relative_costs
from histree.growing.division import divide
from histree.growing.found_splits import FoundSplits
from histree.growing.frontier import Frontier
from histree.growing.row_parts import PartsBudget
from histree.growing.search_plan import ROUTED, SORTS, Search
from histree.growing.selection import choose_winners
from histree.growing.stopping import is_splittable, least_node_weight
from histree.growing.task import Task
from histree.growing.values import with_bounded_values, with_shrunk_rates
from histree.tree.oblique import with_sums
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, with_gains_of_children
from histree_kernels.cpu.search.monotonic import bound_children
from histree_kernels.records import (
    BY_THRESHOLD,
    FRACTIONAL,
    LEARN,
    Array,
    SplitParams,
    n_moments,
    n_rows_of,
)

# Lets a split pass whose gain or weight equals a limit but for rounding.
_SLACK = 1.0 - 1e-10
_BATCH_CANDIDATES = 1 << 18  # the most pairs of a node and a feature that are sorted at once


def grow(backend: Backend, task: Task, on_progress: OnProgress) -> list[Tree]:
    """Grow a task's trees, and finish them."""
    roots = backend.compute_statistics(new_root(task))
    if float(roots.nodes["weight"].max()) * task.params.weight_unit == np.inf:
        raise ValueError("The weights add up to more than a 64-bit float can hold; rescale them.")
    params = _with_limits(task, float(roots.nodes["weight"][0]))
    trees = _Grower(backend, task, roots, params, on_progress).grow().build(task)
    return [_finish(tree, task, backend) for tree in trees]


def grow_below(backend: Backend, task: Task, nodes: Array) -> Subtrees:
    """Finish splittable nodes of another grower, whose limits the task's SplitParams must have.

    Under `max_leaf_nodes` they must come one at a time, since what is above them is not known.
    """
    roots = nodes.copy()
    roots["parent"] = -1
    # The other grower keeps the values. With zeros, the nodes still count as splittable.
    new = NewNodes(roots, np.zeros((len(roots), n_moments(task.params))))
    grower = _Grower(backend, task, new, task.params, lambda n_rows: None)
    return grower.grow().detach(nodes["id"].copy())


class _Grower:
    """Splits the large nodes as the backend's SearchPlan says, and then has it finish the small."""

    def __init__(
        self,
        backend: Backend,
        task: Task,
        roots: NewNodes,
        params: SplitParams,
        on_progress: OnProgress,
    ) -> None:
        self._backend = backend
        self._task = task
        self._roots = roots
        self._params = params
        self._on_progress = on_progress
        self._assembler = Assembler(n_moments(task.params))
        self._large = Frontier()
        self._small = Frontier()
        self._root_weight = float(roots.nodes["weight"][0])
        self._least_weight = least_node_weight(task) * _SLACK
        self._parts = PartsBudget(task, self._root_weight)
        self._best_first = None
        if task.max_leaf_nodes is not None:
            self._best_first = BestFirst(task.max_leaf_nodes, self._root_weight)
        self._top = int(roots.nodes["stop"].max())  # no node has an entry from here on

    def grow(self) -> Assembler:
        self._on_progress(self._count_rows(self._roots.nodes) - self._add(self._roots))
        while self._large or self._admit_best():
            self._split(self._next_batch())
        self._finish_subtrees(self._small.pop_all())
        return self._assembler

    def _admit_best(self) -> bool:
        """Under a limit on the leaves, queue the large nodes that come next, if there are any."""
        if self._best_first is None:
            return False
        self._large.push(self._best_first.pop_next(self._assembler.nodes))
        if not self._large:
            self._on_progress(self._count_rows(self._best_first.waiting))
        return bool(self._large)

    def _next_batch(self) -> Array:
        if self._backend.plan.large not in SORTS:
            return self._large.pop_batch(self._backend.batch_size())
        most_nodes = max(_BATCH_CANDIDATES // self._task.table.n_features, 1)
        return self._large.pop_batch(most_nodes, self._backend.capabilities.batch_entries)

    def _split(self, nodes: Array) -> None:
        """Split some large nodes, and queue their children."""
        search = self._backend.plan.large
        if search not in ROUTED and self._backend.capabilities.chooses_winners:
            children = self._split_in_backend(nodes)
        else:
            children = self._choose_and_divide(nodes, search)
        n_rows_done = self._count_rows(nodes)
        if children is not None:
            self._narrow_bounds(children)
            n_rows_done -= self._add(children, search is Search.HISTOGRAMS)
        self._on_progress(n_rows_done)

    def _narrow_bounds(self, children: NewNodes) -> None:
        if self._task.directions is not None:  # then every split has two children
            features = self._assembler.nodes["feature"][children.nodes["parent"][::2]]
            bound_children(*children, self._task.directions[features])

    def _split_in_backend(self, nodes: Array) -> NewNodes | None:
        backend = cast(ChoosingBackend, self._backend)
        splits, categories, children = backend.split_nodes(nodes, self._params)
        if len(splits) == 0:
            return None
        self._note_subsets(self._note_splits(nodes, splits), FoundSplits(splits, categories))
        return children

    def _choose_and_divide(self, nodes: Array, search: Search) -> NewNodes | None:
        backend = self._backend
        task = self._task
        params = self._params
        is_drawn = backend.draw_features(nodes, params)
        found = search_features(
            backend, search, nodes, is_drawn, task, params, task.algorithm.shortlist
        )
        splits = choose_winners(found.splits, nodes, task, params)
        if len(splits) == 0:
            return None
        winners = found.only(splits)
        self._assembler.set_significance(nodes["id"], winners.significance)
        parents = self._note_splits(nodes, splits)
        are_thresholds = bool(np.all(splits["kind"] == BY_THRESHOLD))
        # After a search of histograms, the backend can move the entries by their codes.
        if search not in ROUTED and (backend.capabilities.divides_subsets or are_thresholds):
            self._note_subsets(parents, winners)
            divided = cast(CountingBackend, backend).partition(parents, splits, found.categories)
            return backend.compute_statistics(divided)
        # Nodes wait as a stack, except in best-first order.
        base = int(nodes["start"].min()) if self._best_first is None else self._top
        routing, children, gap_ids = divide(backend, parents, winners, task, base, self._parts)
        self._assembler.set_routing(parents["id"], routing, gap_ids)
        self._top = max(self._top, int(children.nodes["stop"].max()))
        return children

    def _note_splits(self, nodes: Array, splits: Array) -> Array:
        """Record some winners, and return their nodes. Each `node` becomes a position in those."""
        parents = nodes if len(splits) == len(nodes) else nodes.take(splits["node"])
        self._assembler.set_splits(parents["id"], splits)
        if self._best_first is not None:
            self._best_first.note_splits(parents, splits)
        splits["node"] = np.arange(len(splits))
        return parents

    def _note_subsets(self, parents: Array, winners: FoundSplits) -> None:
        if self._task.n_categories is not None and np.any(winners.splits["kind"] != BY_THRESHOLD):
            self._assembler.set_tests(parents["id"], winners.as_tests(), winners.categories)

    def _finish_subtrees(self, batch: Array) -> None:
        nodes = self._within_leaf_budget(batch) if len(batch) else batch
        if len(nodes):
            groups = self._backend.grow_subtrees(nodes, self._params, self._on_progress)
            self._assembler.graft(groups)

    def _add(self, new: NewNodes, may_subtract: bool = False) -> float:
        """Record new nodes, queue those that may split, and return the number of their rows."""
        self._assembler.add_nodes(new)
        is_open = is_splittable(new, self._task, self._params, self._least_weight)
        is_large = is_open & (n_rows_of(new.nodes) > self._backend.plan.small_node_rows)
        if may_subtract:
            self._backend.keep_parent_histograms(new.nodes, is_large)
        large = new.nodes.compress(is_large)
        (self._best_first or self._large).push(large)
        if len(large) == np.count_nonzero(is_open):
            return self._count_rows(large)
        small = new.nodes.compress(is_open & ~is_large)
        self._small.push(small)
        return self._count_rows(large) + self._count_rows(small)

    def _count_rows(self, nodes: Array) -> float:
        if self._params.missing == FRACTIONAL:
            return float(nodes["weight"].sum()) / self._root_weight * self._task.n_entries
        return int(n_rows_of(nodes).sum())

    def _within_leaf_budget(self, nodes: Array) -> Array:
        """Drop the nodes, and forbid the gains, that best-first growth can no longer reach."""
        if self._task.max_leaf_nodes is None:
            return nodes
        n_splits = self._task.max_leaf_nodes - 1
        priorities, cutoff = priorities_and_cutoff(self._assembler.nodes, n_splits)
        self._params = self._params._replace(min_gain=max(self._params.min_gain, cutoff * _SLACK))
        is_reached = priorities[nodes["parent"]] >= cutoff * _SLACK
        self._on_progress(self._count_rows(nodes[~is_reached]))
        return nodes[is_reached]


def _with_limits(task: Task, root_weight: float) -> SplitParams:
    params = task.params
    if task.max_leaf_nodes is not None:
        params = params._replace(max_depth=min(params.max_depth, task.max_leaf_nodes - 1))
    return params._replace(
        min_leaf_weight=task.min_weight_fraction_leaf * root_weight * _SLACK,
        min_gain=task.min_impurity_decrease * root_weight * _SLACK,
    )


def _finish(tree: Tree, task: Task, backend: Backend) -> Tree:
    """Apply the limit on leaves, the algorithm's last steps, and any changes of value."""
    if task.max_leaf_nodes is not None:
        tree = keep_splits(tree, first_splits(tree, task.max_leaf_nodes))
    if backend.capabilities.adds_sums:
        tree = with_sums(tree, cast(SummingBackend, backend).chosen_terms())
    tree = task.algorithm.finish(with_relative_costs(tree, task.weighing), backend.highest_values)
    if task.params.missing != LEARN:
        tree = with_gains_of_children(tree)
    tree = under_priors(tree, task.weighing, task.params)
    if task.shrink is not None:
        tree = with_shrunk_rates(tree, task.shrink)
    return tree if task.directions is None else with_bounded_values(tree, task.directions)
