"""Find the tests on other features that best mimic a split, by rpart's rules."""

import numpy as np

from histree.growing.backend import Backend
from histree.growing.candidates import Candidates, find_candidates
from histree.growing.search_plan import Search
from histree.growing.task import Task
from histree.tree.splits import pack_categories
from histree_kernels.criteria import AGREEMENT
from histree_kernels.records import (
    NO_BRANCH,
    STAYS,
    SURROGATE,
    Array,
    Routing,
    SplitParams,
    n_moments,
)

MAX_SURROGATES = 5


def find_surrogates(
    backend: Backend, nodes: Array, routing: Routing, task: Task
) -> tuple[Array, Array, Array]:
    """Return the surrogates' TESTs, best first, their categories, and the other rows' branch."""
    ranks = np.argsort(task.tie_order) if len(task.tie_order) else np.arange(n_moments(task.params))
    _, side_weights, rank_sums = backend.route(nodes, routing, ranks).T.reshape(3, -1, 2)
    is_even, features = side_weights[:, 0] == side_weights[:, 1], routing.tests["feature"]
    params = SplitParams(AGREEMENT, 2, task.params.is_weighted, min_leaf_rows=2, missing=SURROGATE)
    is_other = np.arange(task.table.n_features) != features[:, None]
    found, categories = find_candidates(
        backend, Search.FULL_SORT, nodes, is_other, task.n_categories, params
    )
    found = found[found["score"] > side_weights.max(axis=1)[found["node"]]]
    found = found[np.lexsort((found["feature"], -found["score"], found["node"]))]
    ranks = np.arange(len(found)) - np.searchsorted(found["node"], found["node"])
    found = found[ranks < MAX_SURROGATES]
    tests = Candidates(found, categories).as_tests()
    tests["agreement"] = found["score"] / side_weights.sum(axis=1)[found["node"]]
    # A category whose rows are split evenly goes to the heavier side, or else to the higher one.
    sides = np.where(is_even, rank_sums[:, 1] >= rank_sums[:, 0], side_weights.argmax(axis=1))
    categories = pack_categories(tests, categories)
    defaults = np.repeat(sides[tests["node"]], tests["stop_category"] - tests["first_category"])
    categories["branch"] = np.where(
        categories["branch"] == NO_BRANCH, defaults, categories["branch"]
    )
    return tests, categories, np.where(is_even, STAYS, sides)
