"""Seeded synthetic data, for the suite and the race. The default sizes are the race's."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Workload(NamedTuple):
    """Float targets mean regression; integers, from 0, are classes."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def binary(n_rows: int = 1_000_000) -> Workload:
    """HIGGS-like: 21 raw + 7 derived float32 columns, interactions, noisy labels."""
    rng = np.random.default_rng(0)
    size = _with_test_rows(n_rows)
    X = rng.standard_normal((size, 28), dtype=np.float32)
    column = X.T
    signal = (
        1.2 * column[0] * column[1]
        + np.sin(2 * column[2])
        + 0.6 * (column[3] ** 2 - 1)
        + 0.8 * column[4]
        + 1.0 * (column[5] > 0.5) * column[6]
        - 0.7 * (np.abs(column[7] - column[8]) - 1.13)
        + 0.25 * X[:, 9:15].sum(axis=1)
    )
    for k in range(7):  # derived "invariant mass" columns, correlated with the raw ones
        column[21 + k] = np.hypot(column[k] + column[k + 1], 0.7 * column[21 + k])
    for k in (4, 9, 13, 17):  # heavy-tailed momenta
        column[k] = np.exp(0.6 * column[k])
    y = signal + 0.5 * rng.logistic(size=size) > 0
    y ^= rng.random(size) < 0.05
    return _split(X, y.astype(np.int32), n_rows)


def multiclass(n_rows: int = 500_000) -> Workload:
    """Covertype-like: 10 continuous + 4 + 40 one-hot columns, 7 imbalanced classes."""
    rng = np.random.default_rng(1)
    size = _with_test_rows(n_rows)
    Z = rng.standard_normal((size, 10), dtype=np.float32)
    area = rng.choice(4, size, p=[0.45, 0.05, 0.44, 0.06])
    frequency = 1 / np.arange(1, 41)
    soil = rng.choice(40, size, p=frequency / frequency.sum())
    X = np.zeros((size, 54), dtype=np.float32)
    X[:, :10] = Z * np.geomspace(280, 8, 10) + np.geomspace(3000, 100, 10)
    X[np.arange(size), 10 + area] = 1
    X[np.arange(size), 14 + soil] = 1
    logits = Z @ (rng.standard_normal((10, 7)) * 2 * 0.65 ** np.arange(10)[:, None])
    logits += np.sin(2 * Z[:, 1:4] * Z[:, 4:7]) @ rng.standard_normal((3, 7)) * 0.7
    logits += rng.standard_normal((4, 7))[area] + rng.standard_normal((40, 7))[soil]
    logits += np.array([2.5, 3.0, 0.5, -2.0, -1.0, -0.5, 0.0])
    y = (logits + 0.5 * rng.gumbel(size=(size, 7))).argmax(axis=1)
    return _split(X, y.astype(np.int32), n_rows)


def regression(n_rows: int = 1_000_000, n_features: int = 50) -> Workload:
    """Friedman-1: 5 informative float32 columns, the rest noise, and unit Gaussian noise in y."""
    rng = np.random.default_rng(2)
    X = rng.random((_with_test_rows(n_rows), n_features), dtype=np.float32)
    a, b, c, d, e = X.T[:5]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    y += rng.standard_normal(len(X), dtype=np.float32)
    return _split(X, y, n_rows)


def noise(n_rows: int = 1_000_000) -> Workload:
    """A target that has nothing to do with the 28 float32 columns."""
    rng = np.random.default_rng(4)
    X = rng.standard_normal((_with_test_rows(n_rows), 28), dtype=np.float32)
    return _split(X, rng.standard_normal(len(X)), n_rows)


def rule(n_rows: int = 1_000_000) -> Workload:
    """Two of 28 float32 columns decide the class, and a tenth of the labels are flipped."""
    rng = np.random.default_rng(5)
    X = rng.standard_normal((_with_test_rows(n_rows), 28), dtype=np.float32)
    y = ((X[:, 0] > 0) & (X[:, 1] > -0.5)) ^ (rng.random(len(X)) < 0.1)
    return _split(X, y.astype(np.int32), n_rows)


def one_hot(n_rows: int = 200_000) -> Workload:
    """10 continuous float32 columns, and 5 of 100 uneven categories as 500 one-hot columns."""
    rng = np.random.default_rng(6)
    size = _with_test_rows(n_rows)
    X = np.zeros((size, 510), dtype=np.float32)
    X[:, :10] = rng.standard_normal((size, 10))
    logits = X[:, 0] * X[:, 1] + X[:, 2] + rng.standard_normal(size)
    frequency = 1 / np.arange(1, 101)
    for first in range(10, 510, 100):
        category = rng.choice(100, size, p=frequency / frequency.sum())
        X[np.arange(size), first + category] = 1
        logits += 0.5 * rng.standard_normal(100)[category]
    return _split(X, (logits > 0).astype(np.int32), n_rows)


