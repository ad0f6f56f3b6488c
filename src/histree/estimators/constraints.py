"""Read the parameters `monotonic_cst` and `interaction_cst`."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from histree import parameters
from histree.boosting.plan import Constraints
from histree.data.schema import Kind, Schema
from histree_kernels.records import UNLIMITED, Array, SplitParams

_MOST_INTERACTING = {"no_interactions": 1, "pairwise": 2}


def read_constraints(
    monotonic: Any, interaction: Any, schema: Schema, n_classes: int
) -> Constraints:
    """Return both, checked against the columns of a fit."""
    _refuse_many_classes(monotonic, n_classes)
    directions = _directions(monotonic, schema)
    no_sets = np.zeros((0, len(schema.features)), np.bool_)
    if interaction is None:
        return Constraints(directions, no_sets, UNLIMITED)
    if isinstance(interaction, str):
        most = parameters.option("interaction_cst", interaction, _MOST_INTERACTING)
        return Constraints(directions, no_sets, most)
    return Constraints(directions, _interacting_sets(interaction, schema), UNLIMITED)


def read_directions(monotonic: Any, schema: Schema, params: SplitParams) -> Array:
    """Return each feature's direction in a single tree: 1, -1 or 0."""
    if monotonic is not None and params.n_outputs > 1:
        raise ValueError(f"monotonic_cst supports only one output, but y has {params.n_outputs:,}.")
    _refuse_many_classes(monotonic, params.n_classes)
    return _directions(monotonic, schema)


def _refuse_many_classes(monotonic: Any, n_classes: int) -> None:
    if monotonic is not None and n_classes > 2:
        raise ValueError(
            "monotonic constraints are not supported for multiclass classification, and y has "
            f"{n_classes:,} classes."
        )


def _position(parameter: str, key: Any, schema: Schema) -> int:
    """Return the column that a name or an index stands for."""
    n_columns = len(schema.features)
    if isinstance(key, Integral) and 0 <= int(key) < n_columns:
        return int(key)
    if isinstance(key, str) and schema.names is not None and key in schema.names:
        return schema.names.index(key)
    names = "(X has no column names)" if schema.names is None else "or a column name"
    raise ValueError(
        f"{parameter} has {key!r}, which is not a column of X. Use an integer index from 0 to "
        f"{n_columns - 1} {names}."
    )


def _directions(given: Any, schema: Schema) -> Array:
    n_columns = len(schema.features)
    by_column: dict[int, Any] = {}
    if hasattr(given, "items"):  # a dict, or a pandas Series
        pairs = [(_position("monotonic_cst", key, schema), sign) for key, sign in given.items()]
        by_column = dict(pairs)
        if len(by_column) < len(pairs):
            raise ValueError(f"monotonic_cst gives a column more than one direction: {given!r}.")
    elif given is not None:
        if np.shape(given) != (n_columns,):
            raise ValueError(
                f"monotonic_cst has shape {np.shape(given)}, but X has {n_columns:,} features."
            )
        by_column = dict(enumerate(given))
    directions = np.zeros(n_columns, np.int64)
    for column, sign in by_column.items():
        name = schema.keys[column]
        if sign not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must hold -1, 0 or 1, but has {sign!r} for column {name!r}."
            )
        if sign and schema.features[column].kind == Kind.CATEGORY:
            raise ValueError(
                f"Categorical features cannot have monotonic constraints, and column {name!r} is "
                "categorical. If its categories have an order, make it an ordered categorical."
            )
        directions[column] = sign
    return directions


def _interacting_sets(given: Any, schema: Schema) -> Array:
    """Return a row for each set, and then one for the columns that are in none."""
    sets: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(own, Iterable) and not isinstance(own, str) for own in sets):
        raise ValueError(
            f"interaction_cst must be a sequence of lists, tuples or sets, not {given!r}."
        )
    is_member = np.zeros((len(sets) + 1, len(schema.features)), np.bool_)
    for i, own in enumerate(sets):
        is_member[i, [_position("interaction_cst", key, schema) for key in own]] = True
    is_member[-1] = ~is_member.any(axis=0)
    return is_member
