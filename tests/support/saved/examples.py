"""The rows and the models behind the stored files.

``python -m saved.examples``, in tests/support/, stores every model as this release saves and
pickles it. Files that exist are never written again, and `rows` never changes. The folder format_1
has files from the first release, and from versions between that and the second.
"""

import datetime as dt
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import histree
from histree.pruning import CostComplexity, ErrorBased

FOLDER = Path(__file__).parent
THIS_RELEASE = FOLDER / f"release_{histree.__version__}"


def rows(start=0, stop=150):
    """Return a frame with every kind of column, labels and targets, by arithmetic alone."""
    i = np.arange(start, stop)
    size, colour, grade = i * 37 % 101, i * 7 % 11 % 4, i * 5 % 13 % 3
    X = pd.DataFrame(
        {
            "size": np.where(i % 9 == 0, np.nan, size / 8),
            "colour": np.array(["red", "青绿", "", "O'Hare", None])[np.where(i % 14, colour, 4)],
            "grade": pd.Categorical.from_codes(grade, ["S", "M", "L", "XL"], ordered=True),
            "shade": np.array(["dark", "pale"])[(colour + (i % 10 == 0)) % 2],
            "is_new": i % 3 == 0,
            "day": [dt.date(2024, 1, 1) + dt.timedelta(int(n)) for n in size + i % 7],
            "seen": pd.to_datetime(i * 17 % 31, unit="h", utc=True),
            "opens": [dt.time(int(n)) for n in i * 11 % 24],
            "wait": pd.to_timedelta(i * 3 % 19, unit="m"),
            "blank": [None] * len(i),
        }
    )
    score = size // 25 + 3 * (colour % 2) + 2 * (grade == 1) + (i % 5 == 0)
    labels = np.array(["low", "mid", "high"])[np.digitize(score, [3, 5])]
    return X, pd.Categorical(labels, ["low", "mid", "high"]), score + i % 4 / 4


def models():
    """Return estimators that use, between them, every part of the format."""
    folds = KFold(3, shuffle=True, random_state=1)
    chaid = {"min_samples_split": 20, "min_samples_leaf": 4, "alpha_split": 0.5}
    return {
        "cart_classifier": histree.DecisionTreeClassifier(
            missing="surrogate",
            class_weight={"low": 2.0},
            pruning=CostComplexity(cv=folds),
            max_depth=4,
        ),
        "cart_regressor": histree.DecisionTreeRegressor(
            max_depth=4, random_state=np.random.RandomState(0)
        ),
        "id3_classifier": histree.ID3Classifier(missing="learn", max_depth=3),
        "id3_regressor": histree.ID3Regressor(max_depth=3),
        "c45_classifier": histree.C45Classifier(pruning=ErrorBased(confidence=0.3)),
        "forest_classifier": histree.RandomForestClassifier(
            3, max_depth=3, max_samples=0.1, oob_score=True, random_state=0
        ),
        "forest_regressor": histree.RandomForestRegressor(
            2, max_depth=3, missing="fractional", random_state=0
        ),
        "extra_classifier": histree.ExtraTreesClassifier(
            2,
            max_depth=3,
            bootstrap=True,
            class_weight={"low": 0.0, "mid": 2.0},
            oob_importances=True,
            random_state=0,
        ),
        "extra_regressor": histree.ExtraTreesRegressor(
            2, max_depth=3, keep_targets=True, random_state=0
        ),
        "poisson_regressor": histree.DecisionTreeRegressor(
            criterion="poisson", poisson_shrink=1.0, monotonic_cst={"size": 1}, max_depth=3
        ),
        "outputs_classifier": histree.RandomForestClassifier(
            2, max_depth=3, max_samples=0.1, oob_score=True, class_weight="balanced", random_state=0
        ),
        "outputs_regressor": histree.DecisionTreeRegressor(criterion="absolute_error", max_depth=3),
        "costs_classifier": histree.DecisionTreeClassifier(
            cost_matrix={("high", "low"): 4, ("high", "mid"): 9},
            class_prior={"low": 0.5, "mid": 0.4, "high": 0.1},
            max_depth=2,
        ),
        "chaid_classifier": histree.CHAIDClassifier(**chaid),
        "chaid_regressor": histree.CHAIDRegressor(exhaustive=True, **chaid),
        "oblique_classifier": histree.ObliqueTreeClassifier(max_depth=5),
        "oblique_regressor": histree.ObliqueTreeRegressor(max_depth=4),
        "sums_regressor": histree.ObliqueTreeRegressor(max_depth=2, ridge_alpha=0.1),
        "groups_classifier": histree.C45Classifier(
            categorical_split="subset", cost_matrix={("high", "low"): 3}
        ),
        "scored_classifier": histree.DecisionTreeClassifier(
            handle_unknown="warn", pruning=CostComplexity(cv=folds, scoring="f1_macro")
        ),
        "rules_classifier": histree.RuleSetClassifier(),
    }


def boosted_models():
    """Return those that use its parts for boosting."""
    small = {"max_iter": 3, "max_leaf_nodes": 4, "min_samples_leaf": 5, "random_state": 0}
    return {
        "boosted_classifier": histree.HistGradientBoostingClassifier(early_stopping=True, **small),
        "boosted_regressor": histree.HistGradientBoostingRegressor(
            "poisson", monotonic_cst={"size": 1}, interaction_cst=[{"size", "colour"}], **small
        ),
        "adaboost_classifier": histree.AdaBoostClassifier(
            histree.C45Classifier(max_depth=2), n_estimators=3, random_state=0
        ),
    }


def fitted(name):
    X, labels, targets = rows()
    model = (models() | boosted_models())[name]
    if name.startswith("outputs"):
        labels = pd.DataFrame({"level": labels, "is_new": X["is_new"]})
        targets = np.column_stack([targets, 100 - targets**2])
    if name.startswith("sums"):  # a target that only a sum of two columns can follow
        targets = X["size"].fillna(6) + 5 * X["is_new"]
    return model.fit(X, labels if name.endswith("classifier") else targets)


def behaviour(model):
    """Return what a model says of itself and of new rows, as JSON would give it back."""
    X = rows(150, 180)[0]
    values = getattr(model, "predict_proba", model.predict)(X)
    facts = {
        "estimator": type(model).__name__,
        "categories": model.categories_,
        "predictions": model.predict(X).tolist(),
        "values": (np.hstack(values) if isinstance(values, list) else values).ravel().tolist(),
        "importances": model.feature_importances_.tolist(),
    }
    if not hasattr(model, "apply"):
        return facts
    if getattr(model, "keep_targets", False):
        facts["quantiles"] = model.predict_quantiles(X, [0.1, 0.5, 0.9]).ravel().tolist()
    if getattr(model, "oob_importances", False):
        facts["oob_importances"] = model.oob_importances_.tolist()
        facts["samples"] = [rows.tolist() for rows in model.estimators_samples_]
    trees = getattr(model, "estimators_", [model])
    pruned = [tree.prune(CostComplexity(alpha=0.05, risk="error")) for tree in trees]
    return facts | {
        "leaves": model.apply(X).tolist(),
        "leaves_when_pruned": [tree.get_n_leaves() for tree in pruned],
    }


def write_missing_files():
    THIS_RELEASE.mkdir(exist_ok=True)
    for name in models() | boosted_models():
        if not (path := THIS_RELEASE / f"{name}.histree").exists():
            model = fitted(name)
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps(behaviour(model)) + "\n")
            path.with_suffix(".pickle").write_bytes(pickle.dumps(model, 5))


if __name__ == "__main__":
    write_missing_files()
