"""A split's tests in SQL."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from histree.data.categories import loosened
from histree.data.schema import Feature, Kind
from histree.export.description import Condition, Description, Split
from histree.export.sql.columns import Columns
from histree.export.wording import value_text


class Predicates:
    """Writes what is true of the rows that take a branch. For others it is false or NULL."""

    def __init__(self, model: Description, columns: Columns) -> None:
        self.model = model
        self.dialect = columns.dialect
        self._columns = columns

    def takes(self, split: Split, branches: Collection[int]) -> str:
        """Write that a row takes one of some branches, and no other."""
        true, false = self.dialect.true, self.dialect.false
        if len(split.tests) > 1:
            verdicts = [self._verdict(split, branches, test) for test in range(len(split.tests))]
            return f"COALESCE({', '.join(verdicts + [true] * (split.fallback in branches))})"
        if split.fallback not in branches:
            return self._picks(split, branches)
        # What no other branch takes includes NULL, NaN and the categories that are new.
        return f"NOT COALESCE({self._picks(split, _others(split, branches))}, {false})"

    def is_undecided(self, split: Split) -> str:
        """Write that none of a binary split's tests decides a row."""
        verdicts = [self._verdict(split, [0], test) for test in range(len(split.tests))]
        return f"COALESCE({', '.join(verdicts)}, NULL) IS NULL"

    def _picks(self, split: Split, branches: Collection[int]) -> str:
        """Write that a split's one test picks one of some branches."""
        parts = [self.holds(split.condition(run)) for run in split.runs(branches)]
        return parts[0] if len(parts) == 1 else f"({' OR '.join(parts)})"

    def _sum(self, node: int) -> str:
        """Write a node's weighted sum, in the model's order of arithmetic."""
        number = self.dialect.number
        own = self.model.terms(node)
        terms = (
            f"{number(weight)} * COALESCE({self._columns.quantity(feature)} - {number(mean)}, 0)"
            for feature, weight, mean in own[["feature", "weight", "mean"]].tolist()
        )
        return self.dialect.without_nan(" + ".join(terms))

    def _verdict(self, split: Split, branches: Collection[int], test: int) -> str:
        """Write whether one test picks one of some branches, with NULL if it cannot decide."""
        condition = split.condition(branches, test)
        if not self.model.features[condition.feature].has_categories:
            return self.holds(condition, needs_null=True)
        others = self.holds(split.condition(_others(split, branches), test))
        true, false = self.dialect.true, self.dialect.false
        return f"CASE WHEN {self.holds(condition)} THEN {true} WHEN {others} THEN {false} END"

    def holds(self, condition: Condition, needs_null: bool = False) -> str:
        """Write a condition. If `needs_null`, a missing number gives NULL and not false."""
        feature = self.model.features[condition.feature]
        dialect = self.dialect
        if feature.has_categories:
            column, write = self._columns.category_reader(condition.feature)
            positions = condition.positions(len(feature.categories))
            categories = [write(value) for i in positions for value in _matching(feature, i)]
            if len(categories) == 1:
                return f"{column} = {categories[0]}"
            return f"{column} IN ({', '.join(categories)})" if categories else dialect.false
        if condition.above is not None and condition.up_to is not None:
            halves = replace(condition, up_to=None), replace(condition, above=None)
            return f"({' AND '.join(map(self.holds, halves))})"
        sign, bound = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
        assert bound is not None
        limit = self.model.limit(bound)
        if condition.sum_node is not None:
            return f"{self._sum(condition.sum_node)} {sign} {dialect.number(limit)}"
        if feature.kind == Kind.NUMBER and not needs_null:
            name = dialect.name(self.model.names[condition.feature])
            if short := dialect.short_comparison(name, sign, limit):
                return short
        column = self._columns.quantity(condition.feature)
        if feature.kind in (Kind.NUMBER, Kind.BOOLEAN) or math.isinf(limit):
            return f"{column} {sign} {dialect.number(limit)}"
        microseconds = dialect.constant(math.floor(limit))
        return f"{column} {sign} {microseconds} /* {value_text(feature.value_of(limit))} */"


def _matching(feature: Feature, position: int) -> list[Any]:
    """Return a category and, for a fraction, what it is in a column of the other float type."""
    category = feature.categories[position]
    if not isinstance(category, float) or not abs(category) < 2**24:
        return [category]
    forms = dict.fromkeys([category, loosened(category), float(np.float32(category))])
    return [form for form in forms if feature.position_of(form) == position]


def _others(split: Split, branches: Collection[int]) -> set[int]:
    return set(range(len(split.children))) - set(branches)
