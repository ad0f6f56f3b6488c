"""Each row of the table of searches in docs/internals/architecture.md."""

import numpy as np
import pytest

from histree.data.table import Table
from histree.data.weights import make_sample
from histree.growing.algorithms.c45 import C45
from histree.growing.algorithms.chaid import Chaid
from histree.growing.algorithms.id3 import ID3
from histree.growing.search_plan import Capabilities, Search, SearchPlan, plan_search
from histree.growing.task import Task
from histree_kernels.criteria import GINI
from histree_kernels.records import FRACTIONAL, RANDOM, SURROGATE, SplitParams

CPU = Capabilities(
    10,
    1000,
    divides_subsets=True,
    cached_rows=100,
    min_subtrees=2,
    drawn_histogram_ratio=3,
    bounded_rows=3,
)
GPU = Capabilities(10, 1000, chooses_winners=True, drawn_histogram_ratio=3, bounded_rows=20)
DASK = Capabilities(50, 1000, finishes_any_subtree=True)
HISTOGRAMS, DRAWN, RANDOM_CUTS, SORT, BOUNDED, GROUPED = Search
TEXT = np.arange(6)


def task(n_rows=5000, **changes):
    sample, _ = make_sample(np.zeros(n_rows, np.uint16), None)
    params = {name: changes.pop(name) for name in SplitParams._fields if name in changes}
    return Task(Table([np.zeros((n_rows, 6))]), sample, SplitParams(GINI, 2, **params), **changes)


@pytest.mark.parametrize(
    ("task", "backend", "expected"),
    [
        (task(), CPU, SearchPlan(HISTOGRAMS, 100, True)),
        (task(120), CPU, SearchPlan(HISTOGRAMS, 60, True)),
        (task(10), CPU, SearchPlan(HISTOGRAMS, 10, False)),
        (task(max_leaf_nodes=9), CPU, SearchPlan(HISTOGRAMS, 1, True)),
        (task(max_leaf_nodes=5000), CPU, SearchPlan(HISTOGRAMS, 10, True)),
        (task(500, max_leaf_nodes=9), CPU, SearchPlan(HISTOGRAMS, 100, True)),
        (task(max_features=2), CPU, SearchPlan(DRAWN, 1000, True)),
        (task(max_features=3), CPU, SearchPlan(HISTOGRAMS, 100, True)),
        (task(max_features=2), GPU, SearchPlan(DRAWN, 10)),
        (task(n_categories=TEXT), CPU, SearchPlan(HISTOGRAMS, 100, True)),
        (task(n_categories=TEXT), GPU, SearchPlan(HISTOGRAMS, 10)),
        (task(n_categories=TEXT), DASK, SearchPlan(HISTOGRAMS, 50)),
        (task(splitter=RANDOM), CPU, SearchPlan(RANDOM_CUTS, 100)),
        (task(splitter=RANDOM, n_categories=TEXT), GPU, SearchPlan(RANDOM_CUTS, 10)),
        (task(missing=SURROGATE), CPU, SearchPlan(BOUNDED, 0)),
        (task(10, missing=SURROGATE), CPU, SearchPlan(SORT, 0)),
        (task(missing=FRACTIONAL), GPU, SearchPlan(BOUNDED, 0)),
        (task(algorithm=ID3()), CPU, SearchPlan(BOUNDED, 0)),
        (task(algorithm=C45()), DASK, SearchPlan(SORT, 50)),
        (task(algorithm=Chaid()), DASK, SearchPlan(GROUPED, 0)),
    ],
)
def test_which_search_a_node_gets(task, backend, expected):
    assert plan_search(task, backend) == expected
