"""Draw a Poisson count for each row at a rate of its own, with the same bits on every device.

Each count inverts the distribution function at the row's hash, so it depends on no other row.
"""

import numpy as np

from histree_kernels.cpu.bits import fill_exp
from histree_kernels.cpu.grow.draws import row_hash
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.records import Float64s, Uint32s

LARGE_RATE = 100.0  # from here on, the counts near 0 are too rare to be worth summing
TAIL_DEVIATIONS = 10.0  # at such a rate, the chance of a count further from it is below 2**-53


@inline
def _count_from_zero(rate: float, chance_of_none: float, fraction: float) -> float:
    """Add up the chances of 0, 1, 2 and so on, until they pass `fraction`."""
    most = 3.0 * rate + 38.0  # rounding may keep the sum from ever passing it
    count = 0.0
    chance = chance_of_none
    total = chance
    while total <= fraction and count < most:
        count += 1.0
        chance *= rate / count
        total += chance
    return count


@helper
def _count_near_rate(rate: float, fraction: float) -> float:
    """Do the same in about sqrt(rate) steps, and where exp(-rate) would be 0.

    The chances are taken relative to that of the lowest count tried, so a first pass sums them.
    """
    reach = TAIL_DEVIATIONS * np.sqrt(rate)
    least = np.floor(rate - reach)
    goal = np.inf
    count = least
    for _ in range(2):
        count = least
        chance = 1.0
        total = chance
        while total <= goal and count < rate + reach:
            count += 1.0
            chance *= rate / count
            total += chance
        goal = fraction * total
    return count


@kernel
def draw_weighted_counts(
    seed: np.uint64,
    rows: Uint32s,
    first_row: int,
    rates: Float64s,
    counts: Float64s,
    scratch: Float64s,
) -> None:
    """Fill how often a bootstrap takes each row. `first_row` is the global number of row 0."""
    for i in range(len(rows)):
        counts[i] = -rates[i]
    fill_exp(counts, scratch)
    for i in range(len(rows)):
        fraction = float(row_hash(seed, first_row + np.int64(rows[i])) >> 9) * 2.0**-53
        if rates[i] < LARGE_RATE:
            counts[i] = _count_from_zero(rates[i], counts[i], fraction)
        else:
            counts[i] = _count_near_rate(rates[i], fraction)
