"""Share a fit's phases among threads that stay in compiled code.

A split takes tens of microseconds, which is less than Python needs to wake a thread. So the leading
thread posts each phase on a *board* in shared memory, and the helpers watch that. Any thread may
claim any job, so the leader never waits for a helper that is not at work.
"""

import numpy as np

from histree_kernels.cpu.boost.best_first import add_children, end_steps, next_split
from histree_kernels.cpu.boost.bounds import find_incumbents
from histree_kernels.cpu.boost.growth import NO_NODE
from histree_kernels.cpu.boost.histograms import n_groups_of
from histree_kernels.cpu.boost.phases import (
    COUNT,
    COUNT_AND_SEARCH,
    DIVIDE,
    REFINE,
    SEARCH,
    Worker,
    do_job,
)
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.jit.memory import fetch_add, fetch_max, load_acquire, yield_core
from histree_kernels.records import Array, Int

# The entries of the board, which lie 128 bytes apart so that they share no cache line. ORDER holds
# the serial number of the latest phase, its kind and its number of jobs, so one read gives all.
# Each job's claim is the latest ORDER under which it was taken.
_SPACING = 16
ORDER, _N_DONE, IS_OVER, _CLAIMS = range(_SPACING, 5 * _SPACING, _SPACING)
_PHASE_SHIFT, _SERIAL_SHIFT = 16, 20
JOBS_PER_THREAD = 8  # at most
MOST_THREADS = (1 << _PHASE_SHIFT) // JOBS_PER_THREAD - 1

_SPINS = 4000  # looks at the board, a few microseconds in all, before another thread gets the core
_PATIENCE = 500  # times that a helper does so in vain before it goes back to Python, to sleep
_SHARED_BLOCKS = 512  # a smaller node is divided by the leader alone
_ROWS_PER_THREAD = (
    2048  # with fewer, merging the threads' counts costs more than sharing them saves
)
_CELLS_PER_CALL = 1 << 27  # Ctrl-C is only noticed between calls
_ROWS_PER_STEP = 2048  # that would cost about as much as the search of a step


def new_board(n_threads: int) -> Array:
    """Allocate a board."""
    return np.zeros(_CLAIMS + (JOBS_PER_THREAD * n_threads + 1) * _SPACING, np.int64)


@inline
def _address(entry: int, worker: Worker) -> Int:
    return np.int64(worker.board.ctypes.data) + 8 * entry


@helper
def _take_jobs(order: int, worker: Worker) -> None:
    """Do the jobs that are left. Each thread starts at its own, whose data is in its cache."""
    phase = (order & ((1 << _SERIAL_SHIFT) - 1)) >> _PHASE_SHIFT
    n_jobs = order & ((1 << _PHASE_SHIFT) - 1)
    first = worker.number * n_jobs // worker.n_threads
    for turn in range(n_jobs):
        job = (first + turn) % n_jobs
        claim = _address(_CLAIMS + job * _SPACING, worker)
        if load_acquire(claim) < order and fetch_max(claim, order) < order:
            do_job(phase, job, n_jobs, worker)
            fetch_add(_address(_N_DONE, worker), 1)


@helper
def _share(phase: int, n_jobs: int, worker: Worker) -> None:
    """Post a phase, help with it, and wait for its end."""
    if n_jobs == 1 or worker.n_threads == 1:
        for job in range(n_jobs):
            do_job(phase, job, n_jobs, worker)
        return
    all_done = load_acquire(_address(_N_DONE, worker)) + n_jobs
    serial = (worker.board[ORDER] >> _SERIAL_SHIFT) + 1
    order = serial << _SERIAL_SHIFT | phase << _PHASE_SHIFT | n_jobs
    fetch_max(_address(ORDER, worker), order)
    _take_jobs(order, worker)
    n_looks = 0
    while load_acquire(_address(_N_DONE, worker)) < all_done:
        n_looks += 1
        if n_looks % _SPINS == 0:
            yield_core()


@kernel
def serve(workspace: Worker) -> int:
    """Help with each phase until there has been none for a while. Return the latest ORDER."""
    latest = n_looks = 0
    while n_looks < _SPINS * _PATIENCE:
        order = load_acquire(_address(ORDER, workspace))
        n_looks += 1
        if order != latest:
            _take_jobs(order, workspace)
            latest = order
            n_looks = 0
        elif n_looks % _SPINS == 0:
            if load_acquire(_address(IS_OVER, workspace)):
                break
            yield_core()
    return latest


@kernel
def run_together(phase: int, workspace: Worker) -> None:
    """Lead a phase that has a job for each shard."""
    _share(phase, len(workspace.rows.ranges), workspace)


@helper
def _divide(worker: Worker) -> None:
    progress = worker.growth.progress[0]
    n_shards = len(worker.rows.ranges)
    if progress.dividing == NO_NODE:
        return
    n_rows = worker.growth.nodes[progress.dividing].n_rows
    if min(n_rows, len(worker.rows.drawn)) >= _SHARED_BLOCKS:
        _share(DIVIDE, n_shards, worker)
    else:
        for shard in range(n_shards):
            do_job(DIVIDE, shard, n_shards, worker)
    progress.dividing = NO_NODE


@helper
def _do_steps(worker: Worker) -> float:
    """Divide the node that is due, count and search the steps, and return about how many rows."""
    growth, codes = worker.growth, worker.rows.codes
    progress = growth.progress[0]
    n_shards, n_threads = len(worker.rows.ranges), worker.n_threads
    n_read = 0.0
    for step in range(progress.n_steps):
        progress.step = step
        n_rows = growth.nodes[growth.steps[step, 0]].n_rows
        n_read += n_rows + _ROWS_PER_STEP
        if n_shards > 1 and n_rows >= _ROWS_PER_THREAD * n_threads:
            _share(COUNT, n_shards, worker)
            progress.dividing = NO_NODE
            _share(SEARCH, min(len(codes.sizes), n_threads), worker)
        else:
            _divide(worker)
            _share(COUNT_AND_SEARCH, min(n_groups_of(codes), n_threads), worker)
    _divide(worker)
    if growth.params.is_exact and progress.n_steps:
        find_incumbents(growth)
        _share(REFINE, min(len(codes.members), JOBS_PER_THREAD * n_threads), worker)
    return n_read


@kernel
def grow_together(workspace: Worker) -> bool:
    """Lead the growth of a tree for a while, and tell whether it is finished."""
    growth = workspace.growth
    n_cells = 0.0
    while n_cells < _CELLS_PER_CALL:
        n_cells += _do_steps(workspace) * len(growth.features.owners)
        end_steps(growth)
        position = next_split(growth)
        if position == NO_NODE:
            return True
        add_children(position, growth)
        growth.progress[0].dividing = position
    return False
