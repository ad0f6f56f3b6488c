"""Decide where each node's histogram lives, and which come from a parent's by subtraction.

A split node's histogram passes to its larger child, which subtracts its sibling's rows in place.
This bookkeeping runs on the host, for every device.
"""

from typing import Annotated, TypeAlias

from histree_kernels.cpu.jit import inline, kernel
from histree_kernels.records import Array, Bools, CountJobs, Int, Int64s, Nodes, Record, record

NOBODY = -1

# The place of one histogram in the pool.
SLOT = record(
    parent="i8",  # the id of the node whose larger child has yet to take it over, or NOBODY
    larger_start="i8",  # that child's first entry
    sibling_start="i8",  # the range of the other child
    sibling_stop="i8",
    job="i8",  # while slots are assigned, the one that subtracts from it; otherwise NOBODY
)
Slots: TypeAlias = Annotated[Array, SLOT, 1]


@inline
def _kept_for(node: Record, table: Slots, slot_by_id: Int64s) -> int:
    """Return the slot that holds the histogram of a node's parent, or NOBODY."""
    slot = NOBODY if node.parent == NOBODY else slot_by_id[node.parent]
    return slot if slot != NOBODY and table[slot].parent == node.parent else NOBODY


@inline
def _fill_job(job: Record, node: Int, start: Int, stop: Int, add_to: Int, take_from: Int) -> None:
    job.node = node
    job.start = start
    job.stop = stop
    job.add_to = add_to
    job.take_from = take_from


@kernel
def assign_slots(
    nodes: Nodes, table: Slots, slot_by_id: Int64s, offered: Int64s, slots: Int64s, jobs: CountJobs
) -> int:
    """Fill each node's slot, and the jobs that count them, and return the number of those.

    A node that inherits none takes the next of the `offered` that no other node does.
    """
    n_jobs = 0
    for i in range(len(nodes)):
        slot = _kept_for(nodes[i], table, slot_by_id)
        slots[i] = NOBODY
        if slot != NOBODY and table[slot].larger_start == nodes[i].start:
            kept = table[slot]
            _fill_job(jobs[n_jobs], i, kept.sibling_start, kept.sibling_stop, NOBODY, slot)
            kept.job = n_jobs
            slots[i] = slot
            n_jobs += 1

    n_offers = 0
    for i in range(len(nodes)):
        node = nodes[i]
        if slots[i] != NOBODY:
            continue
        while table[offered[n_offers]].job != NOBODY:
            n_offers += 1
        slots[i] = offered[n_offers]
        n_offers += 1
        shared = _kept_for(node, table, slot_by_id)
        # One count serves both siblings, if they share a scale.
        if shared != NOBODY and table[shared].job != NOBODY and not node.is_rescaled:
            jobs[table[shared].job].add_to = slots[i]
        else:
            _fill_job(jobs[n_jobs], i, node.start, node.stop, slots[i], NOBODY)
            n_jobs += 1

    for i in range(len(nodes)):
        table[slots[i]].parent = NOBODY
        table[slots[i]].job = NOBODY
        slot_by_id[nodes[i].id] = slots[i]
    return n_jobs


@kernel
def keep_slots(children: Nodes, will_be_counted: Bools, table: Slots, slot_by_id: Int64s) -> None:
    """Keep the histograms of the latest batch that some of its children, in pairs, can use."""
    for left in range(0, len(children), 2):
        n_left = children[left].stop - children[left].start
        is_right_larger = children[left + 1].stop - children[left + 1].start > n_left
        larger = children[left + is_right_larger]
        sibling = children[left + 1 - is_right_larger]
        if will_be_counted[left + is_right_larger] and not larger.is_rescaled:
            kept = table[slot_by_id[larger.parent]]
            kept.parent = larger.parent
            kept.larger_start = larger.start
            kept.sibling_start = sibling.start
            kept.sibling_stop = sibling.stop
