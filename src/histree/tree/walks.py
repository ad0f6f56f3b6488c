"""Lay trees out as the steps that prediction walks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from histree.tree.splits import joined_ranges, with_tolerance
from histree.tree.structure import Tree
from histree_kernels.cpu.grow.topology import number_siblings
from histree_kernels.records import (
    BY_CATEGORY,
    BY_INTERVAL,
    BY_LIST,
    LEFT,
    NO_BRANCH,
    RIGHT,
    ROUTE,
    STEP,
    UNTABLED,
    Array,
    Walks,
)

# A wider branch table must be paid for by the categories that it lists, or by its node's rows.
_FREE_WIDTH = 256
_WIDTH_FOR_EACH = 16
# But a tree has all its tables if they take fewer bytes for each node than the slow walk would.
_BYTES_FOR_EACH_NODE = ROUTE.itemsize + 4 * 8  # and the four arrays of its Paths
# The tables that thresholds share, for each branch that the missing take. UNTABLED comes last.
_OF_THRESHOLDS = np.array([[LEFT, RIGHT, missing] for missing in (LEFT, RIGHT, UNTABLED)], np.uint8)


class LaidOut(NamedTuple):
    """The Walks of some trees, and what their steps stand for."""

    walks: Walks
    nodes: Array  # by step: its node in its tree; -1 for GIVEN_UP
    is_complete: bool  # no row can be given up


def lay_out(trees: Sequence[Tree], spreads_missing: bool) -> LaidOut:
    """Return the steps of some trees. A row that would be spread over branches is given up."""
    assert not any(tree._is_oblique for tree in trees)  # a step reads one feature
    sizes = np.array([tree.node_count for tree in trees])
    roots = np.cumsum(sizes) - sizes + 1
    widths = _widths(trees)
    # Behind the thresholds' tables come two that suit any feature: for leaves, and for giving up.
    longest = int(widths.max()) + 3
    of_leaves = _OF_THRESHOLDS.size
    of_untabled = of_leaves + longest
    branches = [_OF_THRESHOLDS.ravel(), np.repeat(np.array([0, UNTABLED], np.uint8), longest)]
    n_branches = of_untabled + longest

    steps = np.zeros(sizes.sum() + 1, STEP)
    steps["threshold"][0] = np.inf
    tables = np.full(len(steps), of_leaves, np.uint32)
    nodes = np.full(len(steps), -1, np.int32)
    is_used = np.zeros(len(widths), np.bool_)
    is_complete = True
    for tree, root in zip(trees, roots.tolist(), strict=True):
        is_split = tree.feature >= 0
        is_used[tree.feature[is_split]] = True
        missing = _missing_branches(tree, spreads_missing)
        thresholds = np.where(is_split, with_tolerance(tree.threshold, tree.tolerance), np.inf)
        own_tables = np.where(is_split, 3 * np.minimum(missing, 2), of_leaves)
        is_complete &= not np.any(is_split & (missing == UNTABLED))
        if widths.any():  # a feature with a width has no entries for thresholds
            is_untabled = is_split & (widths[tree.feature * is_split] > 0)
            thresholds[is_untabled] = np.nan
            own_tables[is_untabled] = of_untabled
            tabled, starts, entries = _category_tables(tree, widths, missing)
            own_tables[tabled] = n_branches + starts
            branches.append(entries)
            n_branches += len(entries)
            is_complete &= len(tabled) == is_untabled.sum() and not np.any(entries == UNTABLED)

        numbers = np.empty(tree.node_count, np.int64)
        first_children = np.bincount(tree.parent[1:], minlength=tree.node_count)
        number_siblings(tree.parent, numbers, first_children)
        numbers += root
        steps["threshold"][numbers] = thresholds
        steps["first_child"][numbers] = root + first_children
        steps["feature"][numbers] = tree.feature * is_split
        tables[numbers] = own_tables
        nodes[numbers] = np.arange(tree.node_count)

    is_used[0] = True  # leaves read it
    depths = np.array([_usual_depth(tree) for tree in trees], np.int64)
    heights = np.array([tree.max_depth for tree in trees], np.int64)
    features = np.flatnonzero(is_used).astype(np.uint32)
    walks = Walks(roots, depths, heights, steps, tables, np.concatenate(branches), widths, features)
    return LaidOut(walks, nodes, is_complete)


def _usual_depth(tree: Tree) -> int:
    """Return the mean depth of the training rows' leaves, rounded up."""
    n_rows = tree.n_node_samples
    mean = n_rows.sum(where=tree.feature >= 0) / max(n_rows.sum(where=tree.feature < 0), 1)
    return int(min(np.ceil(mean), tree.max_depth))


