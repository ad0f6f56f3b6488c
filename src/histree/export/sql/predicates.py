"""A split's tests in SQL."""

import datetime as dt
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from histree.data.categories import loosened
from histree.data.columns import in_microseconds
from histree.data.schema import NUMBER, Feature, Kind
from histree.export.description import Condition, Description, Split
from histree.export.sql.dialects import Dialect
from histree.export.wording import value_text


class Predicates:
    """Writes what is true of the rows that take a branch. For others it is false or NULL."""

    def __init__(self, model: Description, dialect: Dialect) -> None:
        self.model = model
        self.dialect = dialect
        self._category_readers: dict[int, tuple[str, Callable[[Any], str]]] = {}

    def takes(self, split: Split, branches: Collection[int]) -> str:
        """Write that a row takes one of some branches, and no other."""
        true, false = self.dialect.true, self.dialect.false
        if len(split.tests) > 1:
            verdicts = [self._verdict(split, branches, test) for test in range(len(split.tests))]
            return f"COALESCE({', '.join(verdicts + [true] * (split.fallback in branches))})"
        if split.fallback not in branches:
            return self._holds(split.condition(branches))
        # What no other branch takes includes NULL, NaN and the categories that are new.
        others = self._holds(split.condition(_others(split, branches)))
        return f"NOT COALESCE({others}, {false})"

    def is_undecided(self, split: Split) -> str:
        """Write that none of a binary split's tests decides a row."""
        verdicts = [self._verdict(split, [0], test) for test in range(len(split.tests))]
        return f"COALESCE({', '.join(verdicts)}, NULL) IS NULL"

    def _verdict(self, split: Split, branches: Collection[int], test: int) -> str:
        """Write whether one test picks one of some branches, with NULL if it cannot decide."""
        condition = split.condition(branches, test)
        if not self.model.features[condition.feature].has_categories:
            return self._holds(condition)
        others = self._holds(split.condition(_others(split, branches), test))
        true, false = self.dialect.true, self.dialect.false
        return f"CASE WHEN {self._holds(condition)} THEN {true} WHEN {others} THEN {false} END"

    def _holds(self, condition: Condition) -> str:
        feature = self.model.features[condition.feature]
        dialect = self.dialect
        if feature.has_categories:
            column, write = self._category_reader(condition.feature)
            positions = condition.positions(len(feature.categories))
            categories = [write(value) for i in positions for value in _matching(feature, i)]
            if len(categories) == 1:
                return f"{column} = {categories[0]}"
            return f"{column} IN ({', '.join(categories)})" if categories else dialect.false
        sign, bound = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
        assert bound is not None
        column = self._column(condition.feature, feature)
        limit = self.model.limit(bound)
        if feature.kind in (Kind.NUMBER, Kind.BOOLEAN) or math.isinf(limit):
            return f"{column} {sign} {dialect.number(limit)}"
        return f"{column} {sign} {math.floor(limit)} /* {value_text(feature.value_of(limit))} */"

    def _column(self, position: int, feature: Feature) -> str:
        name = self.dialect.name(self.model.names[position])
        if feature.kind == Kind.NUMBER:
            return self.dialect.as_number(name)
        if feature.kind == Kind.BOOLEAN:
            return self.dialect.as_boolean(name)
        return self.dialect.as_microseconds(name, feature)

    def _category_reader(self, position: int) -> tuple[str, Callable[[Any], str]]:
        """Return a categorical column in SQL, and what writes a value to compare with it."""
        if position not in self._category_readers:
            self._category_readers[position] = self._choose_category_reader(position)
        return self._category_readers[position]

    def _choose_category_reader(self, position: int) -> tuple[str, Callable[[Any], str]]:
        categories = self.model.features[position].categories
        dialect = self.dialect
        name = self.model.names[position]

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
            return self._column(position, NUMBER), lambda category: dialect.number(float(category))
        if are_all(dt.date) or are_all(dt.time) or are_all(dt.timedelta):
            _, (kind, zone) = in_microseconds(categories[0], name)
            column = self._column(position, Feature(kind, zone=zone or None))
            return column, lambda category: str(in_microseconds(category, name)[0])
        raise ValueError(
            f"Column {name!r} has categories of several types, which no SQL column can."
        )


def _matching(feature: Feature, position: int) -> list[Any]:
    """Return a category and, for a fraction, what it is in a column of the other float type."""
    category = feature.categories[position]
    if not isinstance(category, float) or not abs(category) < 2**24:
        return [category]
    forms = dict.fromkeys([category, loosened(category), float(np.float32(category))])
    return [form for form in forms if feature.position_of(form) == position]


def _others(split: Split, branches: Collection[int]) -> set[int]:
    return set(range(len(split.children))) - set(branches)
