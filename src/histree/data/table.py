"""Raw feature values, described so that kernels read them where they lie."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from histree.data.arrays import is_on_device
from histree_kernels.records import COLUMN, VALUE_TYPES, Array

_TYPE_PLACES = {dtype: place for place, dtype in enumerate(VALUE_TYPES)}


class Table:
    """Matrices that stand side by side, all on the host or all on one device.

    Each has any layout and a type in VALUE_TYPES.
    """

    is_sparse = False

    def __init__(self, blocks: Sequence[Any], names: Sequence[object] | None = None) -> None:
        self.blocks = blocks  # the addresses below are good for as long as these live
        self.names = names  # of the columns, for messages
        self.is_on_device = is_on_device(blocks[0])
        self.n_rows = len(blocks[0])
        if any(len(block) != self.n_rows for block in blocks):
            raise ValueError("X's columns differ in length. Was it changed while it was read?")
        widths = [block.shape[1] for block in blocks]
        self._starts = [0, *accumulate(widths)]  # each block's first feature, and then the end
        self.n_features = self._starts[-1]
        described = []  # for each block; its column of feature f is at origin + f x step
        for block, start in zip(blocks, self._starts, strict=False):
            address = block.data.ptr if self.is_on_device else block.ctypes.data
            if self.is_on_device and np.any(np.array([address, *block.strides]) % block.itemsize):
                raise ValueError("X is not aligned in GPU memory; pass X.copy().")
            stride, step = block.strides
            described.append((address - start * step, step, stride, _TYPE_PLACES[block.dtype]))
        origins, steps, strides, value_types = np.array(described).repeat(widths, axis=0).T
        self.columns = np.empty(self.n_features, COLUMN)
        self.columns["address"] = origins + steps * np.arange(self.n_features)
        self.columns["stride"] = strides
        self.columns["value_type"] = value_types

    def columns_for(self, n_features: int) -> Array:
        """Return `columns` for a kernel that walks trees of so many features, and checks none."""
        self.check_width(n_features)
        return self.columns

    def check_width(self, n_features: int) -> None:
        """Refuse a tree that was grown on another number of features."""
        if n_features != self.n_features:
            raise ValueError(
                f"The tree was grown on {n_features:,} features, but X has {self.n_features:,}."
            )

    def column(self, feature: int) -> Any:
        """Return a view of one feature's values."""
        block = bisect_right(self._starts, feature) - 1
        return self.blocks[block][:, int(feature) - self._starts[block]]

    def rows_lacking(self, feature: int) -> Array:
        """Return the rows that have no value of a feature, in a table on the host."""
        return np.flatnonzero(np.isnan(self.column(feature)))

    def each_column(self) -> Iterator[Any]:
        """Yield a view of each feature's values."""
        for block in self.blocks:
            yield from block.T

    def moved(self, move: Callable[[Any], Any]) -> "Table":
        """Return the table that `to_host` or `to_device` makes of this one."""
        return Table([move(block) for block in self.blocks], self.names)
