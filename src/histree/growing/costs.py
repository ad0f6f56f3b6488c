"""Weigh the classes by priors and costs for the search, by rpart's rules, and undo that after it.

A row has three weights, each a multiple of the one before by a factor of its class:

    own       sample_weight x class_weight           surrogates count these
    prior     each class's total is its prior        the finished tree has these
    altered   times the sum of its row of costs      the Sample has these; see tree/costs.py

The first two have the same total, and the last has the `effective_share` of that.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from histree.data.arrays import look_up
from histree.data.weights import weight_unit_of
from histree.tree.costs import (
    cost_factors,
    effective_share,
    relative_costs,
    without_rounding_errors,
)
from histree.tree.structure import Tree
from histree.tree.trimming import heaviest_branches
from histree_kernels.records import LIGHTEST, SURROGATE, Array, Sample, SplitParams


class Weighing(NamedTuple):
    """How a task's Sample is weighed by class."""

    costs: Array | None  # a row for each truth; None if there are only priors
    factors: Array  # by class: what the Sample's own weights are multiplied by
    scale: float  # and what its unit is, to give the altered total
    by_cost: Array  # by class: an altered weight over that under the priors
    counts_rows: bool  # whether the rows' own weights are all the same


def prior_factors(priors: Array, totals: Array) -> Array:
    """Return what gives each class that has rows its prior's share of the total weight."""
    has_rows = totals > 0
    wanted = priors * (totals.sum() / (priors[has_rows].sum() or 1.0))
    return np.divide(wanted, totals, out=np.ones(len(totals)), where=has_rows)


def plan_weighing(
    costs: Array | None, priors: Array | None, totals: Array, counts_rows: bool
) -> Weighing:
    """Return the Weighing of a Sample whose own weights have these totals by class."""
    by_prior = np.ones(len(totals)) if priors is None else prior_factors(priors, totals)
    by_cost = np.ones(len(totals)) if costs is None else cost_factors(costs)
    factors = by_prior * by_cost
    scale = float(totals.sum() / (totals * factors).sum())
    scale *= effective_share(totals * by_prior, by_cost)
    # A Sample's weights are below 2, and must stay so. None is above its class's total, either.
    unit = weight_unit_of(0.0, (factors * np.minimum(totals, 2.0)).max())
    return Weighing(costs, factors / unit, scale * unit, by_cost * scale, counts_rows)


def altered(sample: Sample, weighing: Weighing) -> Sample:
    """Return a Sample, on the host or a device, that has the weights of the search."""
    weights = look_up(weighing.factors, sample.labels[sample.rows])
    if len(sample.weights):
        weights = np.maximum(weights * sample.weights, LIGHTEST)
    return sample._replace(weights=weights)


def weights_without(sample: Sample, factors: Array) -> Array:
    """Return a Sample's weights divided by a factor for each class."""
    return without_rounding_errors(sample.weights / look_up(factors, sample.labels[sample.rows]))


def with_relative_costs(tree: Tree, weighing: Weighing | None) -> Tree:
    """Give a tree that has the Sample's weights the costs that suit those."""
    if weighing is None or weighing.costs is None:
        return tree
    return replace(tree, _costs=relative_costs(weighing.costs))


def under_priors(tree: Tree, weighing: Weighing | None, params: SplitParams) -> Tree:
    """Take the costs out of a tree's weights and values. Impurities and gains stay as searched."""
    if weighing is None:
        return tree
    weights = tree.weighted_n_node_samples
    shares = tree.value[:, 0] / weighing.by_cost
    # An empty node has its parent's shares.
    by_class = without_rounding_errors(shares * np.where(weights > 0, weights, 1.0)[:, None])
    totals = by_class.sum(axis=1)
    weights = np.where(weights > 0, totals, 0.0)
    missing_branch = tree.missing_branch
    if params.missing != SURROGATE:  # where no row has chosen a branch, the heaviest is taken
        is_chosen = tree.feature < 0
        if tree._met_gaps is not None:
            is_chosen |= tree._met_gaps
        heaviest = heaviest_branches(tree.parent, weights)
        missing_branch = np.where(is_chosen, missing_branch, heaviest)
    return replace(
        tree,
        missing_branch=missing_branch,
        weighted_n_node_samples=weights,
        value=(by_class / totals[:, None])[:, None],
        _costs=weighing.costs,
    )
