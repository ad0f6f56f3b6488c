"""What each column was at fit, so that prediction and the exports read it the same way."""

import datetime as dt
import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from histree_kernels.records import Array


class Kind(StrEnum):
    """The kinds of column. Kernels see a level's position, and times in microseconds."""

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
    """One column. Levels are text, bytes, numbers or the types of the `datetime` module."""

    kind: Kind
    levels: tuple[Any, ...] = ()
    zone: str | None = None
    is_declared: bool = False  # the column's type listed the levels, so some may have had no row

    def __reduce__(self) -> tuple[Any, ...]:
        return Feature, (self.kind, self.levels, self.zone, self.is_declared)

    @property
    def has_levels(self) -> bool:
        """Whether values are matched to levels."""
        return self.kind in (Kind.CATEGORY, Kind.ORDERED)

    @cached_property
    def positions(self) -> dict[Any, int]:
        """Each level's position."""
        return {level: i for i, level in enumerate(self.levels)}

    def value_of(self, number: float) -> Any:
        """Return the value that a number in a Table stands for. A zoned time comes in UTC."""
        if self.has_levels:
            return self.levels[int(number)]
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
    """The columns of X, and their names if all had one."""

    features: tuple[Feature, ...]
    names: tuple[str, ...] | None = None

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every column is read as it is."""
        return all(f is NUMBER or f.kind in (Kind.NUMBER, Kind.BOOLEAN) for f in self.features)

    def count_levels(self, cuts_ordered: bool) -> Array | None:
        """Return each feature's number of levels, 0 if it gets thresholds, or None if all do."""
        kinds = (Kind.CATEGORY,) if cuts_ordered else (Kind.CATEGORY, Kind.ORDERED)
        if self.is_numeric:
            return None
        counts = np.array([len(f.levels) * (f.kind in kinds) for f in self.features])
        return counts if counts.any() else None
