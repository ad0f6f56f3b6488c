"""C4.5, release 8, as Weka's J48 has it: the best gain ratio among gains of at least average."""

from dataclasses import dataclass, replace

import numpy as np

from histree.growing.algorithms.base import (
    Algorithm,
    CandidateBatch,
    GroupCategories,
    HighestValues,
    Merits,
)
from histree.growing.algorithms.c45_shortlist import c45_shortlist
from histree.growing.algorithms.gain_ratio import gain_ratios
from histree.growing.category_tables import SumRows
from histree.growing.found_splits import FoundSplits
from histree.growing.shortlist import BoundedBatch, joined_candidates
from histree.tree.costs import training_errors
from histree.tree.splits import pack_categories, with_tolerance
from histree.tree.structure import Tree
from histree.tree.trimming import keep_splits, subtree_sums
from histree_kernels.cpu.categories.grouping import group_by_gain_ratio, grouping_workspace
from histree_kernels.records import (
    C45_GAP,
    C45_TOLERANCE,
    CANDIDATE,
    CATEGORY_BRANCH,
    MULTIWAY,
    NO_FEATURE,
    Array,
    SplitParams,
    n_rows_of,
)

_SIDE_SHARE = 0.1  # of the mean weight of a class, which each side of a threshold must have
_LEAST_SAVING = 1e-3  # of training errors, for which a subtree is kept


@dataclass(frozen=True)
class C45(Algorithm):
    """Takes weights as numbers of rows, so its limits are in the user's weights."""

    min_branch_weight: float = 2.0  # a split needs two branches that weigh this much
    n_declared_classes: int = 0  # that y's type lists, also those with no row; 0 if it lists none
    makes_subsets: bool = False  # categories are grouped, in place of a branch for each

    needs_every_feature = True
    cuts_ordered_categories = False
    limits_node_weight = True

    def configure(self, params: SplitParams) -> SplitParams:
        """Ask for a branch for each category, and give kernels the limits on a threshold."""
        params = super().configure(params)
        return params._replace(
            category_split=MULTIWAY,
            min_gap=C45_GAP,
            score_tolerance=C45_TOLERANCE,
            min_branch_weight=self.min_branch_weight,
            side_share=_SIDE_SHARE / (self.n_declared_classes or params.n_classes),
        )

    @property
    def group_categories(self) -> GroupCategories | None:
        """What groups the categories, if they are not to have a branch each."""
        return _group_categories if self.makes_subsets else None

    def merits(self, batch: CandidateBatch) -> Merits:
        """Rate by gain ratio the splits whose gain is at least their node's average."""
        return gain_ratios(batch)

    def shortlist(self, batch: BoundedBatch) -> Array:
        """Narrow the features' gains until the winner is known."""
        return c45_shortlist(batch)

    def may_split(self, nodes: Array, values: Array, params: SplitParams) -> Array:
        """Stop at nodes that are too light for two branches, or that make next to no errors."""
        weight = nodes["weight"] * params.weight_unit
        has_errors = weight * (1 - values.max(axis=1)) >= C45_TOLERANCE
        return has_errors & (weight >= 2 * self.min_branch_weight - C45_TOLERANCE)

    def finish(self, tree: Tree, highest_values: HighestValues) -> Tree:
        """Collapse the subtrees that save no errors, and put thresholds on training values."""
        return _lower_thresholds(_collapse(tree), highest_values)


def _group_categories(nodes: Array, sum_rows: SumRows, params: SplitParams) -> FoundSplits:
    all_found = [np.empty(0, CANDIDATE)]
    all_listed = [np.empty(0, CATEGORY_BRANCH)]
    for table in sum_rows(params):
        found = np.zeros(len(table.jobs), CANDIDATE)
        listed = np.empty(len(table.rows.categories), CATEGORY_BRANCH)
        workspace = grouping_workspace(int(n_rows_of(table.jobs).max()), params)
        group_by_gain_ratio(table.jobs, nodes, table.rows, params, found, listed, workspace)
        found = found.compress(found["feature"] != NO_FEATURE)
        all_listed.append(pack_categories(found, listed, sum(map(len, all_listed))))
        all_found.append(found)
    return FoundSplits(joined_candidates(*all_found), np.concatenate(all_listed))


def _collapse(tree: Tree) -> Tree:
    errors = training_errors(tree)
    errors_below = subtree_sums(tree, errors * (tree.feature < 0))
    return keep_splits(tree, errors_below < errors - _LEAST_SAVING)


def _lower_thresholds(tree: Tree, highest_values: HighestValues) -> Tree:
    """Move each threshold down to the nearest value of any training row."""
    thresholds = tree.threshold.copy()
    nodes = np.flatnonzero(~np.isnan(thresholds) & (tree.feature >= 0))
    nodes = nodes[np.argsort(tree.feature[nodes], kind="stable")]
    limits = with_tolerance(thresholds[nodes], C45_TOLERANCE)
    thresholds[nodes] = highest_values(tree.feature[nodes], limits)
    return replace(tree, threshold=thresholds + 0.0, tolerance=C45_TOLERANCE)  # no -0.0
