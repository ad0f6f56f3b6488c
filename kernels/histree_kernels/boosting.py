"""The records and constants of gradient boosting, for every device.

docs/internals/boosting.md explains the method. As with records.py, cuda/declarations.py writes the
C++ structs from this file.
"""

import math
from typing import Annotated, Any, TypeAlias

from histree_kernels.records import Array, Record, record

SQUARED_LOSS, PINBALL_LOSS, POISSON_LOSS, GAMMA_LOSS, BINOMIAL_LOSS, MULTINOMIAL_LOSS = range(6)
UNUSED, TRAINING, VALIDATION = range(3)  # the *role* of a row
BY_VALUE = 2  # in place of a bin's side: a threshold lies in it, so its rows may differ
N_CODES = 256

# A row's *word* holds its integer gradient, its integer hessian and a count of 1, so that one
# addition puts the row in a bin:
#
#     | count: 8 | guard: 8 | hessian: 40 - g | guard: 8 | gradient + 2**(g - 1): g |
#
# The guard bits give the sums room for 2**8 rows. With the last of those, the count overflows.
GUARD_BITS = 8
COUNT_SHIFT = 64 - GUARD_BITS
VALUE_BITS = 64 - 3 * GUARD_BITS
GRADIENT_BITS = 22  # g, unless every hessian is 1. The hessian gets the other 18
MOST_EXPONENT_OF_TWO = 900  # of a derivative, and of the factor that makes it an integer
# A gradient is cut to this many bits before it is squared, so that 2**31 squares fit an int64.
SQUARED_BITS = 16

# The channels of a histogram. Only the exact search has the last, which sums max(gradient, 0).
GRADIENT_SUM, HESSIAN_SUM, ROW_COUNT, POSITIVE_SUM = range(4)
SQUARE_SUM = 3  # among the totals of a root, in its place

# Doubles are summed exactly. Each bucket takes those of 8 binary exponents, whose mantissas then
# have up to 60 bits. They are added in two limbs, so that 2**31 of them fit.
SUM_BUCKETS = 256
SUM_LIMB_BITS = 30

# A quantile is selected by integer weights. A Sample's are below 2, so 2**31 of these fit an int64.
WEIGHT_FACTOR = 2.0**30

# What the rows must know of the tree that is being grown.
TREE_SETUP = record(
    loss="i8",  # SQUARED_LOSS or one of its kin
    quantile="f8",  # of PINBALL_LOSS
    output="i8",  # the column of the scores that the tree adds to
    gradient_bits="i8",  # g in the drawing above
    gradient_factor="f8",  # integer gradient = round(gradient x gradient_factor)
    hessian_factor="f8",  # the same, but no integer hessian is below 1
    seed="u8",  # of the round's draw of rows
    draw_limit="i8",  # a training row is drawn if its hash of 62 bits is below this
)
DRAW_ALL = 2**62

# A node of that tree. Sums are whole numbers below 2**53, and values are their quotients.
BOOST_NODE = record(
    parent="i8",  # its position, or -1
    depth="i8",  # 0 at the root
    left="i8",  # the first of its two children; 0 until its rows are divided
    is_split="i8",  # its split is made. Rows may be divided ahead of that, and in vain
    feature="i8",  # of its best split; NO_FEATURE if it has none
    threshold="f8",  # of that split; NaN for categories
    missing_branch="i8",  # of that split
    first_right="i8",  # at a threshold: the lowest bin that goes right as a whole
    gain="f8",  # of that split, less any charge for many categories
    gradient="f8",  # the sum over its rows
    hessian="f8",  # the same
    n_rows="f8",  # their number
    left_gradient="f8",  # these three are the same, over the rows that its split sends left
    left_hessian="f8",
    left_rows="f8",
    value="f8",  # Newton's step, held between `lowest` and `highest`
    lowest="f8",  # that monotonic constraints allow here and below
    highest="f8",  # the same
    output="f8",  # what a leaf adds to the scores, in their own units
    seed="u8",  # of its draw of features
    slot="i8",  # of its histogram in the pool, or -1
    turn="i8",  # how many nodes became ready to be split before it did
)

# Gather the rows that one node has in the open bins of one feature.
GATHER_JOB = record(
    node="i8",
    place="i8",  # of the node among those that are being searched
    feature="i8",
    n_items="i8",  # the number of those rows
)

TreeSetups: TypeAlias = Annotated[Array, TREE_SETUP, 1]
BoostNodes: TypeAlias = Annotated[Array, BOOST_NODE, 1]
BoostNode: TypeAlias = Annotated[Record, BOOST_NODE, 0]
GatherJobs: TypeAlias = Annotated[Array, GATHER_JOB, 1]


def has_own_means(loss: int) -> bool:
    """Tell whether a loss's predictions differ from its scores."""
    return loss not in (SQUARED_LOSS, PINBALL_LOSS)


def factor_for(largest: float, n_bits: int) -> float:
    """Return the highest power of two that keeps `largest` below 2**n_bits, even once rounded."""
    exponent = min(n_bits - math.frexp(largest)[1], MOST_EXPONENT_OF_TWO)
    return math.ldexp(1.0, exponent - (math.ldexp(largest, exponent) > 2**n_bits - 1))


def gradient_in(word: Any, gradient_bits: Any) -> Any:
    """Return the gradients' field of a word or of a sum of words, with their offsets."""
    return word & ((1 << (gradient_bits + GUARD_BITS)) - 1)


def hessian_in(word: Any, gradient_bits: Any) -> Any:
    """Return the hessians' field of the same."""
    return (word & ((1 << COUNT_SHIFT) - 1)) >> (gradient_bits + GUARD_BITS)