def _splits_by_category(tree: Tree) -> Array:
    """Return the TESTs of categories that come first at their nodes, and so are no surrogates."""
    tests = tree._tests
    is_first = np.diff(tests["node"], prepend=-1) != 0
    has_categories = (tests["kind"] == BY_LIST) | (tests["kind"] == BY_CATEGORY)
    return tests[is_first & has_categories & np.isnan(tree.threshold[tests["node"]])]


def _widths(trees: Sequence[Tree]) -> Array:
    widths = np.zeros(trees[0].n_features, np.int64)
    for tree in trees:
        if len(tree._tests):
            tests = _splits_by_category(tree)
            n_told = np.where(tests["kind"] == BY_CATEGORY, _n_children(tree)[tests["node"]], 0)
            lists = tests["stop_category"] > tests["first_category"]
            n_told[lists] = tree._categories["category"][tests["stop_category"][lists] - 1] + 1
            np.maximum.at(widths, tests["feature"], n_told + 1)
            # A step has only one threshold. A width with no table gives the rows up instead.
            np.maximum.at(widths, tree._tests["feature"][tree._tests["kind"] == BY_INTERVAL], 1)
    return widths


def _n_children(tree: Tree) -> Array:
    return np.bincount(tree.parent[1:], minlength=tree.node_count)


def _missing_branches(tree: Tree, spreads_missing: bool) -> Array:
    """Return, for each node, the branch of the rows that its split does not decide."""
    missing = tree.missing_branch
    n_tests = np.bincount(tree._tests["node"], minlength=tree.node_count)
    has_surrogates = n_tests > np.isnan(tree.threshold)
    is_untabled = has_surrogates | (missing < 0) | (missing >= UNTABLED) | spreads_missing
    return np.where(is_untabled, UNTABLED, missing)


def _category_tables(tree: Tree, widths: Array, missing: Array) -> tuple[Array, Array, Array]:
    """Return the nodes that get tables of their own, where each begins, and all their entries."""
    tests = _splits_by_category(tree)
    n_listed = tests["stop_category"] - tests["first_category"]
    paid_for = _WIDTH_FOR_EACH * np.maximum(n_listed, tree.n_node_samples[tests["node"]])
    is_tabled = widths[tests["feature"]] <= np.maximum(paid_for, _FREE_WIDTH)
    is_tabled |= widths[tests["feature"]].sum() <= _BYTES_FOR_EACH_NODE * tree.node_count
    tests, n_listed = tests[is_tabled], n_listed[is_tabled]
    nodes = tests["node"]
    sizes = widths[tests["feature"]] + 1
    starts = np.cumsum(sizes) - sizes
    is_undecided = (tests["other_branch"] == NO_BRANCH) | (tests["kind"] == BY_CATEGORY)
    others = np.where(is_undecided, missing[nodes], tests["other_branch"])
    entries = np.repeat(np.minimum(others, UNTABLED).astype(np.uint8), sizes)
    entries[starts + sizes - 1] = missing[nodes]

    n_own = np.where(tests["kind"] == BY_CATEGORY, _n_children(tree)[nodes], 0)
    own = joined_ranges(0, n_own)
    entries[np.repeat(starts, n_own) + own] = np.minimum(own, UNTABLED)
    listed = tree._categories[joined_ranges(tests["first_category"], n_listed)]
    branches = np.where(listed["branch"] < 0, UNTABLED, np.minimum(listed["branch"], UNTABLED))
    entries[np.repeat(starts, n_listed) + listed["category"]] = branches
    return nodes, starts, entries
