"""Fit each family of trees to a frame as it is, with text columns and gaps."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import histree

rng, n_rows = np.random.default_rng(0), 4000
days = pd.DataFrame(
    {
        "sky": rng.choice(["sun", "cloud", "rain", "snow"], n_rows),
        "wind": rng.choice(["calm", "gusty"], n_rows),
        "degrees": rng.normal(15, 8, n_rows).round(),
    }
)
is_dry = days["sky"].isin(["sun", "cloud"])
hours = 1 + 3 * is_dry + (days["degrees"] > 18) - 0.5 * (days["wind"] == "gusty")
hours += rng.normal(0, 0.3, n_rows)
days = days.mask(rng.random(days.shape) < 0.05)
X, X_test, hours, hours_test = train_test_split(days, hours, random_state=0)

for model in (
    histree.DecisionTreeClassifier(pruning="cost_complexity"),
    histree.DecisionTreeClassifier(missing="surrogate", max_depth=4),
    histree.ID3Classifier(min_gain=0.05),
    histree.C45Classifier(),
    histree.CHAIDClassifier(),
    histree.RuleSetClassifier(),
    histree.ObliqueTreeClassifier(max_depth=4),
    histree.RandomForestClassifier(30, random_state=0),
):
    print(f"{model}: test accuracy {model.fit(X, hours > 4.2).score(X_test, hours_test > 4.2):.3f}")
for model in histree.DecisionTreeRegressor(pruning="cost_complexity"), histree.ID3Regressor():
    print(f"{model}: test R² {model.fit(X, hours).score(X_test, hours_test):.3f}")

print(histree.ops.score_features(X, hours > 4.2, "entropy"))
