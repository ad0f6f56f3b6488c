"""Let the kernels that know only single features serve a tree that has weighted sums."""

from dataclasses import replace

import numpy as np

from histree.data.table import Table
from histree.tree.splits import in_node_order, pack_categories, threshold_tests
from histree.tree.structure import Tree
from histree_kernels.cpu.oblique.sums import sum_thresholds
from histree_kernels.records import BY_SUM, Array


def with_sums(tree: Tree, terms: Array) -> Tree:
    """Finish a tree that grew as if the cells of each sum were one more feature.

    Each TERM has the number of that feature in place of its node. Some may no longer be tested.
    """
    nodes = np.flatnonzero(tree.feature >= tree.n_features)
    if len(nodes) == 0:
        return tree
    node_of_feature = np.full(terms["node"].max() + 1, -1)
    node_of_feature[tree.feature[nodes]] = nodes
    owners = node_of_feature[terms["node"]]
    terms = terms[owners >= 0]
    terms["node"] = owners[owners >= 0]
    terms = in_node_order(terms)
    by_size = np.lexsort((-terms["size"], terms["node"]))
    feature = tree.feature.copy()
    feature[nodes] = terms["feature"][by_size[np.searchsorted(terms["node"], nodes)]]
    sums = threshold_tests(nodes, feature[nodes], sum_thresholds(tree.threshold[nodes]))
    sums["kind"] = BY_SUM
    threshold = tree.threshold.copy()
    threshold[nodes] = np.nan
    tests = in_node_order(tree._tests, sums)
    categories = pack_categories(tests, tree._categories)
    return replace(
        tree,
        feature=feature,
        threshold=threshold,
        _tests=tests,
        _categories=categories,
        _terms=terms,
    )


def as_axis_parallel(tree: Tree, table: Table) -> tuple[Tree, Table]:
    """Return a tree with no sums, and a table whose rows take the same paths in it.

    The table gains a column with each row's leaf. Nodes are numbered depth first, so a row goes
    left at a split just if its leaf comes before the right child.
    """
    leaves = np.full(table.n_rows, -1)
    tree._walk(table.columns_for(tree.n_features), 0, leaves)
    is_sum = tree._tests["kind"] == BY_SUM
    nodes = tree._tests["node"][is_sum]
    feature = tree.feature.copy()
    feature[nodes] = tree.n_features
    threshold = tree.threshold.copy()
    threshold[nodes] = tree.children_right[nodes] - 0.5
    plain = replace(
        tree,
        n_features=tree.n_features + 1,
        feature=feature,
        threshold=threshold,
        _tests=tree._tests[~is_sum],
        _terms=tree._terms[:0],
    )
    return plain, Table([*table.blocks, leaves[:, None]])
