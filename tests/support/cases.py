"""Seeded random problems of the kinds that break tree learners, and ways to compare trees."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pytest

from histree import DecisionTreeClassifier, DecisionTreeRegressor

CRITERIA = ["gini", "entropy", "squared_error"]
FOR_TARGETS = ["squared_error", "poisson", "absolute_error"]
ALL_CRITERIA = list(dict.fromkeys(CRITERIA + FOR_TARGETS))


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    criterion: str

    def fit_model(self, **parameters):
        return estimator(self.criterion, **parameters).fit(self.X, self.y, self.weights)

    def fit(self, **parameters):
        return self.fit_model(**parameters).tree_

    def take(self, rows):
        weights = None if self.weights is None else self.weights[rows]
        return self._replace(X=self.X[rows], y=self.y[rows], weights=weights)


def estimator(criterion, **parameters):
    kind = DecisionTreeRegressor if criterion in FOR_TARGETS else DecisionTreeClassifier
    return kind(criterion=criterion, **parameters)


def random_column(rng, n):
    column = [
        lambda: rng.normal(size=n),
        lambda: rng.normal(size=n).round(1),
        lambda: rng.standard_cauchy(size=n) ** 3,
        lambda: rng.integers(0, rng.integers(1, 6), n).astype(float),
        lambda: np.where(rng.random(n) < 0.8, 0.0, rng.exponential(size=n)),
        lambda: 1.7e9 + rng.integers(0, n, n),
        lambda: np.sort(rng.random(n)) * 1e-200,
        lambda: rng.choice([-np.inf, -1e308, -0.0, 0.0, 5e-324, 1.0, 1.7e308, np.inf], n),
    ][rng.integers(8)]()
    column[rng.random(n) < rng.choice([0, 0, 0, 0.05, 0.5, 0.97])] = np.nan
    return column


def random_case(seed, criterion, n_rows, *, is_whole=False):
    """Draw a case. If `is_whole`, weights and targets are small integers, so ties are exact."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([random_column(rng, n_rows) for _ in range(rng.integers(1, 5))])
    if rng.random() < 0.3:
        X = np.column_stack([X, X[:, 0] * rng.choice([-1, 1])])
    ranks = np.argsort(np.argsort(X[:, rng.integers(X.shape[1])], kind="stable")) / n_rows
    signal = np.sin(rng.uniform(1, 12) * ranks) + rng.choice([0, 0.3, 5]) * rng.normal(size=n_rows)
    if criterion == "poisson":
        rates = rng.choice([0.2, 3, 500]) * np.exp(np.tanh(signal))
        y = rng.poisson(rates) / (
            1 if is_whole or rng.random() < 0.5 else rng.uniform(0.01, 1, n_rows)
        )
        y[0] += 1  # that row always has a weight
    elif criterion not in FOR_TARGETS:
        n_classes = rng.choice([2, 2, 3, 7])
        y = np.digitize(signal, np.quantile(signal, np.sort(rng.random(n_classes - 1))))
    elif is_whole:
        y = np.round(2 * signal)
    else:
        y = [signal, 1e8 + signal, signal * rng.standard_cauchy(n_rows) ** 3][rng.integers(3)]
    integer_weights = np.maximum(rng.integers(0, 4, n_rows), np.arange(n_rows) == 0)
    options = [None, integer_weights, rng.random(n_rows), rng.lognormal(0, 3, n_rows)]
    if criterion == "squared_error" and not is_whole and rng.random() < 0.2:
        y = np.exp(9 * np.tanh(signal))  # the light rows carry the large targets
        return Case(X, y, y**-2, criterion)
    return Case(X, y, options[rng.integers(2 if is_whole else 4)], criterion)


def with_outputs(case, seed, n_outputs):
    """Add outputs to a case: some that follow a feature, and some that are noise or constant."""
    rng = np.random.default_rng(seed)
    outputs = [case.y]
    for _ in range(n_outputs - 1):
        ranks = np.argsort(np.argsort(case.X[:, rng.integers(case.X.shape[1])], kind="stable"))
        own = [np.sort(case.y)[ranks], rng.permutation(case.y), np.ones_like(case.y)][
            rng.choice([0, 0, 1, 2])
        ]
        if case.criterion in FOR_TARGETS:
            own = own + (rng.choice([0, 0, 1e9]) if case.criterion != "poisson" else 0)
        outputs.append(own if case.criterion in FOR_TARGETS else own % rng.integers(2, 5))
    return case._replace(y=np.column_stack(outputs))


def random_frame(seed, criterion, n_rows, most_categories=7, n_unused=0):
    """Draw a frame of numbers and categories with gaps, and whole targets and weights.

    Each categorical column also declares `n_unused` categories that no row has.
    """
    pd = pytest.importorskip("pandas")  # a bare GPU machine may lack it

    rng = np.random.default_rng(seed)
    case, columns = random_case(seed, criterion, n_rows, is_whole=True), {}
    for i, numbers in enumerate(case.X.T[:2]):
        n_categories = rng.integers(2, most_categories + 1)
        codes = (
            np.where(rng.random(n_rows) < 0.4, case.y, rng.integers(0, 99, n_rows)) % n_categories
        )
        codes[rng.random(n_rows) < rng.choice([0, 0.1, 0.5])] = -1
        categories = rng.permutation(
            [f"category {j}" for j in range(n_categories + rng.integers(2))]
        )
        categories = [*categories, *(f"unused {j}" for j in range(n_unused))]
        columns |= {
            f"x{i}": numbers,
            f"c{i}": pd.Categorical.from_codes(codes.astype(int), categories),
        }
    return pd.DataFrame(columns)[rng.permutation(list(columns))], case.y, case.weights


def assert_same_tree(tree, other, *, ignore=()):
    """Assert that two trees are equal bit for bit."""
    for field in dataclasses.fields(tree):
        if field.name not in ignore:
            ours, theirs = (np.asarray(getattr(t, field.name)) for t in (tree, other))
            np.testing.assert_array_equal(ours, theirs, err_msg=field.name, strict=True)
            assert ours.tobytes() == theirs.tobytes(), field.name
