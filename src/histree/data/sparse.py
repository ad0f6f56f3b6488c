"""A sparse matrix as a Table. A value that is not stored is 0."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from histree.data.limits import check_shape
from histree.data.numbers import WHOLE_DOUBLES, as_numbers
from histree.data.table import Table
from histree_kernels.cpu.sparse.walk import SparseRows
from histree_kernels.records import COLUMN, SPARSE_COLUMN, VALUE_TYPES, Array


class SparseTable(Table):
    """Its one block is a CSR or CSC array of floats, with sorted indices and no duplicates."""

    is_on_device = False
    is_sparse = True
    names = None

    def __init__(self, matrix: Any) -> None:
        self.blocks = [matrix]
        self.n_rows, self.n_features = matrix.shape

    @cached_property
    def _by_column(self) -> tuple[Any, Array]:
        matrix = self.blocks[0].tocsc()
        return matrix, matrix.indices.astype(np.int32, copy=False)

    @cached_property
    def stored_columns(self) -> Array:
        """A SPARSE_COLUMN for each feature."""
        matrix, rows = self._by_column
        starts = matrix.indptr[:-1].astype(np.int64)
        stored = np.empty(self.n_features, SPARSE_COLUMN)
        stored["rows"] = rows.ctypes.data + rows.itemsize * starts
        stored["values"] = matrix.data.ctypes.data + matrix.data.itemsize * starts
        stored["size"] = np.diff(matrix.indptr)
        stored["value_type"] = VALUE_TYPES.index(matrix.dtype)
        return stored

    @cached_property
    def columns(self) -> Array:  # type: ignore[override]
        """COLUMNs by which any kernel can read a value, with a binary search."""
        stored = self.stored_columns
        columns = np.zeros(self.n_features, COLUMN)
        columns["stride"] = 1
        columns["value_type"] = stored.ctypes.data + stored.itemsize * np.arange(self.n_features)
        return columns

    @cached_property
    def _by_row(self) -> Any:
        return self.blocks[0].tocsr()

    def rows_for(self, n_features: int) -> SparseRows:
        """Return the rows, for a kernel that walks trees of so many features."""
        self.check_width(n_features)
        matrix = self._by_row
        return SparseRows(
            starts=matrix.indptr.astype(np.int64, copy=False),
            features=matrix.indices.astype(np.int32, copy=False),
            values=matrix.data.ctypes.data,
            value_type=VALUE_TYPES.index(matrix.dtype),
        )

    def rows_lacking(self, feature: int) -> Array:
        """Return the rows that store NaN for a feature."""
        matrix, rows = self._by_column
        stored = slice(matrix.indptr[feature], matrix.indptr[feature + 1])
        return rows[stored][np.isnan(matrix.data[stored])]

    def moved(self, move: Callable[[Any], Any]) -> Table:
        """Return the table with `move` applied to its stored values."""
        matrix = self.blocks[0]
        parts = move(matrix.data), matrix.indices, matrix.indptr
        return SparseTable(type(matrix)(parts, matrix.shape))


def read_sparse(X: Any) -> SparseTable:
    """Read any of scipy's formats. X is left as it is, and is copied only where it must be."""
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array for X, but it has the shape {X.shape}.")
    check_shape(*X.shape)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported in X.")
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    kind = sparse.csr_array if X.format == "csr" else sparse.csc_array
    matrix = kind(tuple(map(np.ascontiguousarray, (X.data, X.indices, X.indptr))), X.shape)
    try:
        matrix.check_format(full_check=True)  # kernels take the indices on trust
    except ValueError as error:
        raise ValueError(f"X is not a valid sparse matrix: {error}.") from error
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return SparseTable(kind((_as_floats(matrix.data), matrix.indices, matrix.indptr), X.shape))


def _as_floats(values: Array) -> Array:
    numbers = as_numbers(values, "X")
    if numbers.dtype.kind == "f":
        return numbers
    floats = numbers.astype(np.float32 if numbers.itemsize <= 2 else np.float64)
    is_large = np.abs(floats) >= WHOLE_DOUBLES
    if len(np.unique(numbers[is_large])) > len(np.unique(floats[is_large])):
        raise ValueError(
            "X has different values that are equal as 64-bit floats, so a tree could not tell "
            "them apart. Convert X to float64 if that loss is acceptable."
        )
    return floats
