"""The weight that a surrogate sends the way that its node's split does."""

from histree_kernels.cpu.bits import to_double
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.cpu.search.bins import BoundWorkspace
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


@helper
def bound_bins(
    n_edges: int, side: int, node: Record, params: SplitParams, workspace: BoundWorkspace
) -> None:
    """At best, a cut inside a bin takes just those of its rows that belong on the left."""
    sums, _, total = workspace.cumulative
    _, _, lows, highs, insides = workspace.edges
    firsts, seconds = sums[MOMENTS + LEFT], sums[MOMENTS + RIGHT]
    all_firsts, all_seconds = total[MOMENTS + LEFT], total[MOMENTS + RIGHT]
    for j in range(n_edges):
        straight = firsts[j] + all_seconds - seconds[j]
        swapped = seconds[j] + all_firsts - firsts[j]
        # Rounding keeps the order of integers, so these need no padding.
        lows[j] = highs[j] = to_double(max(straight, swapped))
        straight += firsts[j + 1] - firsts[j]
        swapped += seconds[j + 1] - seconds[j]
        insides[j] = to_double(max(straight, swapped))
