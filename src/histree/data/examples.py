"""X, y and the weights of a fit, once they are read."""

from typing import Any, NamedTuple

import numpy as np

from histree.data.arrays import beside, namespace_of, to_host, working_beside
from histree.data.outputs import Classes
from histree.data.recoding import categories_of_rows, recoded, with_only
from histree.data.schema import Schema
from histree.data.table import Table
from histree_kernels.records import Array


class Inputs(NamedTuple):
    """The rows as the user gave them."""

    X: Any  # an array, a frame or a Dask collection
    y: Any  # labels or targets
    weights: Any  # None if all are 1


class Examples(NamedTuple):
    """Rows to learn from or to test on. Each array is on the host or on a device."""

    table: Table  # the features
    schema: Schema  # what its columns hold
    # Targets, or positions among the classes, whose number stands for any other label. See
    # outputs.py for several columns.
    y: Array
    weights: Array | None  # by row; None if all are 1
    classes: Classes = None  # the sorted labels; None for regression
    declared_classes: list[Any] | None = None  # in their order, if y's type is categorical

    def on_host(self) -> "Examples":
        """Return the same rows, on the host."""
        with working_beside(self.table.blocks[0], self.y, self.weights):
            table = self.table.moved(to_host) if self.table.is_on_device else self.table
            return self._replace(table=table, y=to_host(self.y), weights=to_host(self.weights))

    def without_weightless_categories(self) -> "Examples":
        """Forget the categories that only rows of weight 0 have, as a fit without those would."""
        if self.weights is None or self.weights.min() > 0:
            return self
        return self._with_categories_of(np.arange(self.table.n_rows))

    def as_seen_from(self, rows: Array) -> "Examples":
        """Forget the categories and classes that some rows lack, as a fit on those alone would."""
        seen = self._with_categories_of(rows)
        if self.classes is None or self.y.ndim > 1:
            return seen
        is_seen = np.bincount(self.y[rows], minlength=len(self.classes)) > 0
        positions = np.where(is_seen, np.cumsum(is_seen) - 1, is_seen.sum()).astype(np.uint16)
        return seen._replace(y=positions[self.y], classes=self.classes[is_seen])

    def _with_categories_of(self, rows: Array) -> "Examples":
        if self.weights is not None:
            rows = rows[to_host(self.weights)[rows] > 0]
        schema = with_only(self.schema, categories_of_rows(self.table, self.schema, rows))
        return self._replace(table=recoded(self.table, self.schema, schema), schema=schema)

    def tie_order(self) -> Array:
        """Return the classes in their declared order, or nothing if that is their own."""
        if self.classes is None or self.declared_classes is None:
            return np.empty(0, np.intp)
        ranks = {label: i for i, label in enumerate(self.declared_classes)}
        order = np.argsort([ranks.get(label, 0) for label in self.classes.tolist()], kind="stable")
        return order if np.any(np.diff(order) < 0) else np.empty(0, np.intp)


def rows_with_a_value(table: Table, rows: Array | None) -> Array | None:
    """Leave out the rows that lack every feature, unless all do. None stands for all rows."""
    xp = namespace_of(table.blocks[0])
    rows_there = xp.arange(table.n_rows) if rows is None else beside(rows, table.blocks[0])
    blank = xp.arange(len(rows_there))
    for column in table.each_column():
        blank = blank[np.isnan(column[rows_there[blank]])]
        if len(blank) == 0:
            return rows
    is_blank = xp.zeros(len(rows_there), np.bool_)
    is_blank[blank] = True
    return rows if len(blank) == len(rows_there) else rows_there[is_blank == 0]
