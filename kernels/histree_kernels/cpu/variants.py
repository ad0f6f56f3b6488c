"""The list of every variant of a kernel or a subroutine that histree can need.

Each group has the names that one stage runs, with the slowest to compile first.
"""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from histree_kernels.cpu.jit.kernels import UNITS, Unit
from histree_kernels.criteria import CRITERIA, ENTROPY, Criterion

FOR_SUBTREES = ("grow_subtrees", "search_presorted", "build_order", "sort_by_value", "divide_tile")
FOR_HISTOGRAMS = (
    *("search_by_histograms", "refine_feature", "bound_feature", "count_group"),
    *("accumulate", "divide_tile", "sort_by_value"),
)
FOR_BATCHES = (
    *("count_histograms", "refine_bins", "scan_histograms"),
    *("divide_tiles", "collect_tiles", "make_children", "assign_slots", "keep_slots"),
)
FOR_BINNING = ("bin_block", "build_lookup", "choose_edges", "gather_columns")
FOR_FULL_SORT = (
    *("find_by_sorting", "cut_known_rows", "route_entries", "build_order", "sort_by_value"),
    *("scatter_entries", "make_branches"),
)
FOR_BOUNDED_SORT = (
    *("sort_open_bins", "bound_features", "count_histograms"),
    *("count_group", "bound_feature", "accumulate"),
)
FOR_CATEGORIES = ("split_groups", "sum_categories", "search_categories")
FOR_CHAID = (
    *("group_by_significance", "bin_block", "count_group", "count_histograms", "route_entries"),
    *("sort_by_value", "build_lookup", "scatter_entries", "collect_tiles", "make_branches"),
)
FOR_MEDIANS = ("cut_by_medians", "split_by_medians")
FOR_SPARSE = ("grow_sparse_subtrees", "sort_by_value", "sort_columns", "list_by_row")
# All that an oblique tree needs beside the full sort, and then what its large nodes add.
FOR_SUMS = (
    *("fit_sums", "sum_all_products", "sum_quantised"),
    *("write_sums", "write_quantised", "walk_sums"),
    *("gather_pass", "node_statistics", "fill_statistics", "gather_columns", "collect_tiles"),
    *("number_depth_first", "find_heaviest_branches"),
)
FOR_LARGE_SUMS = ("search_nodes", *(name for name in FOR_HISTOGRAMS if name != "divide_tile"))
FOR_ANY_TREE = (
    *("gather_pass", "node_statistics", "fill_statistics"),
    *("number_depth_first", "find_heaviest_branches", "measure_depths"),
    *("number_siblings", "walk_block", "find_leaves"),
)
FOR_BOOSTING = (
    *("do_job", "grow_together", "search_feature", "count_listed", "find_derivatives"),
    *(
        "merge_bundle",
        "sweep_cells",
        "refine_in_place",
        "recount",
        "mark_open",
        "open_bins",
        "search_subsets",
        "end_steps",
        "add_children",
    ),
    *("make_root", "find_extremes", "find_tile_means", "sum_losses", "count_shard", "next_split"),
    *("divide_shard", "list_rows", "add_outputs", "list_wanted"),
    *("serve", "run_together", "start_tree", "bundle_codes", "sum_by_group", "sort_by_value"),
)
_OTHERS = (
    *("find_means", "find_residuals", "count_digits", "run_alone"),  # boosting
    *(
        "follow_splits",
        "add_alone",
        "count_node",
        "search_steps",
        "advance_tree",
        "divide_nodes",
    ),  # from afar
    *("list_open_bins", "gather_job", "sweep_items"),
    *("count_finely", "refine_finely", "search_finely", "find_parts"),  # noise
    "list_distinct",  # rare values
    *("search_nodes", "score_random_cuts", "draw_features", "draw_counts"),  # forests
    *("draw_weighted_counts", "add_permuted_losses", "find_quantile_ranks", "list_by_leaf"),
    *("gather_summaries", "conclude_summaries", "begin_summaries"),  # very large nodes
    *("sweep_open_bins", "sum_by_category", "split_categories"),  # Dask
    *("score_every_threshold", "score_sums", "count_gradients", "send_to_children"),  # ops
    *("add_leaves", "sweep_trees", "walk_routes", "trace_paths"),  # prediction
    *("add_shapley_values", "link_nodes", "credit_features"),  # explanations
    "group_by_gain_ratio",  # C4.5's subsets
    "group_by_significance",  # CHAID
    *("apply_clauses", "drop_clauses", "toggle_rule", "weigh_covers", "add_votes"),  # rule sets
    *(*FOR_SUMS, "sum_own_products"),  # oblique trees
    *("find_sparse_leaves", "add_sparse_leaves"),
    *("bound_children", "clip_values"),  # monotonic constraints
    *("cap_by_ancestors", "add_up_subtrees"),  # finished trees
    *("prune_some", "prune_upwards", "find_weakest_links", "add_losses", "estimate_errors"),
)
_ALL = (
    *(FOR_SUBTREES + FOR_HISTOGRAMS + FOR_BATCHES + FOR_BINNING + FOR_SPARSE + FOR_MEDIANS),
    *(FOR_FULL_SORT + FOR_BOUNDED_SORT + FOR_CATEGORIES + FOR_ANY_TREE + FOR_BOOSTING + _OTHERS),
)

# A criterion that CART does not offer needs only these two groups. `agreement`, by which
# surrogates are found, needs only the first.
_SORTING = (
    *("find_by_sorting", "cut_known_rows", *FOR_BOUNDED_SORT),
    *(*FOR_CATEGORIES, "split_categories", "sum_by_category"),
)
_NODE_STATISTICS = (
    *("gather_pass", "node_statistics", "fill_statistics"),
    *("begin_summaries", "gather_summaries", "conclude_summaries"),
)


# All that absolute error needs, and no other criterion needs the first of these.
_BY_MEDIANS = (*FOR_MEDIANS, *FOR_SPARSE, "gather_pass", "node_statistics", "fill_statistics")


class Variant(NamedTuple):
    """A kernel or a subroutine, as it is compiled for one criterion or for any."""

    unit: Unit  # the function
    criterion: Criterion | None  # None if it takes no SplitParams

    @property
    def name(self) -> str:
        """Its name in the cache."""
        return self.unit.name_of(self.criterion)

    def needs_compiling(self) -> bool:
        """Tell whether it is neither in memory nor known to be on disk."""
        return self.unit.needs_compiling(self.criterion)


def _serves(name: str, criterion: Criterion) -> bool:
    if criterion.is_median or name in FOR_MEDIANS:
        return criterion.is_median and name in _BY_MEDIANS
    if name == "group_by_gain_ratio":
        return criterion is ENTROPY
    if criterion.options or name in _SORTING:
        return True
    return name in _NODE_STATISTICS and not criterion.counts_branches


def variants_of(names: Iterable[str], criterion: Criterion) -> list[Variant]:
    """Return the variants of some imported kernels that a fit with a criterion would run."""
    return [
        Variant(UNITS[name], criterion if UNITS[name].is_specialised else None)
        for name in dict.fromkeys(names)
        if not UNITS[name].is_specialised or _serves(name, criterion)
    ]


def all_variants() -> list[Variant]:
    """Import every kernel, and return the whole list."""
    for path in sorted(Path(__file__).parent.glob("*/*.py")):
        if path.parent.name != "jit" and path.stem != "__init__":
            import_module(f"{__package__}.{path.parent.name}.{path.stem}")
    listed = (variant for criterion in CRITERIA for variant in variants_of(_ALL, criterion))
    return list(dict.fromkeys(listed))
