"""The one description of a split: TEST records for kernels, and NodeTests for people."""

from dataclasses import dataclass, field

import numpy as np

from histree.tree.significance import Significance
from histree_kernels.records import (
    BY_CATEGORY,
    BY_INTERVAL,
    BY_SUM,
    BY_THRESHOLD,
    NO_BRANCH,
    TEST,
    Array,
    Record,
)


@dataclass(frozen=True)
class NodeTest:
    """One test at a node, as ``tree_.tests(node)`` returns it: a split or a surrogate split.

    A test either sends a row down a branch or, as for a missing value, cannot place it. Branches
    are numbered from 0, in the order of ``tree_.children(node)``.

    Attributes
    ----------
    feature : int
        The index of the column that is tested. For an oblique split, the column that matters most
        in the sum.
    threshold : float or None
        Values up to and including this take `low_branch`, and higher values take the other branch.
        None if the test uses categories or `edges`.
    low_branch : int
        The branch that low values take. It is 0 except in some surrogate splits.
    branches : dict
        For a test on categories, maps each category's position in the model's ``categories_`` to
        its branch.
    other_branch : int or None
        The branch of any category that is not in `branches`, or None if the test cannot place it.
    agreement : float or None
        For a surrogate split, the fraction of the training weight that it sends the same way as the
        main split.
    edges : tuple of float
        For a CHAID split into intervals, their boundaries; otherwise empty. Branch b takes
        ``edges[b - 1] < value <= edges[b]``, and the branch after the last edge takes all higher
        values. There may be one more branch, for missing values only.
    weights : dict
        For an oblique split, maps each column index to its weight. The value that is compared with
        `threshold` is the sum of ``weights[j] * (x[j] - means[j])``. A missing value adds nothing
        to the sum.
    means : dict
        The means of those columns over the node's training rows.
    significance : Significance or None
        For a CHAID split, the result of its statistical test.
    """

    feature: int
    threshold: float | None
    low_branch: int
    branches: dict[int, int]
    other_branch: int | None
    agreement: float | None
    edges: tuple[float, ...] = ()
    weights: dict[int, float] = field(default_factory=dict)
    means: dict[int, float] = field(default_factory=dict)
    significance: Significance | None = None


def describe_tests(
    tests: Array, categories: Array, terms: Array, n_children: int
) -> list[NodeTest]:
    """Return what the TESTs and TERMs of one node say. Its intervals make one test."""
    if len(tests) and tests["kind"][0] == BY_INTERVAL:
        edges = tuple(tests["threshold"][:-1].tolist())
        return [NodeTest(int(tests["feature"][0]), None, 0, {}, None, None, edges)]
    return [_describe_test(test, categories, terms, n_children) for test in tests]


def _describe_test(test: Record, categories: Array, terms: Array, n_children: int) -> NodeTest:
    branches = dict(categories[test["first_category"] : test["stop_category"]].tolist())
    if test["kind"] == BY_CATEGORY:
        branches = {category: category for category in range(n_children)}
    return NodeTest(
        feature=int(test["feature"]),
        threshold=float(test["threshold"]) if test["kind"] in (BY_THRESHOLD, BY_SUM) else None,
        low_branch=int(test["low_branch"]),
        branches=branches,
        other_branch=None if test["other_branch"] == NO_BRANCH else int(test["other_branch"]),
        agreement=float(test["agreement"]) or None,
        weights=dict(terms[["feature", "weight"]].tolist()),
        means=dict(terms[["feature", "mean"]].tolist()),
    )


def threshold_tests(nodes: Array, features: Array, thresholds: Array) -> Array:
    """Return the TESTs of some nodes' numeric splits."""
    tests = np.zeros(len(nodes), TEST)
    tests["node"] = nodes
    tests["feature"] = features
    tests["threshold"] = thresholds
    tests["kind"] = BY_THRESHOLD
    tests["other_branch"] = NO_BRANCH
    return tests


def interval_tests(nodes: Array, features: Array, upper_ends: Array) -> Array:
    """Return the TESTs of splits into intervals, given each interval, in the order of branches.

    A node has at least two. Its last must end at infinity.
    """
    tests = threshold_tests(nodes, features, upper_ends)
    tests["kind"] = BY_INTERVAL
    tests["low_branch"] = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
    return tests


def in_node_order(*tests: Array) -> Array:
    """Merge TESTs. Those of one node keep the order in which they are given."""
    merged = np.concatenate(tests)
    return merged.take(np.argsort(merged["node"], kind="stable"))


def pack_categories(tests: Array, categories: Array, offset: int = 0) -> Array:
    """Return just the categories that some TESTs list, and point them there, from `offset` on."""
    return categories.take(pack_ranges(tests, offset))


def pack_ranges(tests: Array, offset: int = 0) -> Array:
    """Do the same, but return only the positions that the categories had."""
    sizes = tests["stop_category"] - tests["first_category"]
    starts = np.cumsum(sizes) - sizes
    positions = joined_ranges(tests["first_category"], sizes)
    tests["first_category"], tests["stop_category"] = offset + starts, offset + starts + sizes
    return positions


def joined_ranges(starts: Array | int, sizes: Array) -> Array:
    """Return the numbers in some ranges, one range after another."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def with_tolerance(thresholds: Array, tolerance: float) -> Array:
    """Return the largest values that exceed thresholds by less than a tolerance."""
    if tolerance == 0:
        return thresholds
    limits = thresholds + tolerance
    with np.errstate(invalid="ignore"):
        return np.where(limits - thresholds < tolerance, limits, np.nextafter(limits, -np.inf))
