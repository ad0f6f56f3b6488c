"""Collect nodes as they are grown, and build the finished Tree."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from histree.growing.backend import NewNodes, Subtrees
from histree.growing.task import Task
from histree.tree.significance import SIGNIFICANCE
from histree.tree.splits import in_node_order, pack_categories
from histree.tree.structure import Tree
from histree.tree.trimming import heaviest_branches
from histree_kernels.cpu.grow.topology import number_depth_first
from histree_kernels.records import (
    BY_THRESHOLD,
    CATEGORY_BRANCH,
    FRACTIONAL,
    GROWN,
    LEARN,
    NO_BRANCH,
    NO_FEATURE,
    STAYS,
    TEST,
    Array,
    Routing,
    copy_records,
    n_rows_of,
)


class Assembler:
    """GROWN records and their values. A node's id is its position, which follows its parent's."""

    def __init__(self, n_moments: int) -> None:
        self._nodes = np.empty(0, GROWN)
        self._values = np.empty((0, n_moments))
        self._tests = [np.empty(0, TEST)]
        self._categories = [np.empty(0, CATEGORY_BRANCH)]
        self._gap_ids = [np.empty(0, np.int64)]  # of the nodes where a row needed a surrogate
        self._significance = [np.empty(0, SIGNIFICANCE)]
        self._knows_gaps = True
        self._size = self._n_categories = 0

    @property
    def nodes(self) -> Array:
        """The nodes so far."""
        return self._nodes[: self._size]

    def add_nodes(self, new: NewNodes) -> None:
        """Add leaves, and give them their ids."""
        nodes = new.nodes
        nodes["id"] = np.arange(self._size, self._size + len(nodes))
        grown = self._append(new.values)
        grown["n_rows"] = n_rows_of(nodes)
        grown["feature"] = NO_FEATURE
        for field in "parent", "weight", "impurity":
            grown[field] = nodes[field]

    def add_grown(self, grown: Array, values: Array, tests: Array, categories: Array) -> None:
        """Add whole trees. A root's parent is -1, and the nodes must be the first."""
        self._knows_gaps = False
        copy_records(grown, self._append(values))
        self._add_tests(tests, categories)

    def set_splits(self, ids: Array, splits: Array) -> None:
        """Record the CANDIDATEs of some nodes."""
        for field in "feature", "threshold", "gain", "missing_branch":
            self._nodes[field][ids] = splits[field]

    def set_routing(self, ids: Array, routing: Routing, gap_ids: Array) -> None:
        """Record what a GROWN node cannot hold: tests of categories, surrogates and their use."""
        routes, tests, categories = routing
        self._nodes["missing_branch"][ids] = routes["missing_branch"]
        self.set_tests(ids, tests, categories)
        self._gap_ids.append(gap_ids)

    def set_tests(self, ids: Array, tests: Array, categories: Array) -> None:
        """Record the same from TESTs, whose nodes are positions in `ids`."""
        tests = tests[(tests["kind"] != BY_THRESHOLD) | (tests["agreement"] > 0)]
        tests["node"] = ids[tests["node"]]
        self._add_tests(tests, categories)

    def set_significance(self, ids: Array, significance: Array) -> None:
        """Record SIGNIFICANCEs, whose nodes are positions in `ids`. Those of leaves are dropped."""
        if len(significance):
            self._significance.append(significance.copy())
            self._significance[-1]["node"] = ids[significance["node"]]

    def graft(self, groups: list[Subtrees]) -> None:
        """Attach finished subtrees to their roots."""
        self._reserve(self._size + sum(len(group.nodes) for group in groups))
        while groups:
            group = groups.pop()  # so that its memory is freed
            offset = self._size
            self.set_splits(group.root_ids, group.splits)
            grown = self._append(group.values)
            copy_records(group.nodes, grown)
            grown["parent"] = _grafted_ids(group.nodes["parent"], offset)
            if group.gap_ids is not None:
                self._gap_ids.append(_grafted_ids(group.gap_ids, offset))
            if group.tests is None or group.categories is None:
                continue
            tests = group.tests
            tests["node"] = _grafted_ids(tests["node"], offset)
            self._add_tests(tests, group.categories)

    def detach(self, root_ids: Array) -> Subtrees:
        """Return all but the first nodes, to be grafted where those have these ids."""
        n_roots = len(root_ids)
        nodes = self.nodes
        tests = np.concatenate(self._tests, dtype=TEST)
        names = np.append(~root_ids, np.arange(self._size - n_roots))
        below = nodes[n_roots:].copy()
        below["parent"] = names[below["parent"]]
        tests["node"] = names[tests["node"]]
        values = self._values[n_roots : self._size]
        categories = np.concatenate(self._categories)
        gap_ids = names[np.concatenate(self._gap_ids)]
        roots = nodes[:n_roots].copy()
        return Subtrees(root_ids, roots, below, values.copy(), tests, categories, gap_ids)

    def build(self, task: Task) -> list[Tree]:
        """Renumber the nodes depth-first, so that the order of growth leaves no trace."""
        numbers, order = np.empty((2, self._size), np.int64)
        number_depth_first(self.nodes["parent"].copy(), numbers, np.ones_like(numbers))
        order[numbers] = np.arange(self._size)
        tests = np.concatenate(self._tests, dtype=TEST)
        categories = np.concatenate(self._categories, dtype=CATEGORY_BRANCH)
        tests["node"] = numbers[tests["node"]]
        tests = in_node_order(tests)
        nodes = self._nodes.take(order)
        nodes["parent"] = np.where(nodes["parent"] < 0, -1, numbers[nodes["parent"]])
        values = self._values.take(order, axis=0)
        trees = _trees(nodes, values, tests, categories, self._met_gaps(task, order), task)
        found = np.concatenate(self._significance)
        if len(found) == 0:
            return trees
        (tree,) = trees  # trees that grow together are CART's, which has no such tests
        found["node"] = numbers[found["node"]]
        return [replace(tree, _significance=in_node_order(found[tree.feature[found["node"]] >= 0]))]

    def _met_gaps(self, task: Task, order: Array) -> Array | None:
        """Tell, for the nodes in some order, whether a row lacked the value of their split."""
        if not self._knows_gaps or task.params.missing == FRACTIONAL:
            return None
        if task.params.missing == LEARN:  # a search names a branch only if it has rows to send
            met_gaps = self.nodes["missing_branch"] != NO_BRANCH
        else:
            met_gaps = np.zeros(self._size, np.bool_)
            met_gaps[np.concatenate(self._gap_ids)] = True
        return (met_gaps & (self.nodes["feature"] != NO_FEATURE))[order]

    def _add_tests(self, tests: Array, categories: Array) -> None:
        self._tests.append(tests)
        self._categories.append(pack_categories(tests, categories, self._n_categories))
        self._n_categories += len(self._categories[-1])

    def _reserve(self, size: int) -> None:
        if size > len(self._nodes):
            size = max(size, 2 * len(self._nodes))
            nodes = np.empty(size, GROWN)
            values = np.empty((size, self._values.shape[1]))
            copy_records(self.nodes, nodes[: self._size])
            values[: self._size] = self._values[: self._size]
            self._nodes = nodes
            self._values = values

    def _append(self, values: Array) -> Array:
        """Add nodes with these values, and return their records to be filled."""
        start, stop = self._size, self._size + len(values)
        self._reserve(stop)
        self._values[start:stop] = values
        self._size = stop
        return self._nodes[start:stop]


