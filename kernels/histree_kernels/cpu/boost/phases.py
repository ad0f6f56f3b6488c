"""The *phases* of a boosted fit: work that is cut into jobs, all of which end before the next."""

from typing import NamedTuple

from histree_kernels.cpu.boost.gradients import find_extremes, make_root
from histree_kernels.cpu.boost.growth import NO_NODE, Growth, SearchScratch
from histree_kernels.cpu.boost.histograms import count_shard, merge_bundle, n_groups_of
from histree_kernels.cpu.boost.partition import divide_shard, fill_root
from histree_kernels.cpu.boost.refine import refine_in_place
from histree_kernels.cpu.boost.rows import Rows, RowScratch
from histree_kernels.cpu.boost.scores import add_outputs
from histree_kernels.cpu.boost.search import forget_gains, search_feature
from histree_kernels.cpu.boost.sums import sum_losses
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel, subroutine
from histree_kernels.records import Int64s

# These need only the rows, and have a job for each shard.
FIND_EXTREMES, MAKE_ROOT, SUM_LOSSES = range(3)
# So have these. The last divides any node that is due, and then counts the step's node.
ADD_OUTPUTS, DIVIDE, COUNT = range(3, 6)
# These share out the features: to merge and search them; to count them too; and to refine them.
SEARCH, COUNT_AND_SEARCH, REFINE = range(6, 9)


@by_reference
class Worker(NamedTuple):
    """One thread's view of a fit."""

    rows: Rows
    growth: Growth
    board: Int64s  # which all threads share; see team.py
    number: int  # of the thread; 0 for the one that leads
    n_threads: int
    row_scratch: RowScratch
    search_scratch: SearchScratch


@helper
def _do_row_job(phase: int, shard: int, rows: Rows, scratch: RowScratch) -> None:
    if phase == FIND_EXTREMES:
        find_extremes(shard, rows, scratch)
    elif phase == MAKE_ROOT:
        make_root(shard, rows, scratch)
    else:
        sum_losses(shard, rows, scratch)


@kernel
def run_alone(phase: int, rows: Rows, workspace: RowScratch) -> None:
    """Do all of a phase that needs only the rows, on this thread."""
    for shard in range(len(rows.ranges)):
        _do_row_job(phase, shard, rows, workspace)


@kernel
def follow_splits(positions: Int64s, rows: Rows, workspace: RowScratch) -> None:
    """Start from the root, and divide some nodes in turn, on this thread."""
    for shard in range(len(rows.ranges)):
        fill_root(shard, rows)
        for position in positions:
            divide_shard(position, shard, rows, workspace)


@kernel
def add_alone(rows: Rows, workspace: RowScratch) -> None:
    """Add the outputs of a tree whose splits have been followed, on this thread."""
    for shard in range(len(rows.ranges)):
        add_outputs(shard, len(rows.nodes), rows, workspace)


@helper
def _search_bundles(first: int, stop: int, threads: tuple[int, int], worker: Worker) -> None:
    growth, codes = worker.growth, worker.rows.codes
    step = growth.progress[0].step
    histogram = growth.pool[growth.nodes[growth.steps[step, 0]].slot]
    forget_gains(worker.search_scratch)
    for bundle in range(first, stop):
        merge_bundle(bundle, threads, worker.rows, histogram, worker.row_scratch)
        digits = codes.first_digits[bundle], codes.first_digits[bundle + 1]
        for member in range(codes.first_members[digits[0]], codes.first_members[digits[1]]):
            search_feature(step, codes.members[member], growth, worker.search_scratch)


@inline
def _share_of(job: int, n_jobs: int, n_all: int) -> tuple[int, int]:
    return job * n_all // n_jobs, (job + 1) * n_all // n_jobs


@subroutine
def do_job(phase: int, job: int, n_jobs: int, worker: Worker) -> None:
    """Do one job of a phase."""
    rows, growth, scratch = worker.rows, worker.growth, worker.row_scratch
    progress, codes, thread = growth.progress[0], rows.codes, worker.number
    counted = growth.steps[progress.step, 0]
    if phase < ADD_OUTPUTS:
        _do_row_job(phase, job, rows, scratch)
    elif phase == ADD_OUTPUTS:
        add_outputs(job, progress.n_nodes, rows, scratch)
    elif phase <= COUNT:
        if progress.dividing != NO_NODE:
            divide_shard(progress.dividing, job, rows, scratch)
        if phase == COUNT:
            count_shard(counted, job, (0, n_groups_of(codes)), thread, rows, scratch)
    elif phase == SEARCH:
        first, stop = _share_of(job, n_jobs, len(codes.sizes))
        _search_bundles(first, stop, (0, worker.n_threads), worker)
        scratch.n_packed[0] = 0
    elif phase == COUNT_AND_SEARCH:
        first, stop = _share_of(job, n_jobs, n_groups_of(codes))
        for shard in range(len(rows.ranges)):
            count_shard(counted, shard, (first, stop), thread, rows, scratch)
        bundles = codes.first_bundles
        _search_bundles(bundles[first], bundles[stop], (thread, thread + 1), worker)
        scratch.n_packed[0] = 0
    else:
        for feature in range(job, len(codes.members), n_jobs):
            for place in range(2 * progress.n_steps):
                refine_in_place(place, feature, growth, rows, worker.search_scratch)
