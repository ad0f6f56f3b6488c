"""Grow a tree, a batch of nodes at a time."""

from collections.abc import Callable

import numpy as np

from histree.growing.assembler import Assembler
from histree.growing.backend import Backend, new_root
from histree.growing.best_first import first_splits, priorities_and_bar
from histree.growing.frontier import Frontier
from histree.growing.selection import choose_winners
from histree.growing.task import Task
from histree.tree import Tree
from histree_kernels.records import SPLIT, Array, Rules, n_moments, n_rows_of

# Lets a split pass whose gain or weight equals a limit but for rounding.
_SLACK = 1.0 - 1e-10


def grow(backend: Backend, task: Task, on_progress: Callable[[int], object]) -> Tree:
    """Grow a task's tree. `on_progress` is told how many more rows have reached a leaf."""
    assembler, frontier = Assembler(n_moments(task.rules)), Frontier(backend.small_node_rows)
    root = backend.describe(new_root(task))
    rules = _with_limits(task, float(root.nodes["weight"][0]))
    assembler.add_nodes(root)
    on_progress(_count_rows(root.nodes) - frontier.push(root.nodes, rules))

    while frontier:
        batch = frontier.pop_batch(backend.batch_size())
        nodes, rules = _within_leaf_budget(batch, rules, task, assembler)
        candidates = backend.find_candidates(nodes, rules) if len(nodes) else np.empty(0, SPLIT)
        splits, n_rows_done = choose_winners(candidates, rules.min_gain), _count_rows(batch)
        if len(splits):
            parents = nodes[splits["node"]]
            assembler.set_splits(parents["id"], splits)
            children = backend.divide(parents, splits, rules)
            assembler.add_nodes(children)
            n_rows_done -= frontier.push(children.nodes, rules)
        on_progress(n_rows_done)

    batch = frontier.small_nodes()
    nodes, rules = _within_leaf_budget(batch, rules, task, assembler)
    on_progress(_count_rows(batch) - _count_rows(nodes))
    if len(nodes):
        assembler.graft(backend.grow_subtrees(nodes, rules, on_progress))

    if task.max_leaf_nodes is not None:
        numbers = assembler.depth_first_numbers()
        assembler.keep_splits(first_splits(assembler.nodes, numbers, task.max_leaf_nodes - 1))
    return assembler.finish(task.table.n_features, task.weight_unit)


def _count_rows(nodes: Array) -> int:
    return int(n_rows_of(nodes).sum())


def _with_limits(task: Task, root_weight: float) -> Rules:
    rules = task.rules
    if task.max_leaf_nodes is not None:
        rules = rules._replace(max_depth=min(rules.max_depth, task.max_leaf_nodes - 1))
    return rules._replace(
        min_leaf_weight=task.min_weight_fraction_leaf * root_weight * _SLACK,
        min_gain=task.min_impurity_decrease * root_weight * _SLACK,
    )


def _within_leaf_budget(
    nodes: Array, rules: Rules, task: Task, assembler: Assembler
) -> tuple[Array, Rules]:
    """Drop the nodes, and forbid the gains, that best-first growth can no longer reach."""
    if task.max_leaf_nodes is None:
        return nodes, rules
    priorities, bar = priorities_and_bar(assembler.nodes, task.max_leaf_nodes - 1)
    is_reachable = priorities[nodes["parent"]] >= bar
    return nodes[is_reachable], rules._replace(min_gain=max(rules.min_gain, bar))
