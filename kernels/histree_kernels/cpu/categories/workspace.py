"""The scratch arrays in which one thread searches categorical features."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.histograms.groups import Groups
from histree_kernels.cpu.jit import by_reference, require
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_workspace
from histree_kernels.cpu.statistics.rows import BLOCK_ROWS, RowBlock, row_block
from histree_kernels.records import (
    CANDIDATE,
    CATEGORY_BRANCH,
    Candidates,
    CategoryBranches,
    Float64s,
    Int64Matrix,
    Int64s,
    SplitParams,
    Uint32s,
)

BEST_SO_FAR, IN_HAND = range(2)  # the elements of `found`


@by_reference
class CategoryWorkspace(NamedTuple):
    """Most arrays have a place for each group."""

    groups: Groups  # of the feature in hand
    sides: Int64s  # the branch of each
    keys: Float64s  # to sort them by
    ids: Uint32s  # that are sorted with the keys
    unsorted: Int64Matrix  # a copy of their sums
    sort: SortWorkspace
    block: RowBlock  # the entries in hand
    values: Float64s  # of those
    places: Uint32s  # the group of each of those
    place_of: Uint32s  # by category: 1 + its group, or 0; all are 0 between searches
    found: Candidates  # of the node in hand
    listed: CategoryBranches  # of its best


def category_workspace(n_categories: int, groups: Groups, params: SplitParams) -> CategoryWorkspace:
    """Allocate a CategoryWorkspace for features of up to so many categories, which may be 0."""
    if n_categories:
        require("sum_categories", params)
        require("split_groups", params)
    size = len(groups.codes)
    return CategoryWorkspace(
        groups=groups,
        sides=np.empty(size, np.int64),
        keys=np.empty(size),
        ids=np.empty(size, np.uint32),
        unsorted=np.empty_like(groups.sums),
        sort=sort_workspace(size),
        block=row_block(params),
        values=np.empty(BLOCK_ROWS),
        places=np.empty(BLOCK_ROWS, np.uint32),
        place_of=padded_zeros(n_categories + 1, np.uint32),
        found=padded_zeros(2, CANDIDATE),
        listed=np.empty(size, CATEGORY_BRANCH),
    )
