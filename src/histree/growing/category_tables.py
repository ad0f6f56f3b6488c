"""Nodes' rows summed by category, for the algorithms that group categories themselves."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.categories.search import CategorySums
from histree_kernels.records import LEARN, ROWS, Array, SplitParams, n_rows_of


class CategoryTable(NamedTuple):
    """On the host, and the same from every backend.

    A job's rows have each category that its node holds, in order. Under ``missing="learn"`` the
    rows that lack the value come last, as the category `n_categories`.
    """

    jobs: Array  # CATEGORY_JOB
    rows: CategorySums


def tidy_table(jobs: Array, categories: Array, sums: Array, params: SplitParams) -> CategoryTable:
    """Make one of rows that may be empty or out of order."""
    owners = np.repeat(np.arange(len(jobs)), n_rows_of(jobs))
    is_kept = sums[:, ROWS] > 0
    if params.missing != LEARN:
        is_kept &= categories < jobs["n_categories"][owners]
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(owners[kept] << 32 | categories[kept], kind="stable")]
    sizes = np.bincount(owners[kept], minlength=len(jobs))
    jobs = jobs.copy()
    jobs["stop"] = np.cumsum(sizes)
    jobs["start"] = jobs["stop"] - sizes
    return CategoryTable(jobs, CategorySums(categories[kept], sums[kept]))
