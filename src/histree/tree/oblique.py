"""Let the kernels that know only single features serve a tree that has weighted sums."""

from dataclasses import replace

import numpy as np

from histree.data.table import Table
from histree.tree.structure import Tree
from histree_kernels.records import BY_SUM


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
