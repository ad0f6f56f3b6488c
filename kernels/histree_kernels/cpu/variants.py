"""The list of every kernel variant that histree can need.

Within a criterion, kernels that share helpers stand together, since a process compiles each helper
only once.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

from histree_kernels.cpu.binning.edges import choose_edges
from histree_kernels.cpu.binning.encode import bin_block
from histree_kernels.cpu.binning.lookup import build_lookup
from histree_kernels.cpu.categories.splits import split_categories
from histree_kernels.cpu.categories.sums import sum_by_category
from histree_kernels.cpu.columns import gather_columns
from histree_kernels.cpu.grow.draws import draw_counts, draw_features
from histree_kernels.cpu.grow.subtree import grow_subtrees
from histree_kernels.cpu.grow.topology import (
    add_up_subtrees,
    cap_by_ancestors,
    find_heaviest_branches,
    measure_depths,
    number_depth_first,
)
from histree_kernels.cpu.histograms.subtract import count_histograms
from histree_kernels.cpu.jit.kernels import Kernel
from histree_kernels.cpu.partition.binary import (
    collect_tiles,
    divide_tiles,
    make_branches,
    make_children,
)
from histree_kernels.cpu.partition.routing import route_entries, scatter_entries
from histree_kernels.cpu.predict.binary import add_leaves, find_leaves, trace_paths
from histree_kernels.cpu.predict.contributions import credit_features
from histree_kernels.cpu.predict.routing import blend_leaves, walk_routes
from histree_kernels.cpu.prune.error_bounds import estimate_errors
from histree_kernels.cpu.prune.passes import add_losses, find_weakest_links, prune_upwards
from histree_kernels.cpu.prune.raising import prune_some
from histree_kernels.cpu.search.all_thresholds import score_every_threshold, score_sums
from histree_kernels.cpu.search.full_sort_search import find_cuts
from histree_kernels.cpu.search.histogram_search import search_nodes
from histree_kernels.cpu.search.random_thresholds import score_random_cuts
from histree_kernels.cpu.search.refine import refine_bins
from histree_kernels.cpu.search.refine_merged import sweep_open_bins
from histree_kernels.cpu.search.scan_histograms import scan_histograms
from histree_kernels.cpu.statistics.nodes import (
    begin_summaries,
    conclude_summaries,
    fill_statistics,
    gather_summaries,
)
from histree_kernels.criteria import CRITERIA, Criterion

Kernels = tuple[Callable[..., Any], ...]

# What a fit needs, by the way in which it searches and divides its nodes.
FOR_SUBTREES: Kernels = (grow_subtrees,)
FOR_HISTOGRAMS: Kernels = (
    *(refine_bins, scan_histograms, count_histograms),
    *(divide_tiles, collect_tiles, make_children),
)
FOR_BINNING: Kernels = (bin_block, build_lookup, choose_edges, gather_columns)
FOR_FULL_SORT: Kernels = (find_cuts, route_entries, scatter_entries, make_branches, walk_routes)
FOR_CATEGORIES: Kernels = (split_categories, sum_by_category)
FOR_ANY_TREE: Kernels = (fill_statistics, number_depth_first, find_heaviest_branches, find_leaves)

_OTHERS: Kernels = (
    *(search_nodes, score_random_cuts, draw_features, draw_counts),  # forests and random cuts
    *(begin_summaries, gather_summaries, conclude_summaries, sweep_open_bins),  # Dask
    *(score_every_threshold, score_sums),  # ops
    *(add_leaves, blend_leaves, trace_paths, credit_features),  # prediction
    *(measure_depths, cap_by_ancestors, add_up_subtrees),
    *(prune_upwards, find_weakest_links, add_losses, prune_some, estimate_errors),
)
KERNELS = cast(
    tuple[Kernel, ...],
    FOR_SUBTREES
    + FOR_HISTOGRAMS
    + FOR_BINNING
    + FOR_FULL_SORT
    + FOR_CATEGORIES
    + FOR_ANY_TREE
    + _OTHERS,
)

# A criterion that CART does not take is only ever searched by a full sort.
_SORTING = (find_cuts, split_categories, sum_by_category)
_NODE_STATISTICS = (fill_statistics, begin_summaries, gather_summaries, conclude_summaries)


class Variant(NamedTuple):
    """A kernel, as it is compiled for one criterion or for any."""

    kernel: Kernel  # the function
    criterion: Criterion | None  # None if the kernel takes no SplitParams

    @property
    def name(self) -> str:
        """Its name in the cache."""
        return self.kernel.name_of(self.criterion)


def _serves(kernel: Kernel, criterion: Criterion) -> bool:
    if criterion.options or kernel in _SORTING:
        return True
    return kernel in _NODE_STATISTICS and not criterion.counts_branches


def variants_of(kernels: Iterable[Callable[..., Any]], criterion: Criterion) -> list[Variant]:
    """Return the variants of some kernels that a fit with a criterion would run."""
    return [
        Variant(kernel, criterion if kernel.is_specialised else None)
        for kernel in cast(Iterable[Kernel], kernels)
        if not kernel.is_specialised or _serves(kernel, criterion)
    ]


def all_variants() -> list[Variant]:
    """Return the whole list."""
    listed = (variant for criterion in CRITERIA for variant in variants_of(KERNELS, criterion))
    return list(dict.fromkeys(listed))
