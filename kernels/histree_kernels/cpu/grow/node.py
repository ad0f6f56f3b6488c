"""Search and divide one node of a subtree, each feature in the way that costs least.

the feature                    a large node             a small one
discrete: a value a bin        counted                  counted
any other number               counted and refined      sorted
too many categories for bins   summed by category       summed by category
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.categories.search import beats, best_rival, offer_groups
from histree_kernels.cpu.categories.sums import sum_categories
from histree_kernels.cpu.categories.workspace import (
    BEST_SO_FAR,
    CategoryWorkspace,
    category_workspace,
)
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.grow.draws import draw_node_features
from histree_kernels.cpu.histograms.groups import groups_workspace
from histree_kernels.cpu.jit import by_reference, helper, inline
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.binary import DivideWorkspace, divide_node, divide_workspace
from histree_kernels.cpu.partition.sides import mark_categories, side_workspace
from histree_kernels.cpu.search.best_threshold import reset_candidate
from histree_kernels.cpu.search.histogram_search import (
    IS_CONSTANT,
    HistogramSearchWorkspace,
    histogram_search_workspace,
    search_by_histograms,
)
from histree_kernels.cpu.search.presorted_search import (
    NEVER,
    PresortedWorkspace,
    divide_members,
    forget_other_paths,
    presorted_workspace,
    search_presorted,
)
from histree_kernels.criteria import Criterion
from histree_kernels.records import (
    NO_FEATURE,
    UNLIMITED,
    Array,
    Bools,
    Int64s,
    Record,
    Sample,
    SplitParams,
    Uint32s,
)

_DEPTH_TO_REPAY = 4  # with fewer to go, sorting pays only in smaller nodes


class Counting(NamedTuple):
    """What a subtree needs if it counts histograms."""

    sorted_rows: int  # a node of up to this many rows is small
    search: HistogramSearchWorkspace
    spare: Sample  # scratch for dividing the others


@by_reference
class NodeWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    sorted_rows: int  # UNLIMITED if no node is counted
    is_drawn: Bools  # by feature
    deck: Int64s  # of features, to draw from
    numeric: Uint32s  # the numeric features, in rising order
    categorical: Uint32s  # and the others
    to_sort: Uint32s  # the features that the node in hand sorts
    histograms: HistogramSearchWorkspace
    presorted: PresortedWorkspace
    categories: CategoryWorkspace
    divide: DivideWorkspace


@cache
def _no_counting(criterion: Criterion) -> Counting:
    """Return arrays that are never written. They give the kernel the one type that it takes."""
    params = SplitParams(criterion, n_classes=0 if criterion.is_regression else 1)
    spare = Sample(np.empty(0, np.uint32), np.empty(0), np.empty(0, np.uint16), np.empty(0))
    categories = category_workspace(0, groups_workspace(0, params), params)
    return Counting(UNLIMITED, histogram_search_workspace(0, 1, False, categories, params), spare)


def node_workspace(
    n_rows: int,
    n_categories: Array,
    categories: CategoryWorkspace,
    counting: Counting | None,
    params: SplitParams,
) -> NodeWorkspace:
    """Allocate a NodeWorkspace. Without `counting`, every node is small."""
    n_features = len(n_categories)
    counting = counting or _no_counting(params.criterion)
    is_drawn = padded_zeros(n_features, np.bool_)
    is_drawn[:] = True
    return NodeWorkspace(
        sorted_rows=counting.sorted_rows,
        is_drawn=is_drawn,
        deck=padded_zeros(n_features, np.int64),
        numeric=np.flatnonzero(n_categories == 0).astype(np.uint32),
        categorical=np.flatnonzero(n_categories).astype(np.uint32),
        to_sort=padded_zeros(n_features, np.uint32),
        histograms=counting.search,
        presorted=presorted_workspace(min(n_rows, counting.sorted_rows), n_features, params),
        categories=categories,
        divide=divide_workspace(counting.spare, side_workspace(len(categories.place_of))),
    )


@inline
def is_small(node: Record, workspace: NodeWorkspace) -> bool:
    """Tell whether a node is the top one of those that are sorted, or lies below it."""
    top = workspace.presorted.top[0]
    return top.start <= node.start and node.stop <= top.stop


@inline
def _is_wanted(feature: int, workspace: NodeWorkspace) -> bool:
    return workspace.is_drawn[feature] & (workspace.presorted.constant_since[feature] == NEVER)


@inline
def _list_features(sorts: bool, data: Dataset, workspace: NodeWorkspace) -> tuple[int, int]:
    """List the features to sort and those to count, and return the number of each."""
    to_count = workspace.histograms.features
    n_sorted = n_counted = 0
    for feature in workspace.numeric:
        stay_scalar()
        is_sorted = sorts & ~data.is_discrete[feature]
        workspace.to_sort[np.uintp(n_sorted)] = feature
        n_sorted += _is_wanted(feature, workspace) & is_sorted
        if not is_sorted:
            to_count[np.uintp(n_counted)] = feature
            n_counted += _is_wanted(feature, workspace)
    for feature in workspace.categorical:
        stay_scalar()
        if data.is_discrete[feature]:
            to_count[np.uintp(n_counted)] = feature
            n_counted += _is_wanted(feature, workspace)
    return n_sorted, n_counted


@helper
def _search(
    node: Record, data: Dataset, params: SplitParams, split: Record, workspace: NodeWorkspace
) -> None:
    """Find the best split of the drawn features. Subsets come last, as most then need no sort."""
    histograms = workspace.histograms
    categories = workspace.categories
    constant_since = workspace.presorted.constant_since
    reset_candidate(split)
    reset_candidate(categories.found[BEST_SO_FAR])
    n_sorted, n_counted = _list_features(is_small(node, workspace), data, workspace)
    if is_small(node, workspace):
        to_sort = workspace.to_sort[:n_sorted]
        search_presorted(node, to_sort, data, params, split, workspace.presorted)
    if n_counted:
        search_by_histograms(node, n_counted, data, params, split, histograms)
    for i in range(n_counted):
        stay_scalar()
        is_constant = histograms.upper_bounds[i] == IS_CONSTANT
        constant_since[histograms.features[i]] = node.depth if is_constant else NEVER
    for feature in workspace.categorical:
        if _is_wanted(feature, workspace) and not data.is_discrete[feature]:
            to_beat = best_rival(split, categories)
            n_groups = sum_categories(
                node,
                data.columns[feature],
                data.n_categories[feature],
                to_beat,
                data.sample,
                params,
                categories,
            )
            if n_groups > 1:
                offer_groups(feature, n_groups, to_beat, node, data, params, categories)
    split.gain = gain_of(split.score, node, params)


@inline
def _winner(splits: Array, workspace: NodeWorkspace) -> None:
    """Replace the last CANDIDATE, the best threshold, by the best subset if that wins."""
    if beats(workspace.categories.found[BEST_SO_FAR], splits[-1]):
        splits[-1] = workspace.categories.found[BEST_SO_FAR]


@helper
def split_node(
    node: Record, data: Dataset, params: SplitParams, splits: Array, workspace: NodeWorkspace
) -> int:
    """Search and divide a node, and return how many entries go left, or 0 for a leaf.

    The last of `splits` gets its CANDIDATE, which points into `workspace.categories.listed`.
    """
    split = splits[-1]
    forget_other_paths(node.depth, workspace.presorted)
    depth_left = min(params.max_depth - node.depth, _DEPTH_TO_REPAY)
    is_worth_sorting = (
        node.stop - node.start
    ) * _DEPTH_TO_REPAY <= workspace.sorted_rows * depth_left
    if is_worth_sorting and not is_small(node, workspace):
        workspace.presorted.top[0] = node

    # The draw must go on until a feature varies among the rows. A split shows that one does, so the
    # first try draws as if there were no rows to read. Only if it finds no split are they read.
    n_drawn = 0
    for stop in node.start, node.stop:
        n_before = n_drawn
        n_drawn = len(data.columns)
        if params.max_features < n_drawn:
            rows = data.sample.rows[node.start : stop]
            n_drawn = draw_node_features(
                node, data.columns, rows, params.max_features, workspace.is_drawn, workspace.deck
            )
        if n_drawn > n_before:
            _search(node, data, params, split, workspace)
            _winner(splits, workspace)
        if split.feature != NO_FEATURE:
            break
    if split.feature == NO_FEATURE or split.gain < params.min_gain:
        split.feature = NO_FEATURE
        return 0

    sides = workspace.divide.sides
    mark_categories(split, workspace.categories.listed, data, True, sides)
    if is_small(node, workspace):
        n_left = divide_members(node, split, data, sides, workspace.presorted)
    else:
        n_left = divide_node(node, split, data, workspace.divide)
    mark_categories(split, workspace.categories.listed, data, False, sides)
    return n_left
