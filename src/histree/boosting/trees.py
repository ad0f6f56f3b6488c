"""Turn the nodes that boosting has grown into Trees."""

from typing import NamedTuple

import numpy as np

from histree.boosting.backend import GrowingTree
from histree.boosting.features import Layout
from histree.growing.assembler import Assembler
from histree.growing.task import Task
from histree.tree.structure import Tree
from histree_kernels.boosting import BOOST_NODE, N_CODES
from histree_kernels.records import (
    BY_LIST,
    CATEGORY_BRANCH,
    GROWN,
    LEFT,
    NO_FEATURE,
    RIGHT,
    TEST,
    Array,
    copy_records,
)


class Finished(NamedTuple):
    """What is kept of a tree until it becomes a Tree."""

    nodes: Array  # BOOST_NODE
    sides: Array  # of just its splits by categories
    gradient_unit: float  # what an integer gradient of 1 stands for
    hessian_unit: float  # the same

    @classmethod
    def of(cls, tree: GrowingTree, gradient_unit: float, hessian_unit: float) -> "Finished":
        """Copy a tree out of the Growth."""
        return cls(
            copy_records(tree.nodes),
            tree.sides[_are_subsets(tree.nodes)],
            gradient_unit,
            hessian_unit,
        )


def _are_subsets(nodes: Array) -> Array:
    return (nodes["is_split"] > 0) & np.isnan(nodes["threshold"])


def build_trees(finished: list[Finished], layout: Layout, task: Task) -> list[Tree]:
    """Return Trees whose weights are sums of hessians, and whose gains are drops in the loss."""
    sizes = np.array([len(tree.nodes) for tree in finished])
    nodes = np.concatenate([tree.nodes.view(np.uint8) for tree in finished]).view(BOOST_NODE)
    firsts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    gradient_units = np.repeat([tree.gradient_unit for tree in finished], sizes)
    hessian_units = np.repeat([tree.hessian_unit for tree in finished], sizes)
    is_root, is_split = nodes["parent"] < 0, nodes["is_split"] > 0
    parents = np.where(is_root, 0, nodes["parent"] + firsts)
    is_kept = is_root | is_split[parents]  # the rest were divided ahead of time, in vain
    numbers = np.cumsum(is_kept) - 1

    worth = -nodes["gradient"] * nodes["value"]
    lefts = np.where(is_split, nodes["left"] + firsts, 0)
    gains = np.maximum(worth[lefts] + worth[lefts + is_split] - worth, 0.0)
    grown = np.zeros(len(nodes), GROWN)
    grown["parent"] = np.where(is_root, -1, numbers[parents])
    grown["n_rows"] = nodes["n_rows"]
    grown["weight"] = np.maximum(nodes["hessian"], 1) * hessian_units
    grown["gain"] = gains * gradient_units * (gradient_units / hessian_units) / 2
    grown["threshold"] = nodes["threshold"]
    grown["feature"] = np.where(is_split, layout.owners[nodes["feature"] * is_split], NO_FEATURE)
    grown["missing_branch"] = nodes["missing_branch"]

    subsets = np.flatnonzero(_are_subsets(nodes))
    sides = np.concatenate([tree.sides for tree in finished])
    tests, categories, missing = _subset_tests(nodes[subsets], sides, layout)
    tests["node"] = numbers[subsets]
    grown["missing_branch"][subsets] = missing
    assembler = Assembler(1)
    assembler.add_grown(grown.compress(is_kept), nodes["output"][is_kept, None], tests, categories)
    return assembler.build(task._replace(tie_order=np.empty(0, np.intp)))


def _subset_tests(nodes: Array, sides: Array, layout: Layout) -> tuple[Array, Array, Array]:
    """Return the TESTs of some splits by categories, what they list, and their missing branches.

    The categories that a slice has no bin for take the branch of its last one.
    """
    features = nodes["feature"]
    n_categories = layout.n_categories[layout.owners]
    by_code = np.tile(np.arange(N_CODES), (len(layout.owners), 1))
    n_named = n_categories.copy()  # the codes that stand for one category
    for feature, own in layout.slices.items():
        by_code[feature, : len(own)] = own
        n_named[feature] = len(own)
    is_slice = np.isin(features, list(layout.slices))
    others = np.where(is_slice, sides[np.arange(len(nodes)), n_named[features]], RIGHT)
    missing = np.where(is_slice, others, nodes["missing_branch"])

    owners, codes = np.nonzero(
        (sides != others[:, None]) & (np.arange(N_CODES) < n_named[features, None])
    )
    named = by_code[features[owners], codes]
    is_missing = named == n_categories[features[owners]]
    missing[owners[is_missing]] = LEFT + RIGHT - others[owners[is_missing]]
    owners, named = owners[~is_missing], named[~is_missing]
    categories = np.empty(len(named), CATEGORY_BRANCH)
    categories["category"] = named[np.lexsort((named, owners))]
    categories["branch"] = LEFT + RIGHT - others[owners]
    tests = np.zeros(len(nodes), TEST)
    tests["feature"] = layout.owners[features]
    tests["kind"] = BY_LIST
    tests["other_branch"] = others
    tests["first_category"] = np.searchsorted(owners, np.arange(len(nodes)))
    tests["stop_category"] = np.searchsorted(owners, np.arange(len(nodes)), side="right")
    return tests, categories, missing
