"""CHAID: merge the categories that do not differ, and split on the most significant feature."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from histree.growing.algorithms.base import Algorithm, CandidateBatch, GroupCategories, Merits
from histree.growing.algorithms.bonferroni import log_multiplier
from histree.growing.category_tables import CategoryTable, SumRows
from histree.growing.found_splits import FoundSplits
from histree.tree.significance import SIGNIFICANCE
from histree_kernels.cpu.chaid.grouping import GROUPING, MergeParams, group_by_significance
from histree_kernels.cpu.chaid.workspace import F_TEST, PEARSON, merge_workspace
from histree_kernels.criteria import STANDARD_DEVIATION
from histree_kernels.records import (
    BY_INTERVAL,
    BY_LIST,
    BY_THRESHOLD,
    CANDIDATE,
    CATEGORY_BRANCH,
    HIST,
    NO_BRANCH,
    Array,
    Record,
    SplitParams,
    n_rows_of,
)

# Logarithms of p tie within the first of these, plus the second times their size.
_TOLERANCE = 1e-9
_RELATIVE_TOLERANCE = 1e-13
_CALL_EFFORT = 1 << 21  # sums; Ctrl-C is only noticed between calls


@dataclass(frozen=True)
class Chaid(Algorithm):
    """Takes weights as numbers of rows. It offers each node only the split that it would make."""

    alpha_merge: float = 0.05  # two groups merge if their p is above this
    alpha_split: float = 0.05  # a split's adjusted p must be at most this
    is_exhaustive: bool = False  # merge down to two groups, and keep the stage with the least p
    class_test: int = PEARSON  # or LIKELIHOOD_RATIO; targets always take the F test
    is_adjusted: bool = True  # by Bonferroni's multiplier
    n_equal_bins: int = 10  # into which each numeric feature is cut
    nominal: tuple[int, ...] = ()  # the features whose categories have no order

    needs_every_feature = True
    cuts_ordered_categories = False

    def configure(self, params: SplitParams) -> SplitParams:
        """Say that the tree depends on the edges of the bins."""
        return super().configure(params)._replace(splitter=HIST)

    @property
    def group_categories(self) -> GroupCategories:
        """What finds each node's split."""
        return self._best_splits

    def merits(self, batch: CandidateBatch) -> Merits:
        """Accept each node's one candidate."""
        return Merits(np.zeros(len(batch.splits)), 0.0)

    def _best_splits(self, nodes: Array, sum_rows: SumRows, params: SplitParams) -> FoundSplits:
        rules = MergeParams(
            test=F_TEST if params.criterion.is_regression else self.class_test,
            log_alpha_merge=-math.inf if self.is_exhaustive else math.log(self.alpha_merge),
            is_exhaustive=self.is_exhaustive,
            min_leaf_rows=params.min_leaf_rows,
            min_leaf_weight=params.min_leaf_weight,
            weight_unit=params.weight_unit,
            effort=_CALL_EFFORT,
        )
        if rules.test == F_TEST:  # that criterion's sums include the squares
            params = params._replace(criterion=STANDARD_DEVIATION)
        all_groupings = [np.empty(0, GROUPING)]
        all_listed = [np.empty(0, CATEGORY_BRANCH)]
        edges: dict[int, Array] = {}
        for table in sum_rows(params):
            groupings, listed = self._group(nodes, table, rules, params.n_classes)
            for name in "first_category", "stop_category":
                groupings[name] += sum(map(len, all_listed))
            all_groupings.append(groupings)
            all_listed.append(listed)
            edges |= table.edges
        winners = self._winners(np.concatenate(all_groupings), len(nodes))
        found = _as_splits(winners, np.concatenate(all_listed), edges)
        return found._replace(significance=self._significance(winners, rules.test))

    def _group(
        self, nodes: Array, table: CategoryTable, rules: MergeParams, n_classes: int
    ) -> tuple[Array, Array]:
        """Return a GROUPING for each job of two or more categories, and their CATEGORY_BRANCHes."""
        categories, sums = table.rows
        jobs = table.jobs[n_rows_of(table.jobs) > 1]
        groupings = np.zeros(len(jobs), GROUPING)
        groupings["node"] = jobs["node"]
        groupings["feature"] = jobs["feature"]
        groupings["is_ordinal"] = ~np.isin(jobs["feature"], self.nominal)
        groupings["has_missing"] = categories[jobs["stop"] - 1] == jobs["n_categories"]
        groupings["first_category"] = jobs["start"]
        groupings["stop_category"] = jobs["stop"]
        listed = np.zeros(len(categories), CATEGORY_BRANCH)
        listed["category"] = categories
        workspace = merge_workspace(int(n_rows_of(jobs).max(initial=0)), n_classes, sums.shape[1])
        n_done = 0
        while n_done < len(jobs):
            left = groupings[n_done:]
            n_done += group_by_significance(left, nodes, sums, rules, listed, workspace)
        return groupings, listed

    def _log_multipliers(self, groupings: Array, n_groups: Array) -> Array:
        if not self.is_adjusted:
            return np.zeros(len(groupings))
        sizes = groupings["stop_category"] - groupings["first_category"]
        fields = sizes, n_groups, groupings["is_ordinal"], groupings["has_missing"]
        cases = zip(*(field.tolist() for field in fields), strict=True)
        return np.array([log_multiplier(*case, self.is_exhaustive) for case in cases])

    def _winners(self, groupings: Array, n_nodes: int) -> Array:
        """Take each node's least adjusted p, then its least p, and then its first feature.

        If that one is not significant, or is left with one branch, the node has no split.
        """
        groupings = groupings[groupings["n_groups"] > 1]
        multipliers = self._log_multipliers(groupings, groupings["n_groups"])
        adjusted = np.minimum(groupings["merged_log_p"] + multipliers, 0.0)
        is_significant = adjusted <= math.log(self.alpha_split)
        groupings = groupings[is_significant & _is_least(adjusted, groupings["node"], n_nodes)]
        groupings = groupings[_is_least(groupings["merged_log_p"], groupings["node"], n_nodes)]
        groupings = groupings[np.lexsort((groupings["feature"], groupings["node"]))]
        is_first = np.diff(groupings["node"], prepend=-1) > 0
        return groupings[is_first & (groupings["n_branches"] > 1)]

    def _significance(self, winners: Array, test: int) -> Array:
        found = np.empty(len(winners), SIGNIFICANCE)
        for name in "node", "statistic", "df", "df_within", "log_p":
            found[name] = winners[name]
        found["test"] = test
        found["log_multiplier"] = self._log_multipliers(winners, winners["n_branches"])
        return found


