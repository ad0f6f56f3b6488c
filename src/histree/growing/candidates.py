"""Ask a backend for the splits that each feature offers."""

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from histree.growing.backend import Backend, BoundingBackend, CountingBackend
from histree.growing.category_tables import MOST_COUNTED, CategoryTable, table_of_histograms
from histree.growing.found_splits import FoundSplits
from histree.growing.search_plan import SORTS, Search
from histree.growing.selection import integer_weights
from histree.growing.shortlist import BoundedBatch, Shortlist, joined_candidates, shortlist_or_sort
from histree.growing.task import Task
from histree_kernels.records import (
    BY_THRESHOLD,
    CANDIDATE,
    CATEGORY_BRANCH,
    NO_BRANCH,
    NO_FEATURE,
    Array,
    SplitParams,
    n_rows_of,
)


def search_features(
    backend: Backend,
    search: Search,
    nodes: Array,
    is_drawn: Array,
    task: Task,
    params: SplitParams,
    shortlist: Shortlist,
) -> FoundSplits:
    """Return candidates of the drawn features, among which are all that `shortlist` would keep."""
    if search is Search.GROUPED_BINS:
        assert task.algorithm.group_categories is not None
        sum_rows = partial(_sum_bins, backend, nodes, is_drawn, task)
        return task.algorithm.group_categories(nodes, sum_rows, params)
    n_categories = task.n_categories
    is_numeric = is_drawn if n_categories is None else is_drawn & (n_categories == 0)
    is_bounded = np.zeros(len(nodes), np.bool_)
    if search is Search.BOUNDED_SORT:
        is_bounded = (n_rows_of(nodes) > backend.capabilities.bounded_rows) & is_numeric.any(axis=1)
    if search in SORTS:
        splits = _sort(backend, nodes, params, is_numeric & ~is_bounded[:, None])
    else:
        cuts = cast(CountingBackend, backend).find_candidates(nodes, is_numeric, params)
        splits = _as_thresholds(cuts)
    categories = np.empty(0, CATEGORY_BRANCH)
    if n_categories is not None:
        by_category, categories = _search_categories(
            backend, nodes, is_drawn & (n_categories > 0), splits, task, params
        )
        splits = joined_candidates(
            splits, by_category.compress(by_category["feature"] != NO_FEATURE)
        )
    if not is_bounded.any():
        return FoundSplits(splits, categories)

    found = [splits[~is_bounded[splits["node"]]]]
    large = np.flatnonzero(is_bounded)
    for group in np.split(large, range(backend.batch_size(), len(large), backend.batch_size())):
        own = splits[np.isin(splits["node"], group)]
        own["node"] = np.searchsorted(group, own["node"])
        own_nodes = nodes[group]
        features = cast(BoundingBackend, backend).bound_features(
            own_nodes, is_numeric[group], _without_unit_weights(own_nodes, params)
        )
        sort = partial(_sort, backend, own_nodes, params)
        batch = BoundedBatch(own_nodes, features, sort, own, params, n_categories, task.n_entries)
        found.append(shortlist_or_sort(shortlist, batch, is_numeric[group]))
        found[-1]["node"] = group[found[-1]["node"]]
    return FoundSplits(joined_candidates(*found), categories)


def _search_categories(
    backend: Backend, nodes: Array, is_drawn: Array, cuts: Array, task: Task, params: SplitParams
) -> tuple[Array, Array]:
    """Return CANDIDATEs of categorical features, beside some cuts, and their CATEGORY_BRANCHes."""
    group = task.algorithm.group_categories
    if group is not None:
        found = group(nodes, partial(backend.sum_categories, nodes, is_drawn), params)
        return found.splits, found.categories
    to_beat = np.full(len(nodes), -np.inf)
    np.maximum.at(to_beat, cuts["node"], cuts["score"])
    return backend.find_category_splits(nodes, is_drawn, to_beat, params)


def _sum_bins(
    backend: Backend, nodes: Array, is_drawn: Array, task: Task, params: SplitParams
) -> Iterator[CategoryTable]:
    """Count the drawn features. Those with too many categories for a histogram are summed apart."""
    n_categories = task.n_categories
    if n_categories is None:
        n_categories = np.zeros(task.table.n_features, np.int64)
    is_wide = n_categories > MOST_COUNTED
    histograms = backend.count_histograms(nodes, params)
    yield table_of_histograms(histograms, is_drawn & ~is_wide, n_categories, params)
    if np.any(is_drawn & is_wide):
        yield from backend.sum_categories(nodes, is_drawn & is_wide, params)


def _without_unit_weights(nodes: Array, params: SplitParams) -> SplitParams:
    """Fractional rows start with weights of 1, which narrower counters count twice as fast."""
    are_all_one = np.all(integer_weights(nodes) < n_rows_of(nodes) + 0.5)
    return params._replace(is_weighted=False) if are_all_one else params


def _sort(backend: Backend, nodes: Array, params: SplitParams, is_wanted: Array) -> Array:
    if not is_wanted.any():
        return np.empty(0, CANDIDATE)
    return _as_thresholds(backend.find_by_sorting(nodes, is_wanted, params))


def _as_thresholds(cuts: Array) -> Array:
    cuts = cuts.compress(cuts["feature"] != NO_FEATURE)
    cuts["kind"] = BY_THRESHOLD
    cuts["n_branches"] = 2
    cuts["other_branch"] = NO_BRANCH
    return cuts
