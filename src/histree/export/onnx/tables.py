"""Lay trees out as the arrays that the graph walks.

Every TEST, be it a split or a surrogate, is a *step*, and so is every *end*: a node at which a row
may come to rest. The tests of all trees are numbered from 0 up, and the ends from -1 down.

A test has three exits, each to another step: LOW, HIGH, and UNDECIDED for a gap. A test of
categories sends every known one out by LOW, and adds a *jump* for those that go elsewhere. So the
tables grow with the categories that the trees list, and not with all that the columns have.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from histree.data.limits import MAX_CATEGORIES
from histree.tree.splits import joined_ranges
from histree.tree.structure import Tree
from histree_kernels.records import BY_CATEGORY, BY_INTERVAL, BY_THRESHOLD, NO_BRANCH, STAYS, Array

LOW, HIGH, UNDECIDED = range(3)
N_EXITS = 3
# A jump's key is its test times this, plus its category. A model within protobuf's limit has fewer
# than 2**27 tests, so a double holds that exactly.
KEYS_OF_A_TEST = float(MAX_CATEGORIES)


class Tables(NamedTuple):
    """Some trees. The first one's ends come last, so that an end's negative number is its index."""

    roots: Array  # by tree: its first step
    features: Array  # by test
    thresholds: Array  # by test, with the tolerance; NaN in a test of categories
    exits: Array  # by test and exit: the next step
    jump_keys: Array  # by jump
    jumps: Array  # by jump: what to add to the step that LOW leads to
    values: Array  # by end: the node's class shares or means
    # The rest is empty unless the trees spread undecided rows. Those end at a split, and go on.
    n_children: Array  # by end
    children: Array  # by child, for one end after another: its first step
    shares: Array  # by child: its part of the weight


def count_bytes(tree: Tree) -> int:
    """Return at most what a tree's tables take, without making them."""
    n_tests = np.count_nonzero((tree.feature >= 0) & ~np.isnan(tree.threshold)) + len(tree._tests)
    n_ends = np.count_nonzero(_is_end(tree))
    n_jumps = int((tree._tests["stop_category"] - tree._tests["first_category"]).sum())
    if np.any(tree._tests["kind"] == BY_CATEGORY):
        n_jumps += tree.node_count
    of_children = 20 * tree.node_count if tree.spreads_missing else 0  # and where they begin
    of_tree = 20  # its root, and its weight or its part of the baseline
    return of_tree + 24 * n_tests + 16 * n_jumps + tree.value[0].nbytes * n_ends + of_children


def lay_out(trees: Sequence[Tree]) -> Tables:
    """Return the tables of some trees."""
    parts = []
    n_tests = n_ends = 0
    for tree in trees:
        # A Tree keeps its routing once asked for it. A copy shares the arrays, and spares it that.
        parts.append(_lay_out_one(copy.copy(tree), n_tests, n_ends))
        n_tests += len(parts[-1].features)
        n_ends += len(parts[-1].values)
    by_end = {"values", "n_children", "children", "shares"}
    joined = {
        name: np.concatenate(arrays[::-1] if name in by_end else arrays)
        for name, arrays in zip(Tables._fields, zip(*parts, strict=True), strict=True)
    }
    return Tables(**joined)


def with_used_features(tables: Tables) -> tuple[Tables, Array]:
    """Number the features among those that are tested, and return those too."""
    is_used = np.bincount(tables.features, minlength=1) > 0
    is_used[0] = True  # even if no tree splits, a column must tell the number of rows
    numbers = np.cumsum(is_used, dtype=np.int32) - 1
    return tables._replace(features=numbers[tables.features]), np.flatnonzero(is_used)


def _is_end(tree: Tree) -> Array:
    return (tree.feature < 0) | (tree.missing_branch == STAYS) | tree.spreads_missing


def _lay_out_one(tree: Tree, first_test: int, n_earlier_ends: int) -> Tables:
    routes, tests, categories = tree._routing
    nodes = tests["node"]
    is_end = _is_end(tree)
    end_of = np.cumsum(is_end) - (n_earlier_ends + np.count_nonzero(is_end) + 1)
    start_of = np.where(tree.feature < 0, end_of, first_test + routes["first_test"])
    child_starts = start_of[tree._paths.children]
    first_children = routes["first_child"][nodes]

    # An undecided row asks the next surrogate. After the last it takes a branch, or ends here.
    following = np.arange(1, len(tests) + 1)
    fallbacks = child_starts[first_children + np.maximum(tree.missing_branch[nodes], 0)]
    undecided = np.where(is_end[nodes], end_of[nodes], fallbacks)
    undecided = np.where(following < routes["stop_test"][nodes], first_test + following, undecided)

    def step_after(branch: Array, test: Array | slice = slice(None)) -> Array:
        taken = child_starts[first_children[test] + np.maximum(branch, 0)]
        return np.where(branch == NO_BRANCH, undecided[test], taken)

    is_interval = tests["kind"] == BY_INTERVAL
    has_threshold = (tests["kind"] == BY_THRESHOLD) | is_interval
    is_multiway = tests["kind"] == BY_CATEGORY
    others = np.where(is_multiway, NO_BRANCH, tests["other_branch"])
    low = tests["low_branch"]
    exits = np.empty((len(tests), N_EXITS), np.int32)
    exits[:, LOW] = step_after(np.where(has_threshold, low, others))
    # Values above an interval are undecided, and so go on to the next.
    exits[:, HIGH] = step_after(np.where(has_threshold & ~is_interval, 1 - low, others))
    exits[:, UNDECIDED] = undecided

    owners, listed, branches = _listed(tests, categories, routes["n_children"][nodes] * is_multiway)
    jumps = step_after(branches, owners) - exits[owners, LOW]
    keys = (first_test + owners) * KEYS_OF_A_TEST + listed
    if_spread = slice(None if tree.spreads_missing else 0)
    return Tables(
        roots=start_of[:1].astype(np.int32),
        features=tests["feature"].copy(),
        thresholds=np.where(has_threshold, tests["threshold"], np.nan),
        exits=exits,
        jump_keys=keys[jumps != 0],
        jumps=jumps[jumps != 0],
        values=tree._flat_values[is_end],
        n_children=routes["n_children"][if_spread].astype(np.int32),
        children=child_starts[if_spread].astype(np.int32),
        shares=tree._paths.shares[tree._paths.children[if_spread]],
    )


def _listed(tests: Array, categories: Array, n_own: Array) -> tuple[Array, Array, Array]:
    """Return the test, the category and the branch of all that tests name.

    Beside those that it lists, a test names its first `n_own`, each of which has its own branch.
    """
    numbers = np.arange(len(tests))
    n_listed = tests["stop_category"] - tests["first_category"]
    listed = categories[joined_ranges(tests["first_category"], n_listed)]
    own = joined_ranges(0, n_own)
    owners = np.concatenate([np.repeat(numbers, n_listed), np.repeat(numbers, n_own)])
    return owners, np.append(listed["category"], own), np.append(listed["branch"], own)
