"""What each column was at fit, so that prediction and the exports read it the same way."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from histree.data.categories import loosened, plain
from histree_kernels.records import Array


class Kind(StrEnum):
    """The kinds of column. Kernels see a category's position, and times in microseconds."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    ORDERED = "ordered category"
    DATE = "date"  # these two count from 1970-01-01, in UTC if there is a zone
    DATETIME = "datetime"
    TIME = "time of day"
    DURATION = "duration"
    EMPTY = "empty"  # had no value at fit, so no split tests it


@dataclass(frozen=True)
class Feature:
    """One column. Categories are text, bytes, numbers or the types of the `datetime` module."""

    kind: Kind  # how its values become numbers
    categories: tuple[Any, ...] = ()  # a Table holds positions among these
    zone: str | None = None  # the time zone of a datetime, if it had one
    is_declared: bool = False  # its type listed the categories, so some may have had no row

    def __reduce__(self) -> tuple[Any, ...]:
        return Feature, (self.kind, self.categories, self.zone, self.is_declared)

    @property
    def has_categories(self) -> bool:
        """Whether values are matched to categories."""
        return self.kind in (Kind.CATEGORY, Kind.ORDERED)

    @cached_property
    def positions(self) -> dict[Any, int]:
        """Each category's position."""
        return {category: i for i, category in enumerate(self.categories)}

    @cached_property
    def _loose_positions(self) -> dict[Any, int]:
        """The position of each category by its `loosened` form, if no other has that form."""
        forms = list(map(loosened, self.categories))
        counts = Counter(forms)
        return {form: i for i, form in enumerate(forms) if counts[form] == 1}

    def position_of(self, value: Any) -> int | None:
        """Return the position of the category that equals a value. Text must match exactly."""
        if isinstance(value, str):
            return self.positions.get(value)
        category = plain(value)
        if category in self.positions:
            return self.positions[category]
        return self._loose_positions.get(loosened(category))

    def value_of(self, number: float) -> Any:
        """Return the value that a number in a Table stands for. A zoned time comes in UTC."""
        if self.has_categories:
            return self.categories[int(number)]
        if self.kind in (Kind.NUMBER, Kind.BOOLEAN, Kind.EMPTY):
            return bool(number) if self.kind == Kind.BOOLEAN else number
        elapsed = dt.timedelta(microseconds=math.floor(number))
        if self.kind == Kind.DURATION:
            return elapsed
        moment = dt.datetime(1970, 1, 1, tzinfo=dt.UTC if self.zone else None) + elapsed
        return {Kind.DATE: moment.date(), Kind.TIME: moment.time()}.get(self.kind, moment)


NUMBER = Feature(Kind.NUMBER)


@dataclass(frozen=True)
class Schema:
    """The columns of X, and what they were called if X was a frame."""

    features: tuple[Feature, ...]  # one for each column
    names: tuple[str, ...] | None = None  # if the frame's labels were text
    # The `label_text` of labels that were not text. A model of the first release has none, yet its
    # trees may join a newer forest. So `==` ignores these, and `agrees_with` compares any it finds.
    column_labels: tuple[str, ...] | None = field(default=None, compare=False)

    @cached_property
    def is_numbered(self) -> bool:
        """Whether X was a frame with the labels that pandas makes up: 0, 1, 2 and so on."""
        labels = self.column_labels
        return labels is not None and all(text == str(i) for i, text in enumerate(labels))

    @property
    def keys(self) -> Sequence[str | int]:
        """What messages call each column."""
        labels = None if self.is_numbered else self.column_labels
        return self.names or labels or range(len(self.features))

    @cached_property
    def is_number(self) -> Array:
        """Whether each column is read as it is."""
        kinds = Kind.NUMBER, Kind.BOOLEAN
        return np.array([f is NUMBER or f.kind in kinds for f in self.features])

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every column is read as it is."""
        return bool(self.is_number.all())

    def agrees_with(self, other: "Schema") -> bool:
        """Tell whether trees of both can read one Table."""
        if other is self:
            return True
        labels = {self.column_labels, other.column_labels} - {None}
        return self == other and len(labels) < 2

    def count_categories(self, cuts_ordered: bool) -> Array | None:
        """Return each feature's number of categories: 0 for thresholds, or None if all are 0."""
        kinds = (Kind.CATEGORY,) if cuts_ordered else (Kind.CATEGORY, Kind.ORDERED)
        if self.is_numeric:
            return None
        counts = np.array([len(f.categories) * (f.kind in kinds) for f in self.features])
        return counts if counts.any() else None
