"""Find the tests on other features that best mimic a split, by rpart's rules."""

from functools import partial
from typing import NamedTuple

import numpy as np

from histree.growing.backend import Backend
from histree.growing.candidates import search_features
from histree.growing.shortlist import BoundedBatch, reaching
from histree.growing.task import Task
from histree.tree.splits import pack_categories
from histree_kernels.criteria import AGREEMENT
from histree_kernels.records import (
    NO_BRANCH,
    RANKED_WEIGHT,
    STAYS,
    SURROGATE,
    Array,
    Routing,
    SplitParams,
    n_moments,
    n_rows_of,
)

MAX_SURROGATES = 5
_NO_WEIGHT = 2.0**-64  # a factor that rounds any weight of a Sample to 0


class Surrogates(NamedTuple):
    """What decides the rows that the splits of some nodes do not."""

    tests: Array  # TEST, by node and then the best first
    categories: Array  # CATEGORY_BRANCH, which those point into
    missing_branches: Array  # by node, for the rows that no test decides; STAYS for none
    met_gaps: Array  # by node: whether there is a row that its split does not decide


def find_surrogates(backend: Backend, nodes: Array, routing: Routing, task: Task) -> Surrogates:
    """Return each binary split's best surrogates, of those that beat always taking one side."""
    ranks = np.argsort(task.tie_order) if len(task.tie_order) else np.arange(n_moments(task.params))
    altered_ranks = None
    if task.weighing is not None and len(ranks) > 2:  # of two classes, any weights give one order
        altered_ranks = _mean_ranks(backend, nodes, routing, ranks)
    backend, nodes = _as_counted(backend, nodes, task)
    side_rows, side_weights, rank_sums = backend.route(nodes, routing, ranks).T.reshape(3, -1, 2)
    side_ranks = rank_sums if altered_ranks is None else altered_ranks
    params = SplitParams(AGREEMENT, 2, task.params.is_weighted, min_leaf_rows=2, missing=SURROGATE)
    is_other = np.arange(task.table.n_features) != routing.tests["feature"][:, None]
    majorities = dict(zip(nodes["id"].tolist(), side_weights.max(axis=1).tolist(), strict=True))
    searched = search_features(
        backend, backend.plan.large, nodes, is_other, task, params, partial(_shortlist, majorities)
    )
    found = searched.splits
    found = found[found["score"] > side_weights.max(axis=1)[found["node"]]]
    found = found[np.lexsort((found["feature"], -found["score"], found["node"]))]
    places = np.arange(len(found)) - np.searchsorted(found["node"], found["node"])
    found = found[places < MAX_SURROGATES]
    tests = searched._replace(splits=found).as_tests()
    tests["agreement"] = found["score"] / side_weights.sum(axis=1)[found["node"]]
    # A category whose rows are split evenly goes to the heavier side, or else to the higher one.
    is_even = side_weights[:, 0] == side_weights[:, 1]
    sides = np.where(is_even, side_ranks[:, 1] >= side_ranks[:, 0], side_weights.argmax(axis=1))
    categories = pack_categories(tests, searched.categories)
    defaults = np.repeat(sides[tests["node"]], tests["stop_category"] - tests["first_category"])
    is_undecided = categories["branch"] == NO_BRANCH
    categories["branch"][is_undecided] = defaults[is_undecided]
    met_gaps = side_rows.sum(axis=1) < n_rows_of(nodes)
    return Surrogates(tests, categories, np.where(is_even, STAYS, sides), met_gaps)


def _as_counted(backend: Backend, nodes: Array, task: Task) -> tuple[Backend, Array]:
    """Return a backend and nodes with the weights that surrogates count.

    As in rpart, those are free of costs and priors. The weights of rates are exposures, so their
    rows count alike.
    """
    weighing = task.weighing
    if task.params.criterion.is_rate or (weighing is not None and weighing.counts_rows):
        return backend, _with_unit_weights(nodes)
    if weighing is None:
        return backend, nodes
    backend = backend.reweighed(nodes, weighing.factors)
    nodes = nodes.copy()
    nodes["heaviest"] = np.inf  # their scale does not suit these weights
    return backend, backend.compute_statistics(nodes).nodes


def _mean_ranks(backend: Backend, nodes: Array, routing: Routing, ranks: Array) -> Array:
    """Return the mean rank of the classes on each side, by the Sample's weights."""
    nodes = nodes.copy()
    nodes["weight_factor"] = RANKED_WEIGHT / nodes["heaviest"]  # so that routing caps no weight
    nodes["weight_divisor"] = 1.0
    _, weights, rank_sums = backend.route(nodes, routing, ranks).T.reshape(3, -1, 2)
    return rank_sums / weights


def _with_unit_weights(nodes: Array) -> Array:
    """Return nodes in whose scale every weight is too small to tell, and so counts as 1."""
    nodes = nodes.copy()
    nodes["weight"] = n_rows_of(nodes) / _NO_WEIGHT
    nodes["weight_factor"] = _NO_WEIGHT
    nodes["weight_divisor"] = 1.0
    return nodes


def _shortlist(majorities: dict[int, int], batch: BoundedBatch) -> Array:
    """Keep the features that may be among the best, and beat their node's heavier side."""
    least = np.array([majorities[node] for node in batch.nodes["id"].tolist()]) + 0.5
    lower = batch.features.bounds["lower"]
    if lower.shape[1] >= MAX_SURROGATES:
        least = np.maximum(least, np.sort(lower, axis=1)[:, -MAX_SURROGATES])
    return reaching(batch, least)
