"""A copy of the rows that were explained, which gives their values back as the user had them."""

import math
from typing import Any

import numpy as np

from histree.data.columns import Coded
from histree.data.encoding import as_coded
from histree.data.schema import Kind, Schema
from histree.data.source import Source
from histree.data.table import Table
from histree_kernels.records import Array


class ExplainedRows:
    """The rows of X, which may change or be gone by the time that they are asked for."""

    def __init__(self, X: Any, table: Table, schema: Schema) -> None:
        self.features = schema.features
        self.table = table.moved(np.array)
        self._categories = _given_categories(X, schema)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"table": self.table.blocks}  # a Table holds addresses

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"table": Table(state["table"])}

    def value(self, row: int, feature: int) -> Any:
        """Return one value, or None for a gap."""
        if feature in self._categories:
            given = self._categories[feature]
            return None if given.codes[row] < 0 else given.values[given.codes[row]]
        number = self.table.column(feature)[row].item()
        return None if math.isnan(number) else self.features[feature].value_of(number)

    def numbers(self, feature: int) -> Array:
        """Return a feature as the kernels read it."""
        return self.table.column(feature).astype(np.float64)

    def is_number(self, feature: int) -> bool:
        """Tell whether `numbers` are a feature's own values."""
        return self.features[feature].kind in (Kind.NUMBER, Kind.BOOLEAN, Kind.EMPTY)

    def coded(self, feature: int) -> Coded:
        """Return a feature's distinct values, and the position of each row's among them."""
        if feature in self._categories:
            return self._categories[feature]
        numbers = self.numbers(feature)
        distinct = np.unique(numbers[~np.isnan(numbers)])
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(distinct, numbers))
        return Coded(codes, list(map(self.features[feature].value_of, distinct.tolist())))


def _given_categories(X: Any, schema: Schema) -> dict[int, Coded]:
    """Read the columns that have categories, with those that a Table loses because they are new."""
    positions = [i for i, feature in enumerate(schema.features) if feature.has_categories]
    if not positions:
        return {}
    source = Source(X, schema)
    given = {}
    for position in positions:
        column = source.column(source.keys[position])
        coded = column if isinstance(column, Coded) else as_coded(column, "X")
        given[position] = coded._replace(codes=coded.codes.copy())
    return given
