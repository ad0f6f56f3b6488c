"""Predict for a single row, where reading the frame is all of the cost."""

import numpy as np
import pandas as pd

from histree import DecisionTreeClassifier

_CATEGORIES, _COLUMNS = 100_000, 10_000


def _many_values(dtype: str) -> pd.DataFrame:
    return pd.DataFrame({"shop": [f"shop {i}" for i in range(_CATEGORIES)] * 2}, dtype=dtype)


def _many_columns(has_text: bool) -> pd.DataFrame:
    X = pd.DataFrame(np.random.default_rng(0).random((20, _COLUMNS))).add_prefix("x")
    return X.assign(x5000=["a", "b"] * 10) if has_text else X


# Each second frame should take about as long as the plain one before it.
FRAMES = {
    "100,000 texts": lambda: _many_values("str"),
    "100,000 categories": lambda: _many_values("category"),
    "10,000 columns of numbers": lambda: _many_columns(has_text=False),
    "10,000 columns, one of text": lambda: _many_columns(has_text=True),
}


class OneRow:
    param_names = ("frame",)
    params = (list(FRAMES),)

    def setup(self, name):
        X = FRAMES[name]()
        self.model = DecisionTreeClassifier(max_depth=3, device="cpu").fit(X, np.arange(len(X)) % 2)
        self.row = X[:1]
        self.time_predict()

    def time_predict(self, *_):
        self.model.predict(self.row)
