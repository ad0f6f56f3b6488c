"""Find C4.5's choice without each feature's exact gain.

That gain depends on the feature's best cut and on its number of cuts, and each bears on the average
that the winner must reach. So each gain is held as an interval, and narrowed only in the nodes
whose winner the intervals leave open:

1. Find the best cut of the feature that seems to gain most.
2. Find those of the others that may pass the average, unless they cannot beat its ratio.
3. Find those of the features that may still win, and then of all.
4. Count, by a full sort, the cuts of the features that may still win, and then of all.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from histree.growing.algorithms.gain_ratio import (
    AVERAGE_SLACK,
    averaged_features,
    charged_gains,
    split_information,
)
from histree.growing.shortlist import BoundedBatch
from histree_kernels.records import C45_TOLERANCE, CANDIDATE, Array

_MARGIN = 1e-9  # of a gain; far above its rounding
_TIE = 2 * C45_TOLERANCE  # ratios that are further apart do not tie


class _Standings(NamedTuple):
    """What the intervals tell of each node."""

    ratios: Array  # the highest that a feature is sure to pass with, or 0
    may_win: Array  # (nodes, features)
    is_settled: Array  # one feature is sure to win, or none can


def c45_shortlist(batch: BoundedBatch) -> Array:
    """Return each settled node's winner alone, and all that may be valid of any other node."""
    gains = _Gains(batch)
    features = np.arange(gains.seeming.shape[1])
    gains.refine(features == gains.seeming.argmax(axis=1)[:, None])
    standings = gains.standings(trusts_best_gain=True)
    gains.refine(standings.may_win, standings.ratios - 2 * _TIE)
    for narrow, is_for_all in product((gains.refine, gains.count), (False, True)):
        standings = gains.standings()
        if standings.is_settled.all():
            break
        narrow(~standings.is_settled[:, None] & (standings.may_win | is_for_all))
    is_kept = np.where(standings.is_settled[:, None], standings.may_win, gains.may_be_valid)
    return gains.found[is_kept]


class _Gains:
    """(nodes, features) intervals of the charged gains."""

    def __init__(self, batch: BoundedBatch) -> None:
        self._batch = batch
        nodes = batch.nodes
        bounds = batch.features.bounds
        self._step = (nodes["weight_divisor"] / nodes["weight_factor"])[:, None]  # of a score
        self._weight = nodes["weight"][:, None]
        self.seeming = bounds["lower"]  # unless a limit forbids that cut
        high = charged_gains(
            bounds["upper"] * self._step, bounds["fewest_cuts"], self._weight, batch.params
        )
        self._high = np.where(bounds["upper"] >= 0, high + _MARGIN, -np.inf)
        self._low = np.full(bounds.shape, -np.inf)
        self._information = np.full(bounds.shape, np.nan)  # where the best cut is known
        self._ratio_caps = np.full(bounds.shape, np.inf)  # where it is not
        self._is_averaged = np.ones(bounds.shape[1], np.bool_)
        if batch.n_categories is not None:
            self._is_averaged = averaged_features(batch.n_categories, batch.n_entries)
        self._is_categorical = np.zeros(bounds.shape, np.bool_)
        self._is_categorical[batch.by_category["node"], batch.by_category["feature"]] = True
        self._is_counted = self._is_categorical.copy()
        self.found = np.zeros(bounds.shape, CANDIDATE)
        self._note(batch.by_category, batch.by_category["n_cuts"])

    @property
    def may_be_valid(self) -> Array:
        """Whether a feature may count at all. A threshold must gain more than it is charged."""
        return self._is_categorical | (self._high >= C45_TOLERANCE)

    def refine(self, is_wanted: Array, least_ratios: Array | None = None) -> None:
        """Find the best cuts of some features, unless they are known or fall short of a ratio."""
        is_wanted = is_wanted & self.may_be_valid & np.isnan(self._information)
        if not is_wanted.any():
            return
        batch = self._batch
        bounds = batch.features.bounds
        least_ratios = np.zeros(len(bounds)) if least_ratios is None else least_ratios
        least_charges = np.log2(np.maximum(bounds["fewest_cuts"], 1)) / batch.params.weight_unit
        cuts = batch.features.best_cuts(is_wanted, least_charges / self._step, least_ratios)
        own_bounds = bounds[cuts["node"], cuts["feature"]]
        cuts["n_cuts"] = own_bounds["most_cuts"]  # a settled winner wins with any number
        is_found = ~np.isnan(cuts["threshold"])
        beaten = cuts[~is_found]
        places = beaten["node"], beaten["feature"]
        self._low[places] = self._charged(beaten, beaten["n_cuts"]) - _MARGIN
        self._ratio_caps[places] = least_ratios[beaten["node"]]
        is_wanted[places] = False
        self._high[is_wanted] = -np.inf  # unless one was found
        self._note(cuts[is_found], own_bounds["fewest_cuts"][is_found])

    def count(self, is_wanted: Array) -> None:
        """Find the exact gains of some features."""
        is_wanted = is_wanted & self.may_be_valid & ~self._is_counted
        cuts = self._batch.sort(is_wanted)
        self._is_counted |= is_wanted
        self._high[is_wanted] = self._low[is_wanted] = -np.inf  # unless one was found
        self._note(cuts, cuts["n_cuts"])

    def standings(self, trusts_best_gain: bool = False) -> _Standings:
        """Compare the features. The best gain that is known may be taken to pass the average."""
        may_be_valid = self.may_be_valid
        counts = (self._is_categorical | (self._low >= C45_TOLERANCE)) & self._is_averaged
        may_count = may_be_valid & self._is_averaged
        lowest_average = self._low.sum(axis=1, where=counts) / np.maximum(may_count.sum(axis=1), 1)
        highest_average = np.maximum(
            self._high.sum(axis=1, where=counts) / np.maximum(counts.sum(axis=1), 1),
            self._high.max(axis=1, where=may_count & ~counts, initial=0.0),
        )
        if trusts_best_gain:
            highest_average = self._low.max(axis=1, where=counts, initial=0.0)
        may_pass = may_be_valid & (self._high >= lowest_average[:, None] - AVERAGE_SLACK)
        # Alone in its list, the winner must count towards the average that it reaches.
        passes = counts & (self._low >= highest_average[:, None] - AVERAGE_SLACK)

        is_rated = self._information * self._weight * self._batch.params.weight_unit > _TIE
        information = np.where(is_rated, self._information, 1.0)
        low_ratios = np.where(passes & is_rated, self._low / information, 0.0)
        high_ratios = np.where(is_rated, self._high / information, self._ratio_caps)
        ratios = low_ratios.max(axis=1)
        may_win = may_pass & (high_ratios >= ratios[:, None] - _TIE)
        n_contenders = may_win.sum(axis=1)
        is_settled = (n_contenders == 0) | ((n_contenders == 1) & (ratios > _TIE))
        return _Standings(ratios, may_win, is_settled)

    def _charged(self, splits: Array, n_cuts: Array) -> Array:
        weight = self._weight[splits["node"], 0]
        return charged_gains(splits["gain"], n_cuts, weight, self._batch.params)

    def _note(self, splits: Array, fewest_cuts: Array) -> None:
        places = splits["node"], splits["feature"]
        self._low[places] = self._charged(splits, splits["n_cuts"]) - _MARGIN
        self._high[places] = self._charged(splits, fewest_cuts) + _MARGIN
        self._information[places] = split_information(splits, self._batch.nodes)
        self.found[places] = splits
