"""Find the splits at which some rows lack the value. Growth records them as it goes."""

import numpy as np

from histree.data.table import Table
from histree.tree.structure import Tree
from histree.tree.trimming import subtree_sums
from histree_kernels.cpu.predict.routing import walk_routes
from histree_kernels.records import Array


def find_gaps(tree: Tree, table: Table, rows: Array) -> Array:
    """Tell, for each node, whether one of some rows comes to it without the feature it tests."""
    ends = np.full(table.n_rows, -1)
    walk_routes(tree._routing, tree._paths, table.columns_for(tree.n_features), 0, ends)
    is_used = np.zeros(table.n_rows, np.bool_)
    is_used[rows] = True
    met_gaps = np.zeros(tree.node_count, np.bool_)
    for feature in np.unique(tree.feature[tree.feature >= 0]).tolist():
        lacking = table.rows_lacking(feature)
        if len(lacking):
            n_ending = np.bincount(ends[lacking[is_used[lacking]]], minlength=tree.node_count)
            met_gaps |= (tree.feature == feature) & (subtree_sums(tree, n_ending) > 0)
    return met_gaps
