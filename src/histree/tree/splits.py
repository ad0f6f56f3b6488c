"""The one description of a split: TEST records for kernels, and NodeTests for people."""

from dataclasses import dataclass

import numpy as np

from histree_kernels.records import BY_CATEGORY, BY_THRESHOLD, NO_BRANCH, TEST, Array, Record


@dataclass(frozen=True)
class NodeTest:
    """A test of one feature, which sends a row down a branch or leaves it undecided.

    Branches are numbered as a node's children are ordered. A missing value is undecided.

    Attributes
    ----------
    feature : int
        The column that is tested.
    threshold : float or None
        Values up to this take `low_branch`, and higher ones the other of the two branches.
        None in a test of categories.
    low_branch : int
        0, except in some surrogates.
    branches : dict
        The branch of each category, keyed by its position in the model's ``categories_``.
    other_branch : int or None
        The branch of the categories that are not in `branches`, or None if they are undecided.
    agreement : float or None
        In a surrogate, the share of the weight that it sends the way that the split does.
    """

    feature: int
    threshold: float | None
    low_branch: int
    branches: dict[int, int]
    other_branch: int | None
    agreement: float | None


def describe_test(test: Record, categories: Array, n_children: int) -> NodeTest:
    """Return what a TEST says."""
    branches = dict(categories[test["first_category"] : test["stop_category"]].tolist())
    if test["kind"] == BY_CATEGORY:
        branches = {category: category for category in range(n_children)}
    return NodeTest(
        feature=int(test["feature"]),
        threshold=float(test["threshold"]) if test["kind"] == BY_THRESHOLD else None,
        low_branch=int(test["low_branch"]),
        branches=branches,
        other_branch=None if test["other_branch"] == NO_BRANCH else int(test["other_branch"]),
        agreement=float(test["agreement"]) or None,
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
