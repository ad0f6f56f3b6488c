"""The weight that a surrogate sends the way that its node's split does."""

from histree_kernels.cpu.jit import inline
from histree_kernels.records import LEFT, MOMENTS, RIGHT, Array, Record, SplitParams


@inline
def _agreements(left: Array, total: Array) -> tuple[int, int]:
    """Return the agreement of a cut as it is, and with its sides swapped."""
    first, second = MOMENTS + LEFT, MOMENTS + RIGHT
    return left[first] + total[second] - left[second], left[second] + total[first] - left[first]


@inline
def cut_score(left: Array, total: Array, node: Record, params: SplitParams) -> float:
    """Score a cut the better way round."""
    straight, swapped = _agreements(left, total)
    return float(max(straight, swapped))


@inline
def low_branch(left: Array, total: Array) -> int:
    """Return the branch that the low values take, the better way round."""
    straight, swapped = _agreements(left, total)
    return RIGHT if swapped > straight else LEFT


@inline
def gain(drop: float, node: Record, params: SplitParams) -> float:
    """It is a weight, and has no other unit."""
    return drop
