"""Read a rule off the path to each leaf of a C4.5 tree."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from histree.model.clauses import Clause
from histree.tree.structure import Tree
from histree.tree.trimming import subtree_sums
from histree_kernels.records import Array

# Each is tried on every row, and leaves grow in number with the rows. Without a limit, time and
# memory would go with the square of those.
MAX_DRAFTS = 2048

_Path: TypeAlias = dict[tuple[int, bool], Clause]  # the tightest, by feature and `is_above`


class Draft(NamedTuple):
    """A rule that has yet to be counted and chosen."""

    clauses: tuple[Clause, ...]  # in the order in which the path first meets them
    label: int  # the class of its leaf


def draft_rules(tree: Tree, n_categories: Array | None) -> tuple[list[Draft], int]:
    """Return the drafts, depth first, and how many there would be without the limit.

    Those leaves of a split by categories that have one class share a draft.
    """
    leaders = _leaders(tree)
    ranked = _heaviest_of_each_class(tree, leaders)
    is_chosen = np.zeros(tree.node_count, np.bool_)
    is_chosen[ranked[:MAX_DRAFTS]] = True
    is_needed = subtree_sums(tree, is_chosen) > 0
    drafts = []
    stack: list[tuple[int, _Path]] = [(0, {})] if is_needed[0] else []
    while stack:
        node, path = stack.pop()
        if is_chosen[node]:
            drafts.append(Draft(tuple(path.values()), int(tree._majority[node])))
            continue
        steps = _steps(tree, node, path, leaders, n_categories)
        stack += reversed([(child, longer) for child, longer in steps if is_needed[child]])
    return drafts, len(ranked)


def _leaders(tree: Tree) -> Array:
    """Return, for each node, the first of those that share its draft."""
    is_filled_leaf = (tree.feature < 0) & (tree.weighted_n_node_samples > 0)
    leaves = np.flatnonzero(is_filled_leaf & np.isnan(tree.threshold[tree.parent]))
    keys = tree.parent[leaves] * tree.max_n_classes + tree._majority[leaves]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    leaders = np.arange(tree.node_count)
    leaders[leaves] = leaves[firsts[groups]]
    return leaders


def _heaviest_of_each_class(tree: Tree, leaders: Array) -> Array:
    """Rank the leaders among the leaves. The classes take turns, so that a rare one gets some."""
    weights = np.bincount(leaders, tree.weighted_n_node_samples, tree.node_count)
    # With fewer digits, the rounding of parts of rows breaks no tie.
    weights = (weights / tree.weighted_n_node_samples[0]).astype(np.float32)
    leaves = np.flatnonzero((tree.feature < 0) & (weights > 0) & (tree.parent >= 0))
    leaves = leaves[np.lexsort((-weights[leaves], tree._majority[leaves]))]
    labels = tree._majority[leaves]
    turns = np.arange(len(leaves)) - np.searchsorted(labels, labels)
    return leaves[np.argsort(turns, kind="stable")]


def _steps(
    tree: Tree, node: int, path: _Path, leaders: Array, n_categories: Array | None
) -> Iterator[tuple[int, _Path]]:
    """Yield the leaders among a node's children, each with the path to it."""
    feature = int(tree.feature[node])
    threshold = float(tree.threshold[node])
    children = tree.children(node)
    if not math.isnan(threshold):
        for child, is_above in zip(children.tolist(), (False, True), strict=True):
            yield child, path | {(feature, is_above): Clause(feature, threshold, is_above)}
        return
    assert n_categories is not None
    (test,) = tree.tests(node)
    key = feature, False
    by_branch = leaders[children].tolist()
    by_leader: dict[int, list[int]] = {}
    for category in path[key].categories if key in path else range(n_categories[feature]):
        branch = test.branches.get(category, test.other_branch)
        if branch is not None:
            by_leader.setdefault(by_branch[branch], []).append(category)
    for leader, categories in sorted(by_leader.items()):
        yield leader, path | {key: Clause(feature, categories=frozenset(categories))}
