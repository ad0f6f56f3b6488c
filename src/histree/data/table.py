"""Raw feature values, described so that kernels read them where they lie."""

from collections.abc import Sequence

import numpy as np

from histree_kernels.records import COLUMN, VALUE_TYPES, Array


class Table:
    """Matrices that stand side by side. Each has any layout and a type in VALUE_TYPES."""

    def __init__(self, blocks: Sequence[Array], names: Sequence[str] | None = None) -> None:
        self.blocks = blocks  # the addresses below are good for as long as these live
        self.names = names
        self.n_rows = len(blocks[0])
        self.n_features = sum(block.shape[1] for block in blocks)
        self.columns = np.empty(self.n_features, COLUMN)
        first = 0
        for block in blocks:
            columns = self.columns[first : first + block.shape[1]]
            columns["address"] = block.ctypes.data + block.strides[1] * np.arange(len(columns))
            columns["stride"] = block.strides[0]
            columns["value_type"] = VALUE_TYPES.index(block.dtype)
            first += len(columns)
