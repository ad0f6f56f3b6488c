"""Stop a fit whose fractional rows multiply.

A multiway split copies each row that lacks its value into every branch, and the next split copies
the copies. With 200 levels and a fifth of the values missing, each depth has 40 times the parts of
the one above, and no end comes in any useful time.
"""

import numpy as np

from histree.data.limits import FREE_PARTS_A_ROW, MAX_PARTS, MAX_PARTS_A_ROW
from histree.growing.task import Task
from histree_kernels.records import Array, n_rows_of


class PartsBudget:
    """Counts the parts of rows that the splits of one tree make."""

    def __init__(self, task: Task, root_weight: float) -> None:
        self._names = task.table.names or range(task.table.n_features)
        tree_weight = root_weight if task.whole is None else task.whole.weight
        self._row_weight = tree_weight / task.n_entries
        self._n_excess = 0.0

    def spend(self, nodes: Array, splits: Array, n_undecided: Array, n_parts: Array) -> None:
        """Raise if nodes may not be split into so many parts each, before any is made."""
        n_added = n_parts - n_rows_of(nodes)
        n_free = FREE_PARTS_A_ROW * nodes["weight"] / self._row_weight
        self._n_excess += np.maximum(n_added - n_free, 0).sum()
        most_at_once = max(MAX_PARTS, MAX_PARTS_A_ROW * n_rows_of(nodes).sum())
        if n_parts.sum() <= most_at_once and self._n_excess <= MAX_PARTS:
            return
        worst = n_added.argmax()
        raise ValueError(
            f"A split on column {self._names[splits['feature'][worst]]!r} would send "
            f"{n_undecided[worst]:,} rows that lack its value down each of up to "
            f"{splits['n_branches'][worst]:,} branches. With missing='fractional', such copies "
            f"multiply at every depth, and here they pass the limit of {MAX_PARTS:,} parts of "
            "rows. Set missing='learn', if the estimator has it, or a lower max_depth. Or fill the "
            "gaps with a level of their own, merge levels, or drop the column."
        )
