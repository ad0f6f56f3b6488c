"""Leave out the categories that some rows lack, and renumber a Table for another Schema."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from histree.data.arrays import beside, to_host
from histree.data.schema import Feature, Kind, Schema
from histree.data.table import Table
from histree_kernels.records import Array


def categories_of_rows(table: Table, schema: Schema, rows: Array) -> list[set[Any]]:
    """Return, for each column, the categories that some rows have."""
    found: list[set[Any]] = [set() for _ in schema.features]
    if schema.is_numeric:
        return found
    for categories, feature, column in zip(
        found, schema.features, table.each_column(), strict=True
    ):
        if feature.has_categories:
            codes = _codes(to_host(column)[rows], feature)
            categories.update(compress(feature.categories, np.bincount(codes)))
    return found


def with_only(schema: Schema, kept: Sequence[Container[Any]]) -> Schema:
    """Return the Schema that has only some categories of each column, and all declared ones."""
    features = list(schema.features)
    for i, feature in enumerate(features):
        if feature.has_categories and not feature.is_declared:
            categories = tuple(category for category in feature.categories if category in kept[i])
            features[i] = (
                replace(feature, categories=categories) if categories else Feature(Kind.EMPTY)
            )
    return replace(schema, features=tuple(features))


def recoded(table: Table, own: Schema, wanted: Schema) -> Table:
    """Return a table with each category's position in another Schema, or NaN if it has none."""
    if own.features == wanted.features:
        return table
    blocks = []
    for column, old, new in zip(table.each_column(), own.features, wanted.features, strict=True):
        if old.categories != new.categories:
            positions = np.array([*map(new.positions.get, old.categories), None], np.float32)
            column = beside(positions[_codes(to_host(column), old)], column)
        blocks.append(column[:, None])
    return Table(blocks, table.names)


def _codes(column: Array, feature: Feature) -> Array:
    """Return positions as integers, with one past the last category for a gap."""
    return np.nan_to_num(column, nan=len(feature.categories)).astype(np.intp)
