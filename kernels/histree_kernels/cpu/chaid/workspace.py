"""What CHAID knows of one feature in one node, while it merges the categories.

A *group* goes by its first category's row in the job's table. Its sums are kept in that row.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.jit import by_reference
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_workspace
from histree_kernels.records import UNLIMITED, Array, Float64s, Int64s, Uint32s, record

PEARSON, LIKELIHOOD_RATIO, F_TEST = range(3)  # as a Tree numbers them
WAITING, MERGING, ENLARGING = range(3)  # the steps of a job
NOBODY = -1
GONE = 4 * UNLIMITED  # later than any birth, and than any pair in the order of ties

GROUP = record(
    position="f8",  # its mean target, or the mean of its rows' class scores
    error="f8",  # its sum of squares about that mean target; 0 for classes
    # The number of the merge that made it, from 1, or minus its row if it was there when the queue
    # began. GONE once it has joined another.
    born="i8",
    joined="i8",  # that other
    lower="i8",  # of an ordinal feature: its neighbour, or NOBODY
    higher="i8",  # the same
    place="i8",  # of a nominal feature: where its own BOX is
    partner="i8",  # with which it was found to have the largest p; NOBODY before the search
    priority="f8",  # in the queue: the highest comes first
    turn="i8",  # and among equals, the lowest of these
)

# Sums up some groups; see boxes.py.
BOX = record(
    lowest="f8",  # of their positions
    highest="f8",  # the same
    lightest="f8",  # of their weights
    variance="f8",  # the highest that any has
    first="i8",  # the least of their rows
    born="i8",  # the earliest; GONE if it is empty
)

JOB_STATE = record(
    step="i8",  # WAITING, MERGING or ENLARGING
    effort="i8",  # the sums that this call has read in tests of pairs
    test="i8",  # PEARSON, LIKELIHOOD_RATIO or F_TEST
    is_ordinal="?",  # only neighbours may merge
    n_lined="i8",  # all rows, but for that of an ordinal feature's missing values
    n_boxed="i8",  # the groups that there were when the boxes were built
    n_groups="i8",  # now
    n_merges="i8",  # so far
    unit="f8",  # the user's weight that the integer 1 stands for
    square_unit="f8",  # the weight x target**2 that 1 stands for in a sum of squares
    # Exhaustive CHAID tests all groups after each merge.
    signal="f8",  # their terms, summed
    error="f8",  # their errors, summed
    best_log_p="f8",  # the least so far
    best_merges="i8",  # that had been made by then
)
# As Arrays, these two would have mypy take each of their records for an array.
Groups: TypeAlias = Annotated[Any, GROUP, 1]
Boxes: TypeAlias = Annotated[Any, BOX, 1]
JobStates: TypeAlias = Annotated[Array, JOB_STATE, 1]


@by_reference
class MergeWorkspace(NamedTuple):
    """One thread's scratch arrays. They hold a job that takes several calls between those."""

    states: JobStates  # only one
    groups: Groups  # by row
    absorbed: Int64s  # by merge: the group that joined another
    queue: Int64s  # a tournament: place i has the winner of 2i and 2i + 1, and groups come last
    boxes: Boxes  # laid out in the same way
    pending: Int64s  # the places of the boxes that a search has yet to open
    total: Int64s  # the sums vector of all the groups that are tested together
    pair: Int64s  # and that of two
    scores: Float64s  # by class, from 0 to 1
    limits: Float64s  # by degrees of freedom: no pair with a higher statistic beats the partner
    positions: Float64s  # of the groups, sorted
    order: Uint32s  # the group that has each of those
    sorting: SortWorkspace


def merge_workspace(n_categories: int, n_classes: int, n_channels: int) -> MergeWorkspace:
    """Allocate for jobs of up to so many categories."""
    return MergeWorkspace(
        states=np.zeros(1, JOB_STATE),
        groups=np.empty(n_categories, GROUP),
        absorbed=np.empty(n_categories, np.int64),
        queue=np.empty(2 * n_categories, np.int64),
        boxes=np.empty(2 * n_categories, BOX),
        pending=np.empty(n_categories.bit_length() + 2, np.int64),
        total=np.empty(n_channels, np.int64),
        pair=np.empty(n_channels, np.int64),
        # Any scores will do. With uneven ones, unlike groups seldom have the same position.
        scores=np.linspace(0.0, 1.0, n_classes) ** 0.618,
        limits=np.empty(max(n_classes, 2)),
        positions=np.empty(n_categories),
        order=np.empty(n_categories, np.uint32),
        sorting=sort_workspace(n_categories),
    )
