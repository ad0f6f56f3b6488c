"""Stop a fit whose fractional rows multiply.

A multiway split copies each row that lacks its value into every branch, and the next split copies
the copies. With 200 categories and a fifth of the values missing, each depth has 40 times the parts
of the one above, and no end comes in any useful time. With fewer gaps it is the nodes that
multiply: the parts keep every small node impure, so each is split again into 200.
"""

import numpy as np

from histree.data.limits import (
    FREE_PARTS_A_ROW,
    MAX_PART_BRANCHES,
    MAX_PARTS,
    MAX_PARTS_A_ROW,
    PART_BRANCHES_A_ROW,
)
from histree.growing.task import Task
from histree_kernels.records import Array, n_rows_of


class PartsBudget:
    """Counts the parts of rows that the splits of one tree make, and the branches that get them."""

    def __init__(self, task: Task, root_weight: float) -> None:
        self._names = task.table.names or range(task.table.n_features)
        tree_weight = root_weight if task.whole is None else task.whole.weight
        self._row_weight = tree_weight / task.n_entries
        self._most_branches = max(MAX_PART_BRANCHES, PART_BRANCHES_A_ROW * task.n_entries)
        self._n_excess = 0.0
        self._n_branches = 0
        self._has_copied = False

    def spend(self, nodes: Array, splits: Array, n_undecided: Array, n_parts: Array) -> None:
        """Raise if nodes may not be split into so many parts each, before any is made."""
        n_added = n_parts - n_rows_of(nodes)
        n_whole_rows = nodes["weight"] / self._row_weight
        self._n_excess += np.maximum(n_added - FREE_PARTS_A_ROW * n_whole_rows, 0).sum()
        n_branches = splits["n_branches"]
        if self._has_copied:  # until then, a node that seems to hold parts only has light rows
            is_mostly_parts = n_rows_of(nodes) > 2 * n_whole_rows
            self._n_branches += int(n_branches[is_mostly_parts & (n_branches > 2)].sum())
        self._has_copied |= bool(n_added.any())
        most_at_once = max(MAX_PARTS, MAX_PARTS_A_ROW * n_rows_of(nodes).sum())
        if n_parts.sum() > most_at_once or self._n_excess > MAX_PARTS:
            limit = f"{MAX_PARTS:,} fractional rows"
        elif self._n_branches > self._most_branches:
            limit = f"{self._most_branches:,} branches"
        else:
            return
        worst = n_added.argmax()
        raise ValueError(
            f"A split on column {self._names[splits['feature'][worst]]!r} would send "
            f"{n_undecided[worst]:,} rows with a missing value down each of up to "
            f"{n_branches[worst]:,} branches. With missing='fractional', these copies multiply at "
            f"every depth, and here they exceed the limit of {limit}. Set missing='learn', if the "
            "estimator supports it, or lower max_depth. You can also replace the missing values "
            "with a category of their own, merge categories, or drop the column."
        )
