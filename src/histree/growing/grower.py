"""Grow a tree, a batch of nodes at a time."""

from collections.abc import Callable
from typing import NamedTuple

from histree.growing.assembler import Assembler
from histree.growing.backend import Backend
from histree.growing.best_first import first_splits, priorities_and_bar
from histree.growing.frontier import Frontier
from histree.growing.selection import choose_winners
from histree.tree import Tree
from histree_kernels.records import Array, Rules, n_moments, n_rows_of

# Lets a split pass whose gain or weight equals a limit but for rounding.
_SLACK = 1.0 - 1e-10


class TreeLimits(NamedTuple):
    """The limits that refer to the whole tree, and so are not among a node's Rules."""

    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None


def grow(
    backend: Backend,
    rules: Rules,
    limits: TreeLimits,
    key: int,
    weight_unit: float,
    on_progress: Callable[[int], object],
) -> Tree:
    """Grow a tree from all of a backend's entries.

    `key` seeds the random draws. `on_progress` is told how many more rows have reached a leaf.
    """
    assembler, frontier = Assembler(n_moments(rules)), Frontier(backend.small_node_rows)
    root = backend.open_root(key)
    rules = _with_limits(rules, limits, float(root.nodes["weight"][0]))
    assembler.add_nodes(root)
    on_progress(_count_rows(root.nodes) - frontier.push(root.nodes, rules))

    while frontier:
        batch = frontier.pop_batch(backend.batch_size())
        nodes, rules = _within_leaf_budget(batch, rules, limits, assembler)
        n_rows_done = _count_rows(batch)
        if len(nodes):
            splits = choose_winners(backend.find_candidates(nodes, rules), rules.min_gain)
            parents = nodes[splits["node"]]
            assembler.set_splits(parents["id"], splits)
            children = backend.divide(parents, splits, rules)
            assembler.add_nodes(children)
            n_rows_done -= frontier.push(children.nodes, rules)
        on_progress(n_rows_done)

    batch = frontier.small_nodes()
    nodes, rules = _within_leaf_budget(batch, rules, limits, assembler)
    on_progress(_count_rows(batch) - _count_rows(nodes))
    if len(nodes):
        assembler.graft(backend.grow_subtrees(nodes, rules, on_progress))

    if limits.max_leaf_nodes is not None:
        numbers = assembler.depth_first_numbers()
        assembler.keep_splits(first_splits(assembler.nodes, numbers, limits.max_leaf_nodes - 1))
    return assembler.finish(backend.n_features, weight_unit)


def _count_rows(nodes: Array) -> int:
    return int(n_rows_of(nodes).sum())


def _with_limits(rules: Rules, limits: TreeLimits, root_weight: float) -> Rules:
    if limits.max_leaf_nodes is not None:
        rules = rules._replace(max_depth=min(rules.max_depth, limits.max_leaf_nodes - 1))
    return rules._replace(
        min_leaf_weight=limits.min_weight_fraction_leaf * root_weight * _SLACK,
        min_gain=limits.min_impurity_decrease * root_weight * _SLACK,
    )


def _within_leaf_budget(
    nodes: Array, rules: Rules, limits: TreeLimits, assembler: Assembler
) -> tuple[Array, Rules]:
    """Drop the nodes, and forbid the gains, that best-first growth can no longer reach."""
    if limits.max_leaf_nodes is None:
        return nodes, rules
    priorities, bar = priorities_and_bar(assembler.nodes, limits.max_leaf_nodes - 1)
    is_reachable = priorities[nodes["parent"]] >= bar
    return nodes[is_reachable], rules._replace(min_gain=max(rules.min_gain, bar))
