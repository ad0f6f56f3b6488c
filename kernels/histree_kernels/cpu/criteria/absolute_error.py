"""Absolute error: the targets' mean distance from their median. cpu/medians/ searches by it."""

from histree_kernels.cpu.jit import inline
from histree_kernels.cpu.statistics.quantise import target_step
from histree_kernels.records import Record, SplitParams


@inline
def gain(drop: float, node: Record, params: SplitParams) -> float:
    """Convert to the user's targets."""
    return drop * target_step(node)
