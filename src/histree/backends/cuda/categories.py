"""Search the categorical features of a batch, a bounded group of jobs at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from histree.backends.categories import job_groups, lay_out_jobs
from histree.backends.cuda.batch import Context, DeviceNodes, first_tiles, prefix_sums
from histree.growing.category_tables import CategoryTable, tidy_table
from histree.tree.splits import joined_ranges, pack_ranges
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import (
    download,
    empty,
    empty_records,
    upload,
    upload_together,
    zeros,
)
from histree_kernels.cuda.records import (
    BLOCK,
    RANGE,
    SPARE_SUMS,
    WARP,
    Buffer,
    CategoryTables,
    Tiling,
)
from histree_kernels.records import (
    CANDIDATE,
    CATEGORY_BRANCH,
    NO_FEATURE,
    Array,
    SplitParams,
    n_channels,
    n_rows_of,
)

_TILE_ROWS = 8192
# All blocks can help to sum by category, but only one to sort a node's entries. So a table has a
# row for each category, unless there are so many of those for each entry.
_SPARSE_RATIO = 16
_WARP_ROWS = 2 * WARP  # a warp suffices for tables or tiles of up to so many rows


class _Searched(NamedTuple):
    """The results of one group of jobs, on the device."""

    jobs: Array  # CATEGORY_JOB, on the host
    candidates: Buffer  # one for each
    listed: Buffer  # CATEGORY_BRANCH, which those point into


def table_row_bytes(params: SplitParams) -> int:
    """Return the size of a row of CategoryTables."""
    return 8 * n_channels(params) + 32


def new_tables(listed: Buffer, params: SplitParams) -> CategoryTables:
    """Allocate the rest of the tables, with cleared sums."""
    n_rows = listed.size
    sums = zeros(n_rows * n_channels(params), np.int64)
    return CategoryTables(
        n_rows, sums, listed, empty(2 * n_rows, np.uint64), empty(2 * n_rows, np.uint32)
    )


def plan_jobs(nodes: DeviceNodes, is_drawn: Array, n_categories: Array) -> Array:
    """Return a CATEGORY_JOB for each drawn pair of node and feature, with nothing to beat."""
    owners, features = np.nonzero(is_drawn)
    counts, n_entries = n_categories[features], nodes.sizes[owners]
    sizes = np.where(_SPARSE_RATIO * n_entries > counts, counts + 1, n_entries) + SPARE_SUMS
    return lay_out_jobs(owners, features, n_categories, sizes, -np.inf)


def best_splits(jobs: Array, nodes: DeviceNodes, context: Context) -> tuple[Array, Array]:
    """Return the CANDIDATEs that the jobs find, and their CATEGORY_BRANCHes."""
    all_candidates = [np.empty(0, CANDIDATE)]
    all_listed = [np.empty(0, CATEGORY_BRANCH)]
    n_listed = 0
    for group in _search(jobs, nodes, context, None):
        candidates = download(group.candidates)
        candidates = candidates.compress(candidates["feature"] != NO_FEATURE)
        listed = fetch_branches(candidates, group.listed, n_listed)
        n_listed += len(listed)
        all_candidates.append(candidates)
        all_listed.append(listed)
    return np.concatenate(all_candidates, dtype=CANDIDATE), np.concatenate(all_listed)


def fetch_branches(splits: Array, listed: Buffer, offset: int = 0) -> Array:
    """Download just the branches that some CANDIDATEs list, and point those at the copy."""
    positions = pack_ranges(splits, offset)
    if len(positions) == 0:
        return np.empty(0, CATEGORY_BRANCH)
    records = listed.memory.view(f"u{CATEGORY_BRANCH.itemsize}")
    return download(records.take(upload(positions))).view(CATEGORY_BRANCH)


def rooms_for_branches(jobs: Array, nodes: DeviceNodes) -> Array:
    """Return where each node's winner may list its branches, and then the room of all."""
    most = np.zeros(len(nodes.sizes), np.int64)
    np.maximum.at(most, jobs["node"], jobs["n_categories"])
    return prefix_sums(np.minimum(most, nodes.sizes))


def challenge_winners(
    jobs: Array, nodes: DeviceNodes, context: Context, winners: Buffer, rooms: Array, kept: Buffer
) -> None:
    """Replace the winners that a split of categories beats, and list its branches in `kept`."""
    for group in _search(jobs, nodes, context, winners):
        starts = np.flatnonzero(np.diff(group.jobs["node"], prepend=-1))
        ranges = np.empty(len(starts), RANGE)
        ranges["start"] = starts
        ranges["size"] = np.diff(starts, append=len(group.jobs))
        found = group.candidates, ranges, group.listed
        launch("pick_subsets", len(ranges), WARP, *found, context.params, rooms, kept, winners)


def category_tables(jobs: Array, nodes: DeviceNodes, context: Context) -> Iterator[CategoryTable]:
    """Sum the jobs' rows by category, and download the sums."""
    data, params, _ = context
    for group, _, tables in _sum(jobs, nodes, context):
        sizes = n_rows_of(group)
        is_sorted = sizes - SPARE_SUMS <= group["n_categories"]
        categories = joined_ranges(0, sizes)
        is_spare = categories >= np.repeat(sizes - SPARE_SUMS, sizes)
        if is_sorted.any():
            n_threads = _threads_for(sizes[is_sorted] - SPARE_SUMS)
            shared = nodes.batch, data, params, tables
            launch("sum_by_sorting", is_sorted.sum(), n_threads, group[is_sorted], *shared)
            listed = download(tables.listed)["category"]
            categories = np.where(np.repeat(is_sorted, sizes), listed, categories)
        sums = download(tables.sums).reshape(len(categories), -1)
        sums[is_spare] = 0
        yield tidy_table(group, categories.astype(np.int32), sums, params)


def _sum(
    all_jobs: Array, nodes: DeviceNodes, context: Context
) -> Iterator[tuple[Array, Buffer, CategoryTables]]:
    """Yield groups of jobs, here and there, with tables in which their categories are summed.

    The jobs that have a row for each entry are left to be sorted.
    """
    data, params, batch_bytes = context
    for _, jobs in job_groups(all_jobs, table_row_bytes(params), batch_bytes):
        table_rows = n_rows_of(jobs) - SPARE_SUMS
        n_summed = nodes.sizes[jobs["node"]] * (table_rows > jobs["n_categories"])
        firsts = first_tiles(n_summed, _TILE_ROWS)
        jobs_there, firsts_there = upload_together(jobs, firsts)
        tables = new_tables(empty_records(int(jobs["stop"][-1]), CATEGORY_BRANCH), params)
        shared = nodes.batch, data, params, tables
        tiling = Tiling(firsts_there, len(jobs), _TILE_ROWS)
        launch("sum_by_category", firsts[-1], _threads_for(n_summed), jobs_there, tiling, *shared)
        yield jobs, jobs_there, tables


def _search(
    all_jobs: Array, nodes: DeviceNodes, context: Context, rivals: Buffer | None
) -> Iterator[_Searched]:
    data, params, _ = context
    for jobs, jobs_there, tables in _sum(all_jobs, nodes, context):
        candidates = empty_records(len(jobs), CANDIDATE)
        shared = nodes.batch, data, params, tables
        n_threads = _threads_for(n_rows_of(jobs) - SPARE_SUMS)
        launch("split_categories", len(jobs), n_threads, jobs_there, *shared, rivals, candidates)
        yield _Searched(jobs, candidates, tables.listed)


def _threads_for(sizes: Array) -> int:
    return WARP if sizes.max() <= _WARP_ROWS else BLOCK