def _is_least(log_p: Array, owners: Array, n_nodes: int) -> Array:
    """Mark the values that tie with the least of their node."""
    least = np.zeros(n_nodes)
    np.minimum.at(least, owners, log_p)
    return log_p <= least[owners] * (1 - _RELATIVE_TOLERANCE) + _TOLERANCE


def _as_splits(winners: Array, listed: Array, edges: Mapping[int, Array]) -> FoundSplits:
    """Turn GROUPINGs into tests of raw values. `edges` are those of CategoryTables."""
    splits = np.zeros(len(winners), CANDIDATE)
    for name in "node", "feature", "gain", "n_branches":
        splits[name] = winners[name]
    has_missing = winners["has_missing"]
    last_branches = listed["branch"][winners["stop_category"] - 1]
    splits["missing_branch"] = np.where(has_missing, last_branches, NO_BRANCH)
    splits["threshold"] = np.nan
    splits["other_branch"] = NO_BRANCH
    upper_ends: list[float] = []
    for split, winner in zip(splits, winners, strict=True):
        first = winner["first_category"]
        stop = winner["stop_category"] - winner["has_missing"]
        if not winner["is_ordinal"]:
            _set_list(split, winner, first, stop)
            continue
        ends = _upper_ends(listed[first:stop], edges.get(winner["feature"]))
        if winner["n_branches"] == 2:
            split["kind"] = BY_THRESHOLD
            split["threshold"] = ends[0]
        else:
            split["kind"] = BY_INTERVAL
            split["first_category"] = len(upper_ends)
            upper_ends += ends
            split["stop_category"] = len(upper_ends)
    return FoundSplits(splits, listed, np.array(upper_ends))


def _set_list(split: Record, winner: Record, first: int, stop: int) -> None:
    split["kind"] = BY_LIST
    split["first_category"] = first
    split["stop_category"] = stop
    # Categories that the node lacks take the heaviest branch, as missing values do if it has none.
    if split["missing_branch"] not in (NO_BRANCH, winner["heaviest_branch"]):
        split["other_branch"] = winner["heaviest_branch"]


def _upper_ends(known: Array, edges: Array | None) -> list[float]:
    """Return where each branch ends. A bin that the node lacks goes with the nearest one."""
    codes = known["category"]
    lasts = np.flatnonzero(np.diff(known["branch"]))
    last_codes = (codes[lasts] + codes[lasts + 1]) // 2
    ends = last_codes if edges is None else edges[last_codes]
    return [*ends.tolist(), np.inf]
