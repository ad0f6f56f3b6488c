"""Run by test_new_criterion.py, on a copy of histree to which the criterion has been added."""

import numpy as np
import pytest

import histree
import naive
from cases import Case, assert_same_tree, random_case, random_frame
from histree.pruning import ErrorBased
from saved.round_trips import assert_survives

NAME = "misclassification"


class Problem(naive.Problem):
    def loss(self, rows):
        return self.weights[rows].sum() * (1 - self.value(rows).max())


@pytest.mark.parametrize("seed", range(8))
def test_every_split_is_the_best(route, seed):
    case = random_case(seed, NAME, 40, is_whole=True)
    tree = case.fit(max_bins=4, max_depth=5)
    naive.check_statistics(tree, Problem(*case))
    naive.check_splits(tree, Problem(*case), max_depth=5, ties_are_exact=True)


def test_the_twin_tells_it_from_gini():
    rng = np.random.default_rng(0)
    case = Case(rng.random((60, 2)), rng.integers(0, 3, 60), None, NAME)
    with pytest.raises(AssertionError):
        naive.check_splits(case._replace(criterion="gini").fit(), Problem(*case))


def test_it_saves_prunes_and_exports(device):
    X, y, weights = random_frame(1, NAME, 60)
    model = histree.DecisionTreeClassifier(criterion=NAME, max_depth=3).fit(X, y, weights)
    assert_survives(model)
    assert f"{NAME} = " in histree.export_graphviz(model)
    raised = model.prune(ErrorBased(), X, y, weights).tree_
    np.testing.assert_allclose(raised.impurity, 1 - raised.value[:, 0].max(axis=1), atol=1e-12)


def test_a_cluster_grows_the_same_tree(client):
    import dask.array as da

    X, y, _, _ = random_case(2, NAME, 2000)
    model = histree.DecisionTreeClassifier(criterion=NAME, max_depth=3)
    expected = model.fit(X, y).tree_
    assert_same_tree(model.fit(da.from_array(X, (700, -1)), da.from_array(y, 700)).tree_, expected)
