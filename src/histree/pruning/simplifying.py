"""Pruners that make a tree easier to read, and judge by no estimate of its errors."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from histree.pruning.base import Evidence, Needs, Pruner
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, subtree_sums
from histree.user_warnings import warn

_WHERE_TO_LOOK = (
    "plot_tree(model, node_ids=True) shows the node numbers, which change with each pruning"
)


@dataclass(repr=False, eq=False)
class Manual(Pruner):
    """Prune a tree by hand: turn the nodes that you choose into leaves.

    To find the node numbers, call ``plot_tree`` or ``export_graphviz`` with ``node_ids=True`` on
    the tree that is to be pruned. If you pass this pruner as the ``pruning`` parameter, that is the
    tree that ``pruning=None`` grows. The remaining nodes are renumbered afterwards.

    Parameters
    ----------
    nodes : int or collection of int, default=()
        The numbers of the nodes, in any order. Everything below them is removed, and one may be
        below another. A node that is already a leaf causes a warning.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier
    >>> from histree.pruning import Manual
    >>> from sklearn.datasets import load_iris
    >>> model = DecisionTreeClassifier().fit(*load_iris(return_X_y=True))
    >>> model.prune(Manual([2])).get_n_leaves()
    2
    """

    nodes: Any = ()

    def _numbers(self) -> list[int]:
        nodes = self.nodes.tolist() if isinstance(self.nodes, np.ndarray) else self.nodes
        is_collection = isinstance(nodes, Collection) and not isinstance(nodes, str | bytes)
        numbers = list(nodes) if is_collection else [nodes]
        for node in numbers:
            if isinstance(node, bool) or not isinstance(node, Integral) or int(node) < 0:
                raise ValueError(
                    "nodes must be a list of node numbers, which are non-negative integers, but "
                    f"it has {node!r:.80}."
                )
        return list(map(int, numbers))

    def _needs(self, is_regression: bool) -> Needs:
        self._numbers()
        return Needs()

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, None]:
        nodes = self._numbers()
        if nodes and max(nodes) >= tree.node_count:
            raise ValueError(
                f"The tree has no node {max(nodes)}; its last node is {tree.node_count - 1}. "
                f"{_WHERE_TO_LOOK}."
            )
        if leaves := [node for node in nodes if tree.feature[node] < 0]:
            leaf = leaves[0]
            advice = f"To remove it, name its parent, {tree.parent[leaf]}. " if leaf else ""
            warn(f"Node {leaf} is a leaf already. {advice}{_WHERE_TO_LOOK}.")
        is_kept = np.ones(tree.node_count, np.bool_)
        is_kept[nodes] = False
        return keep_splits(tree, is_kept), None


@dataclass(kw_only=True, repr=False, eq=False)
class MergeLeaves(Pruner):
    """Simplify a classifier by merging each subtree whose leaves all predict the same class.

    The tree gets shorter while its predicted classes stay the same, though its probabilities become
    coarser. With several outputs, the leaves must agree on all of them.

    There is one exception. With ``missing="fractional"``, a row that goes down several branches
    gets its class from the probabilities of several leaves, so that class can change.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier
    >>> from histree.pruning import MergeLeaves
    >>> from sklearn.datasets import load_iris
    >>> model = DecisionTreeClassifier(max_depth=3).fit(*load_iris(return_X_y=True))
    >>> model.get_n_leaves(), model.prune(MergeLeaves()).get_n_leaves()
    (5, 4)
    """

    def _needs(self, is_regression: bool) -> Needs:
        if is_regression:
            raise ValueError(
                "MergeLeaves merges leaves that predict the same class, so it cannot prune a "
                "regression tree; use CostComplexity(max_leaves=...)."
            )
        return Needs()

    def _prune(self, tree: Tree, evidence: Evidence) -> tuple[Tree, None]:
        classes = tree._majority.reshape(tree.node_count, -1)
        parents = tree.parent[1:]
        differs = (classes[1:] != classes[parents]).any(axis=1)
        n_differing = subtree_sums(tree, np.bincount(parents, differs, tree.node_count))
        return keep_splits(tree, n_differing > 0), None
