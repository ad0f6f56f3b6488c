"""The books' figures that need none of their tables, and so are checked in any checkout."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from histree import DecisionTreeClassifier, ID3Classifier, ops
from histree.pruning import ErrorBased


def rows_with(counts):
    """Return one categorical column and labels, given the rows of each class at each category."""
    categories, labels = np.nonzero(counts)
    sizes = np.array(counts)[categories, labels]
    return pd.DataFrame({"x": pd.Categorical(categories.repeat(sizes))}), labels.repeat(sizes)


@pytest.mark.parametrize(
    ("criterion", "shares", "expected"),
    [
        ("entropy", [0.5, 0.5], 1.0),
        ("entropy", [0.99, 0.01], 0.08079313589591118),
        ("gini", [1] * 2, 0.5),
        ("gini", [1] * 3, 2 / 3),
        ("gini", [1] * 10, 0.9),
    ],
)
def test_impurity(criterion, shares, expected):
    X, y = np.zeros((len(shares), 1)), np.arange(len(shares))
    model = DecisionTreeClassifier(criterion=criterion).fit(X, y, shares)
    assert model.tree_.impurity[0] == approx(expected, rel=1e-14)
    assert ops.score_features(X, y, criterion, sample_weight=shares).impurity == approx(expected)


def test_the_watermelons_colour_and_texture():
    """Zhou Zhihua, Machine Learning (2016), section 4.2."""
    colour = ops.score_features(*rows_with([[3, 3], [4, 2], [1, 4]]), "entropy")
    assert colour.impurity == approx(0.9975025463691152)
    assert colour.remainder[0] == approx(0.88937738110375)
    assert colour.gain[0] == approx(0.1081251652653652)
    assert colour.split_information[0] == approx(1.5798634010685344)
    texture = rows_with([[7, 2], [1, 4], [0, 3]])
    assert ops.score_features(*texture, "entropy").gain[0] == approx(0.3805918973682685)
    assert ops.score_features(*texture, "entropy").gain_ratio[0] == approx(0.26308535871927535)
    assert ops.score_features(*texture, "gini").remainder[0] == approx(0.2771241830065359)


def test_the_restaurants_patrons_and_type():
    """Russell and Norvig, Artificial Intelligence: A Modern Approach, 3rd edition, section 18.3."""
    patrons, kind = rows_with([[0, 2], [4, 0], [2, 4]]), rows_with([[1, 1], [1, 1], [2, 2], [2, 2]])
    assert ops.score_features(*patrons, "entropy").gain[0] == approx(0.540852082972755)
    assert ops.score_features(*kind, "entropy").gain[0] == approx(0, abs=1e-12)


def test_the_riding_mowers_first_split():
    """Shmueli, Patel and Bruce, Data Mining for Business Intelligence: an income up to 59.7."""
    X, y = rows_with([[7, 1], [5, 11]])
    assert 0.5 - ops.best_split(X.astype(int), y, "gini").gain == approx(0.359375)


@pytest.mark.parametrize(
    ("bound", "as_leaf"), [("weka", 2.475714631837264), ("binomial", 2.5537714195489807)]
)
def test_the_subtree_that_c45_prunes(bound, as_leaf):
    """Quinlan, C4.5: Programs for Machine Learning (1993), chapter 4."""
    pruner = ErrorBased(bound=bound)
    leaves = pruner.estimate_errors([6, 9, 1], 0)
    assert leaves / [6, 9, 1] == approx([0.2062994740159002, 0.1427560171469272, 0.75])
    assert leaves.sum() == approx(3.2726009984177464)
    assert pruner.estimate_errors(16, 1) == approx(as_leaf)
    grown = ID3Classifier().fit(*rows_with([[6, 0], [9, 0], [0, 1]]))
    assert (grown.get_n_leaves(), grown.prune(pruner).get_n_leaves()) == (3, 1)


@pytest.mark.parametrize(
    ("depth", "on_training", "on_test"),
    [(None, 426, range(129, 139)), (4, 421, range(132, 140))],  # ties decide within these ranges
)
def test_breast_cancer(depth, on_training, on_test):
    """The data are Wolberg, Street and Mangasarian's, as scikit-learn ships them."""
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=42)
    model = DecisionTreeClassifier(max_depth=depth).fit(X, y)
    assert X.columns[model.tree_.feature[0]] == "worst radius"
    assert model.tree_.threshold[0] == approx(16.795)
    assert np.sum(model.predict(X) == y) == on_training
    assert np.sum(model.predict(X_test) == y_test) in on_test


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@pytest.mark.parametrize("counts", [(9, 5), (3, 2), (7, 4)])
def test_a_column_of_ids_leaves_a_remainder_of_exactly_0(criterion, counts):
    y = np.repeat([0, 1], counts)
    ids = [[f"day {i}"] for i in range(len(y))]
    assert ops.score_features(pd.DataFrame(ids, dtype="category"), y, criterion).remainder[0] == 0
