"""Decide which search each node gets. docs/internals/architecture.md has the same as a table.

The choice bears only on speed: each search that may serve a task finds the same splits.
"""

from enum import Enum, auto
from typing import NamedTuple

from histree.growing.task import Task
from histree_kernels.records import LEARN, RANDOM

# Under a limit on the leaves, a subtree is grown whole and then trimmed. So it must be small:
_TRIMMED_SHARE = 16  # `small_rows` over this,
_TRIMMED_CELLS = 32  # unless the table has at most this x `cached_rows` cells to search
_DRAWN_EXPONENT = 1.5  # of `cached_rows`: the size of a subtree whose nodes draw few features


class Search(Enum):
    """How a node's thresholds are found."""

    HISTOGRAMS = auto()  # of all features; the larger child gets its own by subtraction
    DRAWN_HISTOGRAMS = auto()  # of only the features that the node drew, with no subtraction
    RANDOM_CUTS = auto()  # one random threshold for each feature
    FULL_SORT = auto()  # of each feature's values in the node
    BOUNDED_SORT = auto()  # the same, but a large node sorts only what its histograms leave open
    GROUPED_BINS = auto()  # the algorithm groups categories, and bins of equal weight


SORTS = Search.FULL_SORT, Search.BOUNDED_SORT
ROUTED = *SORTS, Search.GROUPED_BINS  # after these, the grower chooses and routes by raw values


class Capabilities(NamedTuple):
    """What a Backend declares that it can do."""

    small_rows: int  # a node of up to this many rows is sorted, not counted
    batch_entries: int  # the most that the full sort takes at once, unless they are one node's
    # Whether `grow_subtrees` takes any task, and not only CART with missing="learn".
    finishes_any_subtree: bool = False
    divides_subsets: bool = False  # `partition` takes CART's categories
    chooses_winners: bool = False  # it is a ChoosingBackend, and not a CountingBackend
    # If a subtree can count histograms of its own: the most rows that stay in one thread's cache.
    cached_rows: int = 0
    min_subtrees: int = 1  # how many of those keep its threads busy
    # It uses DRAWN_HISTOGRAMS if n_features is at least this many times max_features; 0 for never.
    drawn_histogram_ratio: int = 0
    bounded_rows: int = 0  # in a BOUNDED_SORT, a node of more rows is large; 0 if it has none
    adds_sums: bool = False  # it is a SummingBackend


class SearchPlan(NamedTuple):
    """The search of every node of one task on one Backend.

    Small nodes wait until no large one is left. The backend then grows their whole *subtrees*.
    """

    large: Search  # of the nodes with more than `small_node_rows` entries
    small_node_rows: int  # 0 if all nodes count as large
    counts_in_subtrees: bool = False  # a subtree starts by histograms, and sorts only further down


def can_use_histograms(task: Task) -> bool:
    """Tell whether sums score cuts, a row's own value routes it, and only the best split counts."""
    params = task.params
    return (
        not (task.algorithm.needs_every_feature or params.criterion.is_median)
        and params.missing == LEARN
    )


def plan_search(task: Task, can: Capabilities) -> SearchPlan:
    """Return the searches that suit a task on a Backend."""
    if task.algorithm.n_equal_bins:
        return SearchPlan(Search.GROUPED_BINS, small_node_rows=0)
    if not can_use_histograms(task):
        if can.finishes_any_subtree:
            return SearchPlan(Search.FULL_SORT, can.small_rows)
        is_worth_binning = can.bounded_rows > 0 and len(task.sample.rows) > can.small_rows
        is_worth_binning &= not task.params.criterion.is_median
        search = Search.BOUNDED_SORT if is_worth_binning else Search.FULL_SORT
        # Fractional rows are laid out as a stack, so small nodes cannot be left to wait.
        return SearchPlan(search, small_node_rows=0)

    n_entries = len(task.sample.rows)
    if task.params.splitter == RANDOM:
        # A subtree sorts nothing, so it may be as large as the cache, unless it would be trimmed.
        most_rows = (
            0 if task.max_leaf_nodes else min(can.cached_rows, n_entries // can.min_subtrees)
        )
        return SearchPlan(Search.RANDOM_CUTS, max(most_rows, can.small_rows))

    draws_few = 0 < task.params.max_features * can.drawn_histogram_ratio <= task.table.n_features
    large = Search.DRAWN_HISTOGRAMS if draws_few else Search.HISTOGRAMS
    counts = can.cached_rows > 0 and n_entries > can.small_rows
    if not counts:
        return SearchPlan(large, can.small_rows)
    if task.max_leaf_nodes is not None:
        return SearchPlan(large, _best_first_rows(task, can), counts)

    # With few features drawn, a batch has no subtraction to offer, so subtrees start sooner.
    most_rows = int(can.cached_rows**_DRAWN_EXPONENT) if draws_few else can.cached_rows
    most_rows = min(most_rows, n_entries // can.min_subtrees)
    return SearchPlan(large, max(most_rows, can.small_rows), counts)


def _best_first_rows(task: Task, can: Capabilities) -> int:
    """Return the size of node that costs less to grow whole than a batch at a time."""
    assert task.max_leaf_nodes is not None
    n_entries = len(task.sample.rows)
    n_cells = n_entries * min(task.params.max_features, task.table.n_features)
    if n_cells <= _TRIMMED_CELLS * can.cached_rows:
        return max(min(can.cached_rows, n_entries // can.min_subtrees), can.small_rows)
    few_rows = max(can.small_rows // _TRIMMED_SHARE, 1)
    return few_rows if 2 * task.max_leaf_nodes * few_rows < n_entries else can.small_rows