def _grafted_ids(names: Array, offset: int) -> Array:
    """Return the ids of nodes that Subtrees name, if their descendants start at an offset."""
    return np.where(names < 0, ~names, names + offset)


def _trees(
    nodes: Array, values: Array, tests: Array, categories: Array, met_gaps: Array | None, task: Task
) -> list[Tree]:
    """Cut depth-first nodes into Trees. Many may be small, so each array is made once for all."""
    params = task.params
    parent = nodes["parent"].copy()
    weight = nodes["weight"].copy()
    impurity = nodes["impurity"]
    is_leaf = nodes["feature"] == NO_FEATURE
    is_empty = nodes["n_rows"] == 0
    values[is_empty & (parent >= 0)] = values[parent[is_empty & (parent >= 0)]]
    if task.offsets is not None:
        values += task.offsets
    missing = nodes["missing_branch"]
    missing = np.where(missing == NO_BRANCH, heaviest_branches(parent, weight), missing)
    bounds = np.append(np.flatnonzero(parent < 0), len(nodes))
    roots = np.repeat(bounds[:-1], np.diff(bounds))
    arrays = {
        "parent": np.where(parent < 0, -1, parent - roots),
        "feature": nodes["feature"].astype(np.intp),
        "threshold": np.where(is_leaf, float(NO_FEATURE), nodes["threshold"]),
        "missing_branch": np.where(is_leaf, STAYS, missing),
        "gain": np.where(is_leaf, 0.0, nodes["gain"]) / weight[roots],
        "impurity": np.sqrt(impurity) if params.criterion.is_deviation else impurity.copy(),
        "n_node_samples": nodes["n_rows"].copy(),
        "weighted_n_node_samples": weight * params.weight_unit,
        "value": values.reshape(len(values), params.n_outputs, -1),
    }
    categories = pack_categories(tests, categories)
    test_bounds = np.searchsorted(tests["node"], bounds)
    category_bounds = np.append(tests["first_category"], len(categories))[test_bounds]
    earlier = np.repeat(category_bounds[:-1], np.diff(test_bounds))
    tests["first_category"] -= earlier
    tests["stop_category"] -= earlier
    tests["node"] -= roots[tests["node"]]
    return [
        Tree(
            n_features=task.table.n_features,
            **{name: array[own_nodes] for name, array in arrays.items()},
            spreads_missing=params.missing == FRACTIONAL,
            _tests=tests[own_tests],
            _categories=categories[own_categories],
            _tie_order=task.tie_order,
            _class_counts=task.class_counts,
            _met_gaps=None if met_gaps is None else met_gaps[own_nodes],
        )
        for own_nodes, own_tests, own_categories in zip(
            _slices(bounds), _slices(test_bounds), _slices(category_bounds), strict=True
        )
    ]


def _slices(bounds: Array) -> list[slice]:
    return [slice(*pair) for pair in pairwise(bounds.tolist())]
