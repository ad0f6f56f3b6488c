"""Send the rows of split nodes to their children, by splits of any kind."""

from typing import NamedTuple

import numpy as np

from histree.growing.backend import Backend, NewNodes
from histree.growing.found_splits import FoundSplits
from histree.growing.row_parts import PartsBudget
from histree.growing.surrogates import find_surrogates
from histree.growing.task import Task
from histree.tree.splits import in_node_order, pack_categories
from histree_kernels.cpu.partition.binary import make_branches
from histree_kernels.records import (
    FRACTIONAL,
    NO_BRANCH,
    ROUTE,
    SURROGATE,
    Array,
    Routing,
    n_moments,
    n_rows_of,
)


class Division(NamedTuple):
    """What became of some nodes."""

    routing: Routing  # their tests, with any surrogates
    children: NewNodes  # of all of them, in turn
    gap_ids: Array  # of those in which some row needed a surrogate


def divide(
    backend: Backend, nodes: Array, winners: FoundSplits, task: Task, base: int, budget: PartsBudget
) -> Division:
    """Divide each node by its winner.

    Children take their parent's range of entries. Parts of rows need more room than that, so
    then they are laid out from `base`, above which no waiting node may lie.
    """
    splits = winners.splits
    missing = task.params.missing
    tests = winners.as_tests()
    routes = np.empty(len(nodes), ROUTE)
    routes["n_children"] = splits["n_branches"]
    routes["missing_branch"] = splits["missing_branch"]
    routes["first_child"] = firsts = np.cumsum(splits["n_branches"]) - splits["n_branches"]
    routing = _with_tests(routes, tests, pack_categories(tests, winners.categories))
    gap_ids = np.empty(0, np.int64)
    if missing == SURROGATE:
        surrogates = find_surrogates(backend, nodes, routing, task)
        gap_ids = nodes["id"][surrogates.met_gaps]
        routes["missing_branch"] = surrogates.missing_branches
        added = pack_categories(surrogates.tests, surrogates.categories, len(routing.categories))
        categories = np.concatenate([routing.categories, added])
        routing = _with_tests(routes, in_node_order(tests, surrogates.tests), categories)
    n_rows, weights, _ = backend.route(nodes, routing, np.empty(0, np.int64)).T

    owners = np.repeat(np.arange(len(nodes)), routes["n_children"])
    branches = np.arange(len(owners)) - firsts[owners]
    n_undecided = n_rows_of(nodes) - np.add.reduceat(n_rows, firsts)
    if missing == FRACTIONAL:
        routes["missing_branch"] = NO_BRANCH
        shares = weights / np.add.reduceat(weights, firsts)[owners]
    else:
        shares = (branches == routes["missing_branch"][owners]).astype(np.float64)
    sizes = n_rows + n_undecided[owners] * (shares > 0)
    if missing == FRACTIONAL:
        budget.spend(nodes, splits, n_undecided, np.add.reduceat(sizes, firsts))
    starts = np.cumsum(sizes) - sizes
    starts += (
        base
        if missing == FRACTIONAL and n_undecided.any()
        else (nodes["start"] - starts[firsts])[owners]
    )

    children = nodes.take(owners)
    make_branches(children, branches)
    children["start"], children["stop"] = starts, starts + sizes
    if missing == FRACTIONAL:
        children["heaviest"] = np.inf  # the parent's scale does not suit the new weights
    backend.scatter(nodes, routes, shares, children)
    return Division(routing, _with_statistics(backend, children, task), gap_ids)


def _with_tests(routes: Array, tests: Array, categories: Array) -> Routing:
    bounds = np.searchsorted(tests["node"], np.arange(len(routes) + 1))
    routes["first_test"], routes["stop_test"] = bounds[:-1], bounds[1:]
    return Routing(routes, tests, categories)


def _with_statistics(backend: Backend, children: Array, task: Task) -> NewNodes:
    """Compute the statistics of children, some of which may have no rows."""
    has_rows = n_rows_of(children) > 0
    if has_rows.all():
        return backend.compute_statistics(children)
    values = np.zeros((len(children), n_moments(task.params)))
    children["weight"] = 0.0
    children["impurity"] = 0.0
    children["is_pure"] = True
    children[has_rows], values[has_rows] = backend.compute_statistics(children[has_rows])
    return NewNodes(children, values)
