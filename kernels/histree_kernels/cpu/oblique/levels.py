"""Round each value to a 16-bit *level* on its feature's scale. The regressions read only those.

Levels have no units, and lie side by side for each row, whatever the layout of the table.
"""

from typing import Annotated, TypeAlias

import numpy as np

from histree_kernels.cpu.columns import gather
from histree_kernels.cpu.jit import inline, kernel
from histree_kernels.records import Array, Columns, Float64s, Uint32s, record

TOP_LEVEL = 2.0**14  # a power of two, so that evenly spaced values never lie halfway between levels
MISSING_LEVEL = -(2**15)

# How a feature's values become levels: round((value - middle) x factor), up to TOP_LEVEL in size.
SCALE = record(
    feature="i8",  # the column to read
    middle="f8",  # the value at level 0
    factor="f8",  # levels for each of the feature's units
)
Scales: TypeAlias = Annotated[Array, SCALE, 1]
Int16Matrix: TypeAlias = Annotated[Array, np.int16, 2]


@inline
def level_of(value: float, middle: float, factor: float, top: float) -> float:
    """Return a whole number from -top to top."""
    level = (value - middle) * factor
    level = level if level < top else top
    return float(np.rint(level if level > -top else -top))


@kernel
def write_levels(
    rows: Uint32s, columns: Columns, scales: Scales, levels: Int16Matrix, values: Float64s
) -> None:
    """Fill some rows of `levels`, which is (rows, scales). `values` is scratch for a block."""
    for start in range(0, len(rows), len(values)):
        block = rows[start : start + len(values)]
        for j in range(len(scales)):
            scale = scales[j]
            gather(columns[scale.feature], block, values)
            for i in range(len(block)):
                level = level_of(values[i], scale.middle, scale.factor, TOP_LEVEL)
                values[i] = MISSING_LEVEL if np.isnan(values[i]) else level
            for i in range(len(block)):
                levels[block[i], j] = values[i]
