"""Read the table's columns as the model does."""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from histree.data.columns import in_microseconds
from histree.data.schema import NUMBER, Feature, Kind
from histree.export.sql.dialects import Dialect


class CategoryReader(NamedTuple):
    """How to compare a categorical column with its categories."""

    column: str  # SQL for the column
    write: Callable[[Any], str]  # gives SQL for a category


class Columns:
    """Writes SQL for the value of each feature.

    That SQL passes through `shorten`, which may give a name for it instead.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        names: list[str],
        dialect: Dialect,
        shorten: Callable[[str], str] = str,
    ) -> None:
        self.dialect = dialect
        self._features = features
        self._names = names
        self._shorten = shorten
        self._category_readers: dict[int, CategoryReader] = {}

    def quantity(self, position: int) -> str:
        """Read a feature that is compared with thresholds."""
        return self._shorten(self._read(position, self._features[position]))

    def category_reader(self, position: int) -> CategoryReader:
        """Read a feature that has categories."""
        if position not in self._category_readers:
            column, write = self._choose_category_reader(position)
            self._category_readers[position] = CategoryReader(self._shorten(column), write)
        return self._category_readers[position]

    def _read(self, position: int, feature: Feature) -> str:
        name = self.dialect.name(self._names[position])
        if feature.kind == Kind.NUMBER:
            return self.dialect.as_number(name)
        if feature.kind == Kind.BOOLEAN:
            return self.dialect.as_boolean(name)
        return self.dialect.as_microseconds(name, feature)

    def _choose_category_reader(self, position: int) -> tuple[str, Callable[[Any], str]]:
        categories = self._features[position].categories
        dialect = self.dialect
        name = self._names[position]

        def are_all(*types: type) -> bool:
            return all(isinstance(category, types) for category in categories)

        if are_all(str):
            return dialect.as_text(dialect.name(name)), dialect.constant
        if are_all(bytes):
            return dialect.name(name), dialect.constant
        if are_all(bool):
            return dialect.as_boolean(dialect.name(name)), lambda category: str(int(category))
        if are_all(int, float) and all(
            category % 1 == 0 and abs(category) < 2**63 for category in categories
        ):
            return dialect.name(name), lambda category: str(int(category))
        if are_all(int, float):
            return self._read(position, NUMBER), lambda category: dialect.number(float(category))
        if are_all(dt.date) or are_all(dt.time) or are_all(dt.timedelta):
            _, (kind, zone) = in_microseconds(categories[0], name)
            column = self._read(position, Feature(kind, zone=zone or None))
            return column, lambda category: str(in_microseconds(category, name)[0])
        raise ValueError(
            f"Column {name!r} has categories of several types, but a SQL column can have only one. "
            "Convert the column to one type, and fit again."
        )