def graded(n_rows: int, n_features: int, n_classes: int) -> Workload:
    """`regression`, with its target cut into classes of equal size."""
    X, y, X_test, y_test = regression(n_rows, n_features)
    cuts = np.quantile(y, np.arange(1, n_classes) / n_classes)
    return Workload(X, np.searchsorted(cuts, y), X_test, np.searchsorted(cuts, y_test))


SYNTHETIC = {"binary": binary, "regression": regression, "multiclass": multiclass}
NOISY = {"noise": noise, "rule": rule}
GENERATED = SYNTHETIC | NOISY | {"one_hot": one_hot}


def with_gaps(data: Workload, share: float = 0.1) -> Workload:
    """Erase some of the training values."""
    is_erased = np.random.default_rng(3).random(data.X.shape, np.float32) < share
    return data._replace(X=np.where(is_erased, np.float32("nan"), data.X))


def worst_case(name: str, n_rows: int = 200_000) -> tuple[np.ndarray, np.ndarray, str]:
    """Return X, y and a criterion that are hard for bins, bounds or the cache."""
    rng, (X, y, _, _) = np.random.default_rng(4), binary(n_rows)
    if name == "pure noise":
        y = rng.permutation(y)
    elif name == "sorted rows":
        order = np.argsort(X[:, 4])
        X, y = X[order], y[order]
    elif name == "one heavy value":
        X = np.where(rng.random(X.shape) < 0.95, np.float32(0), X)
    elif name == "100 classes":
        X, y, _, _ = graded(n_rows, 28, 100)
    elif name == "wide":
        X, y, _, _ = graded(n_rows // 100, n_rows // 10, 2)
    elif name == "float64":
        X = X + rng.normal(0, 1e-9, X.shape)
    elif name == "Fortran order":
        X = np.asfortranarray(X)
    return X, y, "entropy" if name == "entropy" else "gini"


WORST_CASES = [
    "pure noise",
    "sorted rows",
    "one heavy value",
    "100 classes",
    "wide",
    "float64",
    "Fortran order",
    "entropy",
]


def variant(name: str, n_rows: int = 200_000) -> tuple[np.ndarray, np.ndarray, dict]:
    """Return X, y and the options of a regression tree that is not the usual one."""
    rng, (X, y, _, _) = np.random.default_rng(7), regression(n_rows)
    if name == "monotonic":  # true of the first in part, of the next in full, of the last never
        return X, y, {"monotonic_cst": [1, 0, 0, 1, -1] + [0] * (X.shape[1] - 5)}
    if name == "poisson":
        return X, rng.poisson(np.exp(y / 5 - 3)).astype(np.float64), {"criterion": "poisson"}
    if name == "five outputs":
        others = X[:, 5:15] @ rng.standard_normal((10, 4)) + rng.standard_normal((n_rows, 4))
        return X, np.column_stack([y, 3 * others]), {}
    return X, y, {"criterion": name}


VARIANTS = ["monotonic", "poisson", "five outputs", "absolute_error"]


def words(n_rows: int = 20_000, n_features: int = 50_000) -> tuple[sparse.csr_array, np.ndarray]:
    """A sparse float32 X with 0.2% stored, and two classes that a tenth of its columns tell."""
    rng = np.random.default_rng(8)
    X = sparse.random_array((n_rows, n_features), density=0.002, dtype=np.float32, rng=rng).tocsr()
    effects = rng.standard_normal(n_features) * (rng.random(n_features) < 0.1)
    return X, (X @ effects + 0.5 * rng.standard_normal(n_rows) > 0).astype(np.int32)


def count_classes(y: np.ndarray) -> int:
    """Return the number of classes, or 0 for regression."""
    return 0 if y.dtype.kind == "f" else int(y.max()) + 1


def score(predicted: np.ndarray, y: np.ndarray) -> float:
    """Return the accuracy, or R² for regression."""
    if count_classes(y):
        return float(np.mean(predicted == y))
    return float(1 - np.mean((predicted - y) ** 2) / y.var())


def loss(model, data: Workload) -> float:
    """Return the mean squared error on the test rows, or the log loss."""
    if data.y.dtype.kind == "f":
        return float(np.mean((model.predict(data.X_test) - data.y_test) ** 2))
    shares = model.predict_proba(data.X_test)
    return float(-np.log(shares[np.arange(len(shares)), data.y_test]).mean())


def _with_test_rows(n_rows: int) -> int:
    return n_rows + n_rows // 5


def _split(X: np.ndarray, y: np.ndarray, n_rows: int) -> Workload:
    return Workload(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])
