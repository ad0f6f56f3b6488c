"""Input is judged on a cluster as a whole, as it is in one process."""

import numpy as np
import pandas as pd
import pytest

from clusters import CUTS, N_ROWS, fit_both_ways, frame, numbers, spread
from histree import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_gaps_in_y_are_counted_and_placed_among_all_rows(client, kind):
    X, _, y = numbers()
    y = np.where(np.isin(np.arange(N_ROWS), [100, 101, 599]), np.nan, y)
    with pytest.raises(ValueError, match="NaN in 3 of 600 rows, first at position 100 "):
        kind().fit(spread(X, CUTS), spread(y, CUTS))


def test_doubtful_text_is_pointed_out_to_the_client(client):
    X, _, y = frame()
    X["who"] = [f"user {i}" for i in range(N_ROWS)]
    X["shop"] = [f"shop {i % 200}" for i in range(N_ROWS)]  # all different in the first partition
    with pytest.warns(UserWarning, match="'who' .* nearly all of the 600 values") as caught:
        DecisionTreeClassifier(max_depth=1).fit(spread(X, CUTS), y)
    assert len(caught) == 1


def test_parts_that_multiply_are_refused(client, monkeypatch):
    monkeypatch.setattr("histree.growing.row_parts.FREE_PARTS_A_ROW", 1)
    monkeypatch.setattr("histree.growing.row_parts.MAX_PARTS", 1000)
    X = pd.DataFrame({"x": [f"category {i % 20}" if i % 3 else None for i in range(N_ROWS)]})
    with pytest.raises(ValueError, match="column 'x' would send 200 rows"):
        ID3Classifier().fit(spread(X, CUTS), np.arange(N_ROWS) % 2)


def test_rows_of_no_weight_count_for_nothing(client):
    X, _, y = frame()
    weights = ((X["town"] != "B") & ((y > 0) | (np.arange(N_ROWS) % 3 > 0))).to_numpy() * 1.0
    model = fit_both_ways(ID3Classifier(class_weight="balanced", max_depth=2), X, y, weights)
    assert model.categories_[2] == ["C", "D", "Oslo"]
    assert model.tree_.value[0, 0] == pytest.approx([1 / 3] * 3)


def test_labels_and_unknown_categories_at_prediction(client):
    X, _, y = frame()
    X = X.set_axis([2023, 2024, 2025], axis=1)
    model = fit_both_ways(DecisionTreeClassifier(max_depth=3, handle_unknown="error"), X, y)
    swapped = spread(X.iloc[:, ::-1], CUTS)
    np.testing.assert_array_equal(model.predict(swapped).compute(), model.predict(X))
    with pytest.raises(ValueError, match=r"'oslo' \(nearest known: 'Oslo'\)"):
        model.predict(spread(X.replace("Oslo", "oslo"), CUTS)).compute()


def test_one_category_against_the_missing_rows(client):
    X = pd.DataFrame({"x": ["k", "k", None] * 200})
    assert fit_both_ways(ID3Classifier(missing="learn"), X, X["x"].isna()).get_n_leaves() == 2
