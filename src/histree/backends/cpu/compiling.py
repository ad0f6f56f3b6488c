"""Before a fit, compile on all its cores the kernels that it lacks.

A wrong guess costs only time: any other kernel is compiled when it is first called.
"""

from typing import NamedTuple

from histree.backends.cpu import backend
from histree.growing.algorithms.oblique import Oblique
from histree.growing.category_tables import MOST_COUNTED
from histree.growing.search_plan import can_use_histograms
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu import variants
from histree_kernels.cpu.precompile import compile_for_fit
from histree_kernels.criteria import AGREEMENT, SQUARED_ERROR, STANDARD_DEVIATION, Criterion
from histree_kernels.records import RANDOM, SURROGATE


class _Needs(NamedTuple):
    """All that decides which kernels a fit runs."""

    criterion: Criterion  # that kernels are specialised on
    is_sparse: bool  # which has kernels of its own
    groups_bins: bool  # as CHAID does, which needs no other search
    has_wide_categories: bool  # too many for a histogram
    uses_histograms: bool  # or else nodes are sorted
    is_binned: bool  # it is large enough to be counted
    draws_features: bool  # then most nodes are grown as subtrees
    has_categories: bool  # which have kernels of their own
    has_surrogates: bool  # which have a criterion of their own
    has_sums: bool  # then no node is grown as a subtree


_met: set[_Needs | None] = set()  # None stands for boosting


def compile_ahead(task: Task, workers: Workers) -> None:
    """Compile what a task is likely to need. After the first of its kind, this costs nothing."""
    uses_histograms = can_use_histograms(task)
    is_large = len(task.sample.rows) > backend.SMALL_NODE_ROWS
    needs = _Needs(
        criterion=task.params.criterion,
        is_sparse=task.table.is_sparse,
        groups_bins=task.algorithm.n_equal_bins > 0,
        has_wide_categories=task.n_categories is not None
        and task.n_categories.max() > MOST_COUNTED,
        uses_histograms=uses_histograms,
        is_binned=is_large and task.params.splitter != RANDOM,
        draws_features=task.params.max_features < task.table.n_features,
        has_categories=task.n_categories is not None,
        has_surrogates=task.params.missing == SURROGATE,
        has_sums=isinstance(task.algorithm, Oblique),
    )
    if needs not in _met:
        compile_for_fit(_variants_for(needs), workers.n_threads)
        _met.add(needs)


def compile_for_boosting(workers: Workers) -> None:
    """Do the same for a boosted fit, whose kernels serve every loss."""
    if None not in _met:
        names = *variants.FOR_BOOSTING, *variants.FOR_BINNING
        compile_for_fit(variants.variants_of(names, SQUARED_ERROR), workers.n_threads)
        _met.add(None)


def _variants_for(needs: _Needs) -> list[variants.Variant]:
    if needs.is_sparse or needs.criterion.is_median:
        own = variants.FOR_SPARSE if needs.is_sparse else variants.FOR_MEDIANS
        return variants.variants_of((*own, *variants.FOR_ANY_TREE), needs.criterion)
    if needs.groups_bins:
        return _variants_for_chaid(needs)
    names: list[str] = []
    if needs.has_categories:
        names += variants.FOR_CATEGORIES
    if needs.has_sums:
        if needs.is_binned:
            names += *variants.FOR_LARGE_SUMS, *variants.FOR_BINNING
        names += *variants.FOR_FULL_SORT, *variants.FOR_SUMS
        return variants.variants_of(names, needs.criterion)
    names += variants.FOR_SUBTREES if needs.uses_histograms else variants.FOR_FULL_SORT
    if needs.is_binned:
        names += variants.FOR_HISTOGRAMS if needs.uses_histograms else variants.FOR_BOUNDED_SORT
        names += variants.FOR_BINNING
    names += variants.FOR_ANY_TREE
    if needs.is_binned and needs.uses_histograms and not needs.draws_features:
        names += variants.FOR_BATCHES
    listed = variants.variants_of(names, needs.criterion)
    if needs.has_surrogates:
        listed += variants.variants_of(names, AGREEMENT)
    return list(dict.fromkeys(listed))


def _variants_for_chaid(needs: _Needs) -> list[variants.Variant]:
    names = list(variants.FOR_CHAID)
    if needs.has_wide_categories:
        names += "sum_categories", "sum_by_category"
    counted_by = STANDARD_DEVIATION if needs.criterion.is_regression else needs.criterion
    listed = variants.variants_of(names, counted_by)
    return listed + variants.variants_of(variants.FOR_ANY_TREE, needs.criterion)
