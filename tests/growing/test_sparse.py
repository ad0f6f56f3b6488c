"""A sparse matrix gives the trees of its dense twin."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import histree
from cases import ALL_CRITERIA, FOR_TARGETS, assert_same_tree, estimator, random_case, with_outputs
from drawing import SEEDS, for_random

OPTIONS = [
    {},
    {},
    {"max_features": 1},
    {"max_features": 0.3},
    {"splitter": "random"},
    {"splitter": "random", "max_features": 2},
    {"min_samples_leaf": 4, "min_weight_fraction_leaf": 0.02},
    {"max_leaf_nodes": 7},
    {"min_impurity_decrease": 1e-3},
    {"pruning": "reduced_error"},
]


@pytest.mark.parametrize("criterion", ALL_CRITERIA)
@for_random(
    200,
    seed=SEEDS,
    n_rows=range(12, 120),
    share=[0.03, 0.3, 0.9],
    n_copies=[1, 12],
    y_has=["one output", "one output", "directions", "two outputs"],
    options=OPTIONS,
)
def test_the_tree_is_that_of_the_dense_twin(
    criterion, seed, n_rows, share, n_copies, y_has, options
):
    rng = np.random.default_rng(seed)
    case = random_case(seed, criterion, n_rows)
    X = np.tile(case.X, n_copies)
    case = case._replace(X=np.where(rng.random(X.shape) < share, X, 0.0))
    if y_has == "two outputs":
        case = with_outputs(case, seed, 2)
    elif y_has == "directions":
        options = options | {"monotonic_cst": rng.integers(-1, 2, X.shape[1])}
        case = case if criterion in FOR_TARGETS else case._replace(y=case.y % 2)
    stored = sparse.csr_array(case.X)
    model = case._replace(X=stored).fit_model(random_state=seed, **options)
    assert_same_tree(model.tree_, case.fit(random_state=seed, **options))
    assert_array_equal(model.apply(stored), model.apply(case.X))
    assert_array_equal(model.tree_.apply(stored), model.apply(case.X))


def words(n_rows=300, n_features=80, share=0.1):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n_rows, n_features), density=share, random_state=rng, format="csr")
    X.data = rng.integers(1, 6, X.nnz).astype(float)
    return X, X @ rng.normal(size=n_features) + rng.normal(size=n_rows)


def with_duplicates_and_zeros(X):
    """Return the same values, with unsorted rows in which each is stored in three parts."""
    ends = [slice(*pair) for pair in zip(X.indptr[:-1], X.indptr[1:], strict=True)]
    indices = np.concatenate([np.tile(X.indices[own][::-1], 3) for own in ends])
    data = np.concatenate([np.outer([3, 0, -2], X.data[own][::-1]).ravel() for own in ends])
    return sparse.csr_array((data, indices, 3 * X.indptr), X.shape)


def with_long_indices(X):
    X = X.tocsc()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = {
    name: lambda X, name=name: X.asformat(name) for name in ["csc", "coo", "lil", "dok", "bsr"]
}
FORMS |= {str(kind): lambda X, kind=kind: X.astype(kind) for kind in map(np.dtype, "fbBq")}
FORMS |= {
    "matrix": sparse.csr_matrix,
    "untidy": with_duplicates_and_zeros,
    "long indices": with_long_indices,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_and_is_left_as_it_is(form):
    X, y = words()
    given = FORMS[form](X)
    arrays = [array for array in vars(given).values() if isinstance(array, np.ndarray)]
    for array in arrays * (form != "lil"):  # scipy itself cannot convert a read-only one of those
        array.flags.writeable = False
    model = estimator("squared_error").fit(given, y)
    assert_same_tree(model.tree_, estimator("squared_error").fit(X.toarray(), y).tree_)
    assert_array_equal(model.predict(given), model.predict(X.toarray()))


@pytest.mark.parametrize(
    "model",
    [
        histree.RandomForestClassifier(8, oob_score=True, max_samples=0.3, random_state=0),
        histree.RandomForestRegressor(8, max_features="sqrt", random_state=0),
        histree.AdaBoostClassifier(n_estimators=4, random_state=0),
        histree.DecisionTreeClassifier(pruning="cost_complexity"),
        histree.DecisionTreeClassifier(pruning="error_based"),
    ],
    ids=repr,
)
def test_models_are_those_of_the_dense_twin(model):
    X, y = words()
    y = y if isinstance(model, histree.RandomForestRegressor) else y > np.median(y)
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    expected = (
        getattr(model.fit(X.toarray(), y), method)(X.toarray()),
        vars(model).get("oob_score_"),
    )
    assert_array_equal(getattr(model.fit(X, y), method)(X), expected[0])
    assert vars(model).get("oob_score_") == expected[1]


@pytest.mark.parametrize(
    "model",
    [
        histree.DecisionTreeRegressor(missing="surrogate"),
        histree.DecisionTreeRegressor(missing="fractional", max_depth=5),
        histree.HistGradientBoostingRegressor(max_iter=3),
    ],
    ids=repr,
)
def test_any_numeric_model_predicts_for_sparse_rows(model):
    X, y = words()
    X.data[::7] = np.nan
    assert_array_equal(model.fit(X.toarray(), y).predict(X), model.predict(X.toarray()))


def test_rows_are_explained():
    X, y = words()
    model = estimator("squared_error", max_depth=3).fit(X, y)
    assert_array_equal(model.explain(X).contributions, model.explain(X.toarray()).contributions)


def test_memory_goes_by_the_stored_values():
    X, y = words(3000, 100_000, share=2e-4)  # 2.4 GB if it were dense
    model = histree.RandomForestClassifier(2, max_depth=20, n_jobs=1)
    model.fit(X[:20], y[:20] > 0).predict(X[:20])  # which loads the kernels
    tracemalloc.start()
    model.fit(X, y > 0).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * X.nnz + 200 * X.shape[1]


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (histree.DecisionTreeRegressor(missing="surrogate"), ValueError, "needs missing='learn'"),
        (histree.DecisionTreeRegressor(splitter="hist"), ValueError, "'hist' is not supported"),
        (histree.DecisionTreeRegressor(categorical_features=[0]), ValueError, "Leave it unset"),
        (histree.RandomForestRegressor(device="cuda"), ValueError, "not supported for a sparse X"),
        (histree.ID3Regressor(), TypeError, "Sparse input is not supported"),
        (histree.HistGradientBoostingRegressor(), TypeError, "Sparse input is not supported"),
    ],
    ids=lambda value: "" if isinstance(value, type | str) else repr(value),
)
def test_refusals(model, error, message):
    with pytest.raises(error, match=message):
        model.fit(*words())


def test_bad_matrices_are_refused():
    X, y = words()
    model = estimator("squared_error").fit(X, y)
    with pytest.raises(ValueError, match="79 features"):
        model.predict(X[:, 1:])
    with pytest.raises(ValueError, match="Complex"):
        model.fit(X * 1j, y)
    with pytest.raises(ValueError, match="2D"):
        model.predict(sparse.coo_array(y))
    with pytest.raises(ValueError, match="equal as 64-bit floats"):
        model.fit(sparse.csr_array([[2**60], [2**60 + 1]]), [0, 1])
    with pytest.raises(TypeError, match="columns that are not numeric"):
        estimator("gini").fit(pd.DataFrame({"a": list("xy")}), [0, 1]).predict(X[:, :1])
    X.indices[3] = 80
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        model.predict(X)


def test_gradient_boosting_refuses_sparse_validation_rows():
    X, y = words()
    with pytest.raises(TypeError, match="not support a sparse X_val"):
        histree.HistGradientBoostingClassifier().fit(X.toarray(), y > 0, X_val=X, y_val=y > 0)
