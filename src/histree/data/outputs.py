"""Read a y that may have several columns, its *outputs*.

With several, `classes` is a list of each output's. Their labels are numbered in one run, in which
every output has as many places as the one with the most classes:

    classes   [["no", "yes"], ["a", "b", "c"]]
    labels       0     1        3    4    5      and 6 for a label that the fit did not see
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from histree.data.arrays import as_array, beside, is_on_device, look_up, namespace_of, to_host
from histree.data.gpu_frames import is_gpu_frame
from histree.data.limits import MAX_CLASSES, MAX_OUTPUTS
from histree.data.targets import match_labels, read_labels, read_targets
from histree_kernels.records import Array

Classes: TypeAlias = Any  # an array of sorted labels, or a list of those for several outputs


def class_width(classes: Classes) -> int:
    """Return the places that each output has among the labels."""
    return max(2, *map(len, classes)) if isinstance(classes, list) else len(classes)


def class_counts(classes: Classes) -> tuple[int, ...]:
    """Return the number of classes of each of several outputs, or nothing for one."""
    return tuple(map(len, classes)) if isinstance(classes, list) else ()


def count_class_outputs(classes: Classes) -> int:
    """Return the number of outputs that some classes are of."""
    return len(classes) if isinstance(classes, list) else 1


def count_labels(classes: Classes) -> int:
    """Return the places of all outputs, or 0 if there are no classes."""
    if classes is None:
        return 0
    return class_width(classes) * count_class_outputs(classes)


def same_classes(first: Classes, second: Classes) -> bool:
    """Tell whether two fits have the same labels."""
    if first is second:
        return True
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(np.array_equal, first, second))
    return isinstance(first, list) == isinstance(second, list) and np.array_equal(first, second)


def count_columns(y: Array) -> int:
    """Return the number of outputs of a y that has been read."""
    return 1 if y.ndim == 1 else y.shape[1]


def first_output(y: Array) -> Array:
    """Return the first column of a y that has been read."""
    return y if y.ndim == 1 else y[:, 0]


def columns_of(y: Any) -> list[Any]:
    """Return each output of y as the user gave it. Those of a frame keep their own types."""
    if y is None or issparse(y) or getattr(y, "ndim", None) == 1:
        return [y]
    if is_gpu_frame(y):
        columns = [y[key] for key in y.columns]
    elif isinstance(frame := nw.from_native(y, pass_through=True), nw.DataFrame):
        columns = [series.to_native() for series in frame.iter_columns()]
    elif isinstance(y, Sequence):
        is_nested = len(y) > 0 and np.ndim(y[0]) == 1 and np.ndim(np.asarray(y, object)) == 2
        columns = list(map(list, zip(*y, strict=True))) if is_nested else [y]
    else:
        matrix = y if isinstance(y, np.ma.MaskedArray) else as_array(y)
        columns = list(matrix.T) if matrix.ndim == 2 else [y]
    if len(columns) > MAX_OUTPUTS:
        raise ValueError(f"y has {len(columns):,} outputs; the limit is {MAX_OUTPUTS:,}.")
    return columns if len(columns) > 1 else [y]


def side_by_side(columns: Sequence[Array]) -> Array:
    """Return a matrix of columns, each of which is contiguous."""
    first = next(filter(is_on_device, columns), columns[0])
    matrix = namespace_of(first).empty((len(columns), len(first)), first.dtype)
    for k, column in enumerate(columns):
        matrix[k] = beside(column, first)
    return matrix.T


def read_target_outputs(y: Any, n_rows: int) -> Array:
    """Return a vector of targets, or a matrix with a column for each of several outputs."""
    columns = [read_targets(column, n_rows) for column in columns_of(y)]
    return columns[0] if len(columns) == 1 else side_by_side(columns)


def read_label_outputs(y: Any, n_rows: int) -> tuple[Classes, Array]:
    """Return the classes, and the labels in the same shape."""
    found = [read_labels(column, n_rows) for column in columns_of(y)]
    if len(found) == 1:
        return found[0]
    classes = [own for own, _ in found]
    check_label_count(classes)
    return classes, _numbered([labels for _, labels in found], classes)


def check_label_count(classes: Classes) -> None:
    """Refuse outputs whose nodes would be too wide."""
    if count_labels(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} outputs with up to {class_width(classes):,} classes each; the "
            f"limit on outputs times classes is {MAX_CLASSES:,}. Fit the outputs in separate "
            "models."
        )


def match_label_outputs(y: Any, n_rows: int, classes: Classes, needs_any: bool = True) -> Array:
    """Do as `match_labels`, for any number of outputs."""
    columns = columns_of(y)
    check_output_count(len(columns), count_class_outputs(classes))
    if not isinstance(classes, list):
        return match_labels(y, n_rows, classes, needs_any)
    pairs = zip(columns, classes, strict=True)
    return _numbered([match_labels(own, n_rows, known, needs_any) for own, known in pairs], classes)


def check_output_count(n_found: int, n_fitted: int) -> None:
    """Refuse a y that does not suit a model."""
    if n_found != n_fitted:
        raise ValueError(
            f"The number of outputs in y is {n_found:,}, but the model was fitted with "
            f"{n_fitted:,}."
        )


def _numbered(positions: list[Array], classes: Classes) -> Array:
    """Turn positions among each output's own classes into labels."""
    width = class_width(classes)
    columns = []
    for k, (own, known) in enumerate(zip(positions, classes, strict=True)):
        labels = np.append(k * width + np.arange(len(known)), count_labels(classes))
        columns.append(look_up(labels.astype(np.uint16), own))
    return side_by_side(columns)


def labels_at(classes: Classes, positions: Any) -> Any:
    """Return the classes at some positions, which have a column for each of several outputs."""
    if not isinstance(classes, list):
        return look_up(classes, positions)
    table = class_table(classes)
    return look_up(table.ravel(), as_labels(positions, classes))


def as_labels(positions: Any, classes: Classes) -> Any:
    """Return the labels that positions among each output's own classes stand for."""
    if not isinstance(classes, list):
        return positions
    return positions + beside(np.arange(len(classes)) * class_width(classes), positions)


def class_table(classes: list[Array]) -> Array:
    """Return a row of classes for each output, in one type that turns no label into another."""
    kinds = {own.dtype.kind for own in classes}
    dtype = np.result_type(*classes) if len(kinds) == 1 else np.dtype(object)
    return np.array([np.resize(own.astype(dtype), class_width(classes)) for own in classes], dtype)


def shares_by_output(shares: Any, classes: Classes) -> Any:
    """Cut a matrix with a column for each label into one for each of several outputs."""
    if not isinstance(classes, list):
        return shares
    width = class_width(classes)
    return [shares[:, k * width : k * width + len(own)].copy() for k, own in enumerate(classes)]


def exact_offsets(targets: Array) -> Array:
    """Return what to take from each of several outputs, so that they can share one scale.

    An output that lies far from 0 would leave the others few bits. Such a one loses its value
    nearest to 0, which is exact where no value is more than twice that (Sterbenz's lemma).
    """
    low, high = to_host(targets.min(axis=0)), to_host(targets.max(axis=0))
    return np.select([(low > 0) & (high <= 2 * low), (high < 0) & (low >= 2 * high)], [low, high])
