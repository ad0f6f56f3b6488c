"""A priority queue of a job's groups, as a tournament."""

import numpy as np

from histree_kernels.cpu.chaid.workspace import GONE, MergeWorkspace
from histree_kernels.cpu.jit import helper, inline
from histree_kernels.records import Int


@inline
def _play(place: Int, work: MergeWorkspace) -> None:
    left = work.groups[work.queue[2 * place]]
    right = work.groups[work.queue[2 * place + 1]]
    is_tie = right.priority == left.priority
    right_wins = right.priority > left.priority or (is_tie and right.turn < left.turn)
    work.queue[place] = work.queue[2 * place + right_wins]


@helper
def start_queue(n_rows: Int, work: MergeWorkspace) -> None:
    """Queue the first rows, by the `priority` and `turn` that they have."""
    for g in range(n_rows):
        work.queue[n_rows + g] = g
    for place in range(n_rows - 1, 0, -1):
        _play(place, work)


@helper
def requeue(g: Int, n_rows: Int, work: MergeWorkspace) -> None:
    """Take note of a change in a group's `priority` or `turn`."""
    place = (n_rows + g) >> 1
    while place > 0:
        _play(place, work)
        place >>= 1


@inline
def put_last(g: Int, work: MergeWorkspace) -> None:
    """Let every other group come before one, once it is requeued."""
    work.groups[g].priority = -np.inf
    work.groups[g].turn = GONE


@inline
def first_in_queue(work: MergeWorkspace) -> Int:
    """Return the group that comes first."""
    return work.queue[1]
