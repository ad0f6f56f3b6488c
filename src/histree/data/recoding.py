"""Leave out the levels that some rows lack, and number a Table's levels as another Schema does."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from histree.data.arrays import beside, to_host
from histree.data.schema import Feature, Kind, Schema
from histree.data.table import Table
from histree_kernels.records import Array


def levels_of_rows(table: Table, schema: Schema, rows: Array) -> list[set[Any]]:
    """Return, for each column, the levels that some rows have."""
    found: list[set[Any]] = [set() for _ in schema.features]
    for levels, feature, column in zip(found, schema.features, table.each_column(), strict=True):
        if feature.has_levels:
            codes = _codes(to_host(column)[rows], feature)
            levels.update(compress(feature.levels, np.bincount(codes)))
    return found


def with_only(schema: Schema, kept: Sequence[Container[Any]]) -> Schema:
    """Return the Schema that has only some levels of each column, and all declared ones."""
    features = list(schema.features)
    for i, feature in enumerate(features):
        if feature.has_levels and not feature.is_declared:
            levels = tuple(level for level in feature.levels if level in kept[i])
            features[i] = replace(feature, levels=levels) if levels else Feature(Kind.EMPTY)
    return replace(schema, features=tuple(features))


def recoded(table: Table, own: Schema, wanted: Schema) -> Table:
    """Return a table with each level's position in another Schema, or NaN if it has none there."""
    if own.features == wanted.features:
        return table
    blocks = []
    for column, old, new in zip(table.each_column(), own.features, wanted.features, strict=True):
        if old.levels != new.levels:
            positions = np.array([*map(new.positions.get, old.levels), None], np.float32)
            column = beside(positions[_codes(to_host(column), old)], column)
        blocks.append(column[:, None])
    return Table(blocks, table.names)


def _codes(column: Array, feature: Feature) -> Array:
    """Return positions as integers, with one past the last level for a gap."""
    return np.nan_to_num(column, nan=len(feature.levels)).astype(np.intp)
