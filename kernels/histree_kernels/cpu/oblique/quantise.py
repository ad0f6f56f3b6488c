"""Quantise each value to 16 bits, on its feature's scale. The regressions read only those integers.

They have no units, and lie side by side for each row, whatever the layout of the table.
"""

from typing import Annotated, TypeAlias

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.jit import inline, kernel
from histree_kernels.records import Array, Columns, Float64s, Uint32s, record

# A power of two, so that evenly spaced values never lie halfway between two integers.
TOP_VALUE = 2.0**14
MISSING_VALUE = -(2**15)

# How a feature's values are quantised: round((value - middle) x factor), up to TOP_VALUE in size.
SCALE = record(
    feature="i8",  # the column to read
    middle="f8",  # the value that becomes 0
    factor="f8",  # integer steps for each of the feature's units
)
Scales: TypeAlias = Annotated[Array, SCALE, 1]
Int16Matrix: TypeAlias = Annotated[Array, np.int16, 2]


@inline
def quantise_value(value: float, middle: float, factor: float, top: float) -> float:
    """Return a whole number from -top to top."""
    scaled = (value - middle) * factor
    scaled = scaled if scaled < top else top
    return float(np.rint(scaled if scaled > -top else -top))


@kernel
def write_quantised(
    rows: Uint32s, columns: Columns, scales: Scales, quantised: Int16Matrix, values: Float64s
) -> None:
    """Fill some rows of `quantised`, which is (rows, scales). `values` is scratch for a block."""
    for start in range(0, len(rows), len(values)):
        block = rows[start : start + len(values)]
        for j in range(len(scales)):
            scale = scales[j]
            gather(columns[scale.feature], block, values)
            for i in range(len(block)):
                rounded = quantise_value(values[i], scale.middle, scale.factor, TOP_VALUE)
                values[i] = MISSING_VALUE if np.isnan(values[i]) else rounded
            for i in range(len(block)):
                quantised[block[i], j] = values[i]
