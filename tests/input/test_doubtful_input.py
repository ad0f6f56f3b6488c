"""Input that is probably not what the user meant gets a message that says what to do."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.model_selection import KFold, TimeSeriesSplit

from drawing import SEEDS, for_random
from every_model import each_classifier, each_model
from histree import DecisionTreeClassifier, DecisionTreeRegressor, ops
from histree.pruning import CostComplexity

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DAYS = pd.date_range("2024-02-20 08:30", periods=40, freq="101h", tz="UTC").repeat(3)
Y = np.arange(len(DAYS)) % 2
SIX = np.arange(6.0)[:, None]


def only_warning(call, match):
    with pytest.warns(UserWarning, match=match) as caught:
        call()
    assert len(caught) == 1
    return caught[0]


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%b %Y"),
        *("%Y-%m", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f%z", "%m/%d/%Y %I:%M %p"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%Y年%m月%d日", "%H:%M", "%d.%m.%y", "%Y-%b-%d"),
        *("%Y-%m-%d %H:%M:%S EST", "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S +0000"),
        *("%d%b%Y:%H:%M:%S", "%Y%m%dT%H%M%S"),
    ],
)
def test_dates_left_as_text_are_pointed_out(layout):
    X = pd.DataFrame({"when": [*DAYS[1:].strftime(layout), "n/a"]})
    only_warning(lambda: DecisionTreeClassifier().fit(X, Y), "'when' .* like dates .*to_datetime")


@each_model
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_text_that_is_nearly_all_different_is_pointed_out(make, frame):
    names = [None if i % 3 == 0 else f"user {min(i, 115)}" for i in range(len(Y))]
    only_warning(lambda: make().fit(frame({"who": names}), Y), "'who' .* different.* Drop it")


def test_ordinary_or_declared_categories_get_no_warning():
    ids, days = [f"user {i}" for i in range(len(Y))], DAYS.strftime("%F")
    X = pd.DataFrame({"id": ids, "day": days})
    DecisionTreeClassifier().fit(X.astype("category"), Y)
    DecisionTreeClassifier(categorical_features=["id", "day"]).fit(X, Y)
    DecisionTreeClassifier().fit(X[["id"]][:19], Y[:19])
    ordinary = {"month": DAYS.strftime("%B"), "pairs": np.repeat(ids[:60], 2)}
    ordinary["age"] = np.resize(["18-24", "25-34", "35-44"], len(Y))
    assert DecisionTreeClassifier().fit(pd.DataFrame(ordinary), Y).n_features_in_ == 3


GAPS = [0, 1, 0, None, 1, None]
WHERE = "in 2 of 6 rows, first at position 3 "


@each_model
@pytest.mark.parametrize(
    "y",
    [
        GAPS,
        np.array(GAPS, float),
        np.ma.masked_invalid(np.array(GAPS, float)),
        pd.Series(GAPS, index=range(10, 16), dtype="Int64"),
        pd.Series(GAPS, dtype="boolean"),
        pd.Series(GAPS, dtype="category"),
        pl.Series(GAPS),
        pa.array(GAPS),
    ],
    ids=lambda y: f"{type(y).__name__} {getattr(y, 'dtype', '')}",
)
def test_gaps_in_y_are_counted_and_placed(make, y):
    with pytest.raises(ValueError, match=WHERE):
        make().fit(SIX, y)
    with pytest.raises(ValueError, match=WHERE):
        make().fit(SIX, Y[:6]).score(SIX, y)


@each_classifier
@pytest.mark.parametrize(
    "hold",
    [
        list,
        pd.Series,
        pl.Series,
        lambda y: pd.to_datetime(pd.Series(y)),
        lambda y: np.array(y, np.dtypes.StringDType(na_object=None)),
    ],
)
def test_gaps_among_other_labels(make, hold):
    with pytest.raises(ValueError, match=f"missing labels {WHERE}"):
        make().fit(SIX, hold([None if v is None else f"202{v}" for v in GAPS]))


@pytest.mark.parametrize("hold", [list, tuple])
def test_nan_among_text_does_not_become_a_class(hold):
    with pytest.raises(ValueError, match=f"missing labels {WHERE}"):
        DecisionTreeClassifier().fit(SIX, hold(np.nan if v is None else f"c{v}" for v in GAPS))


@pytest.mark.parametrize("bad", ["Total", "", pd.NA])
def test_what_is_no_number_is_counted_and_placed(bad):
    values = pd.Series([bad if v is None else 1 for v in GAPS])
    for y, weights in (values, None), (Y[:6], values):
        with pytest.raises(ValueError, match=WHERE):
            DecisionTreeRegressor().fit(SIX, y, weights)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1])
def test_bad_weights_are_counted_and_placed(place, bad):
    weights = np.array([bad if v is None else 1.0 for v in GAPS])
    with pytest.raises(ValueError, match=f"sample_weight .*{WHERE}"):
        DecisionTreeRegressor().fit(place(SIX), place(Y[:6]), place(weights))


@pytest.mark.filterwarnings("error")
def test_a_regressor_scores_a_column_of_targets():
    X = pd.DataFrame({"x": [0.0, 1, 2]})
    assert DecisionTreeRegressor().fit(X, X["x"]).score(X, X) == 1


def test_a_bad_class_weight_is_named():
    with pytest.raises(ValueError, match="class_weight contains NaN for 'b'"):
        DecisionTreeClassifier(class_weight={"b": np.nan}).fit(SIX, list("ababab"))


@pytest.mark.parametrize(
    "call",
    [
        lambda X: ops.best_split(X, [0, 1], "gini"),
        lambda X: ops.score_thresholds(X, [0, 1], "gini"),
        ops.bin_features,
    ],
)
@pytest.mark.parametrize(
    "x", [["a", "b"], pd.Categorical([1, 2]), pd.period_range("2024", None, 2)]
)
def test_ops_that_take_only_numbers_say_so(call, x):
    with pytest.raises((ValueError, TypeError), match=r"'x' .* takes only numbers") as caught:
        call(pd.DataFrame({"x": x}))
    assert "categorical_features" not in str(caught.value)


def noisy_rows(seed=0, n_rows=600):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.standard_cauchy(n_rows)})
    return X, X["a"].to_numpy() + rng.normal(size=n_rows)


@pytest.mark.parametrize("pruning", ["cost_complexity", CostComplexity(cv=3)])
def test_rows_sorted_by_the_target_are_pointed_out(pruning):
    X, y = noisy_rows()
    X, y, match = X.iloc[np.argsort(y)], np.sort(y), r"differ in y.*KFold\(5, shuffle=True"
    warning = only_warning(lambda: DecisionTreeRegressor(pruning=pruning).fit(X, y), match)
    assert warning.filename == __file__
    only_warning(lambda: DecisionTreeRegressor().fit(X, y).prune(pruning, X, y), match)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_rows_sorted_by_time_are_pointed_out(kind):
    X, y = noisy_rows()
    X["day"] = pd.date_range("2024", periods=len(X))
    model = kind(pruning="cost_complexity")
    only_warning(lambda: model.fit(X, y > 0), "differ in column 'day'.*TimeSeriesSplit")
    for chosen in KFold(5, shuffle=True, random_state=0), TimeSeriesSplit(), KFold(5):
        model.set_params(pruning=CostComplexity(cv=chosen)).fit(X, y > 0)


@for_random(20, seed=SEEDS, n_rows=[5, 30, 300, 3000])
def test_shuffled_rows_get_no_warning(seed, n_rows):
    model = DecisionTreeRegressor(pruning="cost_complexity", max_depth=2)
    assert model.fit(*noisy_rows(seed, n_rows)).pruning_table_.is_chosen.any()


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer, load_diabetes])
def test_well_known_tables_get_no_warning(load):
    kind = DecisionTreeRegressor if load is load_diabetes else DecisionTreeClassifier
    assert kind(pruning="cost_complexity").fit(*load(return_X_y=True)).get_n_leaves() > 1
