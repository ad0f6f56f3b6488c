"""The pictures of contributions show the figures, in histree's plots and in shap's."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from histree import DecisionTreeRegressor, HistGradientBoostingClassifier, RandomForestClassifier
from mixed_frames import draw_case

pytestmark = pytest.mark.usefixtures("_no_screen")


def labels_of(ax):
    ax.figure.savefig(io.BytesIO(), dpi=30)  # which fails if a name is taken for mathematics
    return [label.get_text() for label in ax.get_yticklabels()]


def explained(kind, labels, n_rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["$a_$", "b", "c", "d"])
    X["plan"] = rng.choice(np.array(["basic", "plus", None]), n_rows)
    X["joined"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9, n_rows), "D")
    score = 3 * X["$a_$"] + X.b + 2 * (X.plan == "plus") + X.c * X.d
    y = np.array(labels)[score.argsort().argsort() * len(labels) // n_rows]
    model = kind(random_state=0).fit(X[:120], y[:120])
    return model, X, model.explain(X, method="shapley")


def test_a_waterfall_leads_from_the_baseline_to_the_result():
    model, X, found = explained(RandomForestClassifier, ["x", "y", "z"])
    ax = found.plot(3, class_label="z", max_features=2)
    labels, bars = labels_of(ax), ax.patches
    assert [labels[0], *labels[3:]] == ["baseline", "4 other features", "result"]
    assert labels[1] == f"$a_$ = {round(X.iloc[3, 0], 4)}"
    assert bars[0].get_width() == pytest.approx(found.contributions[3, 0, 2])
    edges = [found.baseline[2], *(bar.get_x() + bar.get_width() for bar in bars)]
    assert_allclose([bar.get_x() for bar in bars], edges[:-1])
    assert edges[-1] == pytest.approx(model.predict_proba(X)[3, 2])
    assert ax.get_xlabel() == "Probability of z"


def test_a_beeswarm_has_a_dot_for_each_row_up_to_a_limit():
    _, _, found = explained(HistGradientBoostingClassifier, ["no", "yes"])
    ax = found.plot()
    for name, dots in zip(labels_of(ax), ax.collections, strict=False):
        expected = found.contributions[:, found.feature_names.index(name)]
        assert_allclose(np.sort(dots.get_offsets()[:, 0]), np.sort(expected))
    assert labels_of(ax)[0] == "$a_$"
    assert [key.get_text() for key in ax.get_legend().get_texts()] == ["a category", "missing"]
    assert ax.get_xlabel() == "Contribution to the log-odds of yes"
    ax = explained(HistGradientBoostingClassifier, ["no", "yes"], 2500)[2].plot(max_features=1)
    assert labels_of(ax) == ["$a_$", "5 other features"]
    assert ax.get_title("left") == "2,000 of 2,500 rows"


def test_many_classes_are_stacked_with_a_legend():
    names = [f"_${letter}_$" for letter in "abcdefghijkl"]
    _, _, found = explained(RandomForestClassifier, names)
    ax = found.plot(ax=plt.subplots()[1])
    assert len(labels_of(ax)) == 6
    *own, rest = (key.get_text() for key in ax.get_legend().get_texts())
    assert set(own) < set(names)
    assert rest == "2 other classes"
    total = sum(bar.get_width() for bar in ax.patches)
    assert total == pytest.approx(abs(found.contributions).mean(axis=0).sum())


@pytest.mark.filterwarnings("ignore:No installed font", "error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_columns_of_every_kind_are_drawn(seed):
    model, _, X = draw_case("surrogate_regressor", seed)
    found = model.explain(X, method="shapley")
    assert set(labels_of(found.plot())) == set(X.columns)
    assert labels_of(found.plot(-1))[-1] == "result"


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_a_model_without_a_split_is_drawn():
    found = DecisionTreeRegressor().fit([[0]], [0]).explain([[np.nan]])
    assert labels_of(found.plot(0)) == ["baseline", "result"]
    assert labels_of(found.plot()) == ["feature_0"]


def test_shaps_plots_take_text_times_and_gaps():
    import shap

    _, X, found = explained(RandomForestClassifier, ["no", "yes"])
    found.feature_names[0] = "a"  # shap does take a name for mathematics
    both, own = found.to_shap(), found.to_shap(class_label="yes")
    assert_allclose(both[:, :, "yes"].values, own.values)
    assert own[:, "plan"].data.tolist() == X.plan.fillna("missing").tolist()
    assert own[:, "joined"].data.tolist() == X.joined.dt.strftime("%Y-%m-%d").tolist()
    for plot, shown in (shap.plots.waterfall, own[0]), (shap.plots.beeswarm, own):
        plt.figure()
        plot(shown, show=False)
        assert any("plan" in label for label in labels_of(plt.gcf().axes[0]))
    ax = shap.plots.scatter(own[:, "plan"], show=False)
    assert {label.get_text() for label in ax.get_xticklabels()} == {"basic", "missing", "plus"}
