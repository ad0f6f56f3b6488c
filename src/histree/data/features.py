"""Read X as a Table: for a fit, or as an earlier fit did."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import issparse

from histree.data.arrays import to_host
from histree.data.column_labels import label_text
from histree.data.columns import Coded
from histree.data.encoding import encode_column, learn_column
from histree.data.number_blocks import copy_numbers
from histree.data.numbers import as_numbers, refuse_merged_values
from histree.data.schema import NUMBER, Schema
from histree.data.source import Source
from histree.data.sparse import read_sparse
from histree.data.table import Table
from histree.data.text_warnings import warn_of_text
from histree.data.unknown import UnknownPolicy
from histree.user_warnings import warn
from histree_kernels.records import Array

FROM_DTYPE = "from_dtype"
_NAME_THE_COLUMN = (
    "To treat it as categorical, list it in categorical_features. That list must include every "
    "column of text or categories."
)
_LACKS_NAMES = "X does not have valid feature names, but {} was fitted with feature names"
_FEW_ROWS = 1000  # up to here, a copy of the numbers costs less than a visit to each column


def read_training_features(
    X: Any, categorical: Any, advice: str = _NAME_THE_COLUMN, n_jobs: int | None = 1
) -> tuple[Table, Schema]:
    """Read the features of a fit.

    `categorical` is the parameter `categorical_features`. `advice` ends the error for a column
    that would have to be categorical, and is not.
    """
    source = Source(X)
    source.read_text_ahead(n_jobs)
    table, schema, n_texts = learn_features(source, categorical, advice)
    warn_of_text(schema, n_texts)
    return table, schema


def read_numbers(X: Any) -> Table:
    """Read a matrix, to the host, with no Schema to go by."""
    return read_training_features(to_host(X), None, "Give each category as its position.")[0]


def read_sparse_features(X: Any, categorical: Any) -> tuple[Table, Schema]:
    """Read the features of a fit from a sparse matrix."""
    is_default = isinstance(categorical, str) and categorical == FROM_DTYPE
    chosen = np.asarray([] if is_default or categorical is None else categorical)
    if chosen.any() if chosen.dtype.kind == "b" else chosen.size:
        raise ValueError(
            "categorical_features is not supported with a sparse X. Leave it unset, or pass "
            "X.toarray()."
        )
    table = read_sparse(X)
    return table, Schema((NUMBER,) * table.n_features)


def learn_features(
    source: Source, categorical: Any, advice: str = _NAME_THE_COLUMN
) -> tuple[Table, Schema, Array]:
    """Read without judging the text. Also return the counts that `warn_of_text` needs for that."""
    is_categorical = _categorical_mask(categorical, source)
    n_texts = np.zeros(len(source.keys), np.int64)
    if source.is_numeric_matrix and (is_categorical is None or not is_categorical.any()):
        numbers = as_numbers(source.matrix, "X")
        refuse_merged_values(source.matrix, numbers, source.keys)
        return Table([numbers]), Schema((NUMBER,) * len(source.keys)), n_texts
    blocks = []
    features = []
    for i, key in enumerate(source.keys):
        column = source.column(key)
        wish = None if is_categorical is None else bool(is_categorical[i])
        if wish is None and isinstance(column, Coded) and column.is_text:
            n_texts[i] = int(np.count_nonzero(column.codes >= 0))
        block, feature = learn_column(column, key, wish, advice)
        blocks.append(source.placed(block))
        features.append(feature)
    schema = Schema(tuple(features), source.names, source.column_labels)
    return Table(blocks, schema.keys), schema, n_texts


def read_features(
    X: Any, schema: Schema, model: str, policy: UnknownPolicy, n_jobs: int | None = 1
) -> Table:
    """Read features as those of a fit were. If both have labels, columns are matched by them."""
    if issparse(X):
        return _read_later_sparse(X, schema, model)
    source = Source(X, schema)
    _check_width(len(source.keys), schema, model)
    if schema.is_numeric and source.is_numeric_matrix:
        table = Table([as_numbers(source.matrix, "X")])
    else:
        source.read_text_ahead(n_jobs)
        table = Table(list(map(source.placed, _blocks(source, schema, policy))), schema.keys)
    if not source.is_matched_by_label:
        _warn_of_order(source, schema, model)
    return table


def _check_width(n_features: int, schema: Schema, model: str) -> None:
    if n_features != len(schema.features):
        raise ValueError(
            f"X has {n_features} features, but {model} is expecting "
            f"{len(schema.features)} features as input."
        )


def _read_later_sparse(X: Any, schema: Schema, model: str) -> Table:
    table = read_sparse(X)
    _check_width(table.n_features, schema, model)
    if not schema.is_numeric:
        raise TypeError(
            f"A sparse X can hold only numbers, but {model} was fitted with columns that are not "
            "numeric. Pass a data frame or a dense array."
        )
    if schema.names is not None:
        warn(_LACKS_NAMES.format(model))
    return table


def _blocks(source: Source, schema: Schema, policy: UnknownPolicy) -> Iterator[Array]:
    """Yield the runs of columns that can be copied together, and each other column between them."""
    is_copied, numbers = copy_numbers(source, schema.is_number & (source.n_rows <= _FEW_ROWS))
    start = 0  # of the next run, in `numbers`
    for n_others, i in enumerate(np.flatnonzero(~is_copied).tolist()):
        stop = i - n_others
        key = source.keys[i]
        if start < stop:
            yield numbers[:, start:stop]
        yield encode_column(source.column(key), key, schema.features[i], policy)
        start = stop
    if start < numbers.shape[1]:
        yield numbers[:, start:]


def _warn_of_order(source: Source, schema: Schema, model: str) -> None:
    """Point out that columns are taken in their order, though one side has labels."""
    if schema.names is not None:
        problem = _LACKS_NAMES.format(model)
    elif source.names is not None:
        problem = f"X has feature names, but {model} was fitted without feature names"
    elif source.column_labels and schema.column_labels:
        problem = (
            f"X has the column labels {list(source.column_labels[:5])}, but {model} was fitted "
            f"with {list(schema.column_labels[:5])}, so the columns are taken in their order."
        )
    else:
        return
    warn(problem)


def _categorical_mask(categorical: Any, source: Source) -> Array | None:
    """Return which columns are to be categorical, or None if their types decide."""
    if isinstance(categorical, str) and categorical == FROM_DTYPE:
        return None
    mask = np.zeros(len(source.keys), np.bool_)
    chosen = np.asarray([] if categorical is None else categorical)
    present = source.names or source.column_labels or ()
    is_text = chosen.ndim == 1 and chosen.dtype.kind in "OU"
    is_other_label = chosen.ndim == 2 or (chosen.ndim == 1 and chosen.dtype.kind not in "biu")
    if chosen.size and (is_text or (is_other_label and source.column_labels)):
        texts = list(map(label_text, categorical))
        if unknown := [text for text in texts if text not in present]:
            raise ValueError(f"categorical_features names columns that are not in X: {unknown}.")
        return np.isin(np.array(present, object), np.array(texts, object))
    if chosen.dtype.kind == "b" and chosen.shape == mask.shape:
        return chosen
    is_indices = chosen.dtype.kind in "iu" and np.all((chosen >= 0) & (chosen < len(mask)))
    if chosen.ndim != 1 or not (is_indices or chosen.size == 0):
        raise ValueError(
            f"categorical_features must be {FROM_DTYPE!r}, None, a list of column names, a list of "
            f"column indices below {len(mask)}, or a mask of {len(mask)} booleans, not "
            f"{categorical!r}."
        )
    mask[chosen.astype(np.intp)] = True
    return mask
