"""Follow rows down trees, and credit each change of value to the feature that decided."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from histree.data.table import Table
from histree.threads.workers import Workers
from histree.tree.structure import Tree
from histree_kernels.cpu.predict.contributions import VISIT, credit_features
from histree_kernels.records import NO_BRANCH, Array

_BLOCK_ROWS = 1024  # the fewest that a thread takes
_STEP_COST = 15.0  # nanoseconds


class PathWalker:
    """One tree, as the kernel that credits features reads it."""

    def __init__(self, tree: Tree, values: Array) -> None:
        routing = tree._routing._replace(routes=tree._routes.copy())
        if tree.spreads_missing:
            routing.routes["missing_branch"] = NO_BRANCH
        lone_routes = tree._routes[routing.tests["node"]]
        lone_routes["first_test"] = np.arange(len(lone_routes))
        lone_routes["stop_test"] = lone_routes["first_test"] + 1
        self._tree = tree
        self._arguments = routing, lone_routes, tree._paths, np.ascontiguousarray(values)

    def walk(self, table: Table, first_row: int, credits: Array) -> Array:
        """Add to some rows' credits, and return the last one's VISITs."""
        visits = np.empty(self._tree.node_count, VISIT)
        columns = table.columns_for(self._tree.n_features)
        return visits[: credit_features(*self._arguments, columns, first_row, visits, credits)]


def path_credits(
    trees: Sequence[Tree], values: Array, table: Table, n_jobs: int | None
) -> tuple[Array, Array]:
    """Return the sum of the roots' values, and the changes from it by row and feature."""
    credits = np.zeros((table.n_rows, table.n_features, values.shape[1]))
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])

    def add(walker: PathWalker, blocks: slice, _: None) -> None:
        start = blocks.start * _BLOCK_ROWS
        walker.walk(table, start, credits[start : blocks.stop * _BLOCK_ROWS])

    n_blocks = -(-table.n_rows // _BLOCK_ROWS)
    with Workers(n_jobs) as workers:
        for tree, own in zip(trees, np.split(values, roots[1:-1]), strict=True):
            costs = np.full(n_blocks, _STEP_COST * _BLOCK_ROWS * tree.max_depth)
            workers.run(partial(add, PathWalker(tree, own)), costs, lambda: None)
    return values[roots[:-1]].sum(axis=0), credits
