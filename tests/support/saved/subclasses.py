"""Subclasses that pickle their raw attributes. Commit 9b0f241 wrote PICKLE, by calling `write`."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from histree import DecisionTreeClassifier, RandomForestRegressor

PICKLE = Path(__file__).with_name("first_release") / "subclasses.pickle"
X = pd.DataFrame({"size": np.arange(24.0) % 7, "town": list("abc") * 8})
Y = (X["town"] == "b") + (X["size"] > 4).astype(int)


class RawTree(DecisionTreeClassifier):
    def __getstate__(self):
        return dict(vars(self))


class RawForest(RandomForestRegressor):
    def __getstate__(self):
        return dict(vars(self))


def write():
    models = RawTree(criterion="entropy").fit(X, Y), RawForest(3, random_state=0).fit(X, Y)
    PICKLE.write_bytes(pickle.dumps([(model, model.predict(X)) for model in models]))
