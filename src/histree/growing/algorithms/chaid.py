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
_HIGHEST_SCORE = 1e300  # that of p = 0, kept finite so that it has a tolerance
_CALL_EFFORT = 1 << 21  # sums; Ctrl-C is only noticed between calls


@dataclass(frozen=True)
class Chaid(Algorithm):
    """Takes weights as numbers of rows. It offers only the splits of least adjusted p."""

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
        """What finds each node's candidates."""
        return self._best_splits

    def merits(self, batch: CandidateBatch) -> Merits:
        """Rate the candidates, whose adjusted p ties, by their own p."""
        scores = batch.splits["score"]
        return Merits(scores, _TOLERANCE + _RELATIVE_TOLERANCE * scores)

    def _best_splits(self, nodes: Array, sum_rows: SumRows, params: SplitParams) -> FoundSplits:
        merging = MergeParams(
            test=F_TEST if params.criterion.is_regression else self.class_test,
            log_alpha_merge=-math.inf if self.is_exhaustive else math.log(self.alpha_merge),
            is_exhaustive=self.is_exhaustive,
            min_leaf_rows=params.min_leaf_rows,
            min_leaf_weight=params.min_leaf_weight,
            weight_unit=params.weight_unit,
            effort=_CALL_EFFORT,
        )
        if merging.test == F_TEST:  # that criterion's sums include the squares
            params = params._replace(criterion=STANDARD_DEVIATION)
        all_groupings = [np.empty(0, GROUPING)]
        all_listed = [np.empty(0, CATEGORY_BRANCH)]
        edges: dict[int, Array] = {}
        for table in sum_rows(params):
            groupings, listed = self._group(nodes, table, merging, params.n_classes)
            for name in "first_category", "stop_category":
                groupings[name] += sum(map(len, all_listed))
            all_groupings.append(groupings)
            all_listed.append(listed)
            edges |= table.edges
        best = self._most_significant(np.concatenate(all_groupings), len(nodes))
        found = _as_splits(best, np.concatenate(all_listed), edges)
        return found._replace(significance=self._significance(best, merging.test))

    def _group(
        self, nodes: Array, table: CategoryTable, merging: MergeParams, n_classes: int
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
            n_done += group_by_significance(left, nodes, sums, merging, listed, workspace)
        return groupings, listed

    def _log_multipliers(self, groupings: Array, n_groups: Array) -> Array:
        if not self.is_adjusted:
            return np.zeros(len(groupings))
        sizes = groupings["stop_category"] - groupings["first_category"]
        fields = sizes, n_groups, groupings["is_ordinal"], groupings["has_missing"]
        cases = zip(*(field.tolist() for field in fields), strict=True)
        return np.array([log_multiplier(*case, self.is_exhaustive) for case in cases])

    def _most_significant(self, groupings: Array, n_nodes: int) -> Array:
        """Keep the GROUPINGs that tie for their node's least adjusted p, if that is significant."""
        groupings = groupings[groupings["n_groups"] > 1]
        multipliers = self._log_multipliers(groupings, groupings["n_groups"])
        adjusted = np.minimum(groupings["merged_log_p"] + multipliers, 0.0)
        least = np.zeros(n_nodes)
        np.minimum.at(least, groupings["node"], adjusted)
        limits = least[groupings["node"]] * (1 - _RELATIVE_TOLERANCE) + _TOLERANCE
        return groupings[adjusted <= np.minimum(limits, math.log(self.alpha_split))]

    def _significance(self, groupings: Array, test: int) -> Array:
        found = np.zeros(len(groupings), SIGNIFICANCE)
        for name in "node", "statistic", "df", "df_within", "log_p":
            found[name] = groupings[name]
        found["test"] = test
        found["log_multiplier"] = self._log_multipliers(groupings, groupings["n_branches"])
        return found


def _as_splits(groupings: Array, listed: Array, edges: Mapping[int, Array]) -> FoundSplits:
    """Turn GROUPINGs into tests of raw values. `edges` are those of CategoryTables."""
    splits = np.zeros(len(groupings), CANDIDATE)
    for name in "node", "feature", "gain", "n_branches":
        splits[name] = groupings[name]
    splits["score"] = np.minimum(-groupings["merged_log_p"], _HIGHEST_SCORE)
    # One that is left with one branch may still win. Its node is then a leaf, as the gain says.
    splits["gain"][groupings["n_branches"] == 1] = -np.inf
    has_missing = groupings["has_missing"]
    last_branches = listed["branch"][groupings["stop_category"] - 1]
    splits["missing_branch"] = np.where(has_missing, last_branches, NO_BRANCH)
    splits["threshold"] = np.nan
    splits["other_branch"] = NO_BRANCH
    upper_ends: list[float] = []
    for split, grouping in zip(splits, groupings, strict=True):
        first = grouping["first_category"]
        stop = grouping["stop_category"] - grouping["has_missing"]
        if not grouping["is_ordinal"]:
            _set_list(split, grouping, first, stop)
            continue
        ends = _upper_ends(listed[first:stop], edges.get(grouping["feature"]))
        if grouping["n_branches"] == 2:
            split["kind"] = BY_THRESHOLD
            split["threshold"] = ends[0]
        else:
            split["kind"] = BY_INTERVAL
            split["first_category"] = len(upper_ends)
            upper_ends += ends
            split["stop_category"] = len(upper_ends)
    return FoundSplits(splits, listed, np.array(upper_ends))


def _set_list(split: Record, grouping: Record, first: int, stop: int) -> None:
    split["kind"] = BY_LIST
    split["first_category"] = first
    split["stop_category"] = stop
    # Categories that the node lacks take the heaviest branch, as missing values do if it has none.
    if split["missing_branch"] not in (NO_BRANCH, grouping["heaviest_branch"]):
        split["other_branch"] = grouping["heaviest_branch"]


def _upper_ends(known: Array, edges: Array | None) -> list[float]:
    """Return where each branch ends. A bin that the node lacks goes with the nearest one."""
    codes = known["category"]
    lasts = np.flatnonzero(np.diff(known["branch"]))
    last_codes = (codes[lasts] + codes[lasts + 1]) // 2
    ends = last_codes if edges is None else edges[last_codes]
    return [*ends.tolist(), np.inf]
