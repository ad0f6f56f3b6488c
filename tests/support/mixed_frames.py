"""Random frames with every kind of column, and a model of every kind to fit to them."""

import datetime as dt
from functools import cache, partial

import numpy as np
import polars as pl

from histree import (
    AdaBoostClassifier,
    C45Classifier,
    CHAIDClassifier,
    CHAIDRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    ID3Classifier,
    ID3Regressor,
    ObliqueTreeClassifier,
    ObliqueTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

AWKWARD = ["R&D <5", 'a\\"b', "O'Hare", "$x$", "色泽", "&lt;b`%s?", "<b>\\N</b>"]
CATEGORIES = [*AWKWARD, "", "a,b", "None"]
_CHAID = {"min_samples_split": 4, "min_samples_leaf": 2, "alpha_merge": 0.5, "alpha_split": 1.0}
MODELS = {
    "cart": DecisionTreeClassifier,
    "one_vs_rest": partial(DecisionTreeClassifier, categorical_split="one_vs_rest"),
    "surrogate": partial(DecisionTreeClassifier, missing="surrogate"),
    "fractional": partial(DecisionTreeClassifier, missing="fractional", max_depth=5),
    "regressor": partial(DecisionTreeRegressor, pool_rare_levels=False),
    "surrogate_regressor": partial(DecisionTreeRegressor, missing="surrogate", max_depth=4),
    "id3": partial(ID3Classifier, max_depth=4),
    "id3_learn": partial(ID3Classifier, missing="learn"),
    "id3_regressor": partial(ID3Regressor, min_variation=0, max_depth=4),
    "c45": partial(C45Classifier, pruning=None),
    "c45_subset": partial(C45Classifier, pruning=None, categorical_split="subset"),
    "chaid": partial(CHAIDClassifier, **_CHAID),
    "chaid_regressor": partial(CHAIDRegressor, **_CHAID),
    "costs": partial(DecisionTreeClassifier, min_samples_leaf=2),  # `draw_case` adds the costs
}
# These have no explanations and no form in ONNX.
OBLIQUE = {"oblique": ObliqueTreeClassifier, "oblique_regressor": ObliqueTreeRegressor}
_FOREST = {"n_estimators": 4, "random_state": 0}
BOOSTING = {"max_iter": 3, "min_samples_leaf": 3, "max_leaf_nodes": 6}
ENSEMBLES = {
    "forest": partial(RandomForestClassifier, **_FOREST),
    "mixed_leaves": partial(RandomForestClassifier, min_samples_leaf=2, **_FOREST),
    "surrogate_forest": partial(
        RandomForestClassifier, missing="surrogate", max_depth=3, **_FOREST
    ),
    "fractional_forest": partial(
        RandomForestClassifier, missing="fractional", max_depth=2, **_FOREST
    ),
    "forest_regressor": partial(RandomForestRegressor, max_depth=4, **_FOREST),
    "fractional_regressor": partial(
        RandomForestRegressor, missing="fractional", max_depth=3, **_FOREST
    ),
    "extra": partial(ExtraTreesClassifier, max_depth=4, **_FOREST),
    "extra_regressor": partial(ExtraTreesRegressor, max_depth=4, **_FOREST),
    "adaboost": partial(AdaBoostClassifier, **_FOREST),
    "adaboost_c45": partial(AdaBoostClassifier, C45Classifier(max_depth=2), **_FOREST),
    "boosting": partial(HistGradientBoostingClassifier, **BOOSTING),
    **{
        f"{loss}_regressor": partial(HistGradientBoostingRegressor, loss, quantile=0.3, **BOOSTING)
        for loss in ("squared_error", "absolute_error", "quantile", "poisson", "gamma")
    },
}
_START = dt.datetime(1969, 12, 28, 23, 59, 59, 999_800)
# Training takes even steps, so that the odd ones are on thresholds, or are categories that are new.
_COLUMNS = {
    AWKWARD[0]: (pl.Float64, lambda i: (i - 6) / 10),
    AWKWARD[1]: (pl.Float32, lambda i: 1 + i * 2.0**-24 * 2 if i < 9 else i / 7),
    AWKWARD[2]: (pl.String, lambda i: f"new {i}" if i % 2 else CATEGORIES[i // 2]),
    AWKWARD[3]: (pl.Int64, lambda i: i * 1000),
    AWKWARD[4]: (pl.Boolean, lambda i: i > 8),
    AWKWARD[5]: (pl.Enum(["S", "M", "L", "XL"]), lambda i: ["S", "M", "L", "XL"][i // 5]),
    "extreme": (pl.Float64, lambda i: [-np.inf, -1e300, 5e-324 * i, 1e-9 * i, np.inf][i // 4]),
    "day": (pl.Date, lambda i: _START.date() + dt.timedelta(i)),
    "moment": (pl.Datetime("us"), lambda i: _START + dt.timedelta(microseconds=50 * i)),
    "zoned": (
        pl.Datetime("us", "America/New_York"),
        lambda i: dt.datetime(2021, 3, 14, tzinfo=dt.UTC) + dt.timedelta(hours=i),
    ),
    "clock": (pl.Time, lambda i: dt.time(i, 30, 0, 250 * i)),
    "wait": (pl.Duration("us"), lambda i: dt.timedelta(hours=7 * (i - 9))),
}


def _frame(rng, names, steps, gap_share):
    columns = []
    for name, own in zip(names, steps.T, strict=True):
        dtype, value_at = _COLUMNS[name]
        gaps = [None, np.nan] if dtype.is_float() else [None, None]
        is_gap = rng.random(len(own)) < gap_share
        values = [gaps[i % 2] if is_gap[i] else value_at(int(s)) for i, s in enumerate(own)]
        columns.append(pl.Series(name, values, dtype))
    return pl.DataFrame(columns)


def draw_case(kind, seed, gap_share=0.15):
    """Return a fitted model, its training rows, and other rows with gaps and new values."""
    rng, model = np.random.default_rng(seed), (MODELS | OBLIQUE | ENSEMBLES)[kind]()
    names = rng.choice(list(_COLUMNS), 4, replace=False).tolist()
    if kind in OBLIQUE:
        names = [AWKWARD[0], *(name for name in names if name not in AWKWARD[:4:3]), AWKWARD[3]]
    steps = 2 * rng.integers(0, 10, (60, len(names)))
    steps[:, 1] = np.where(rng.random(60) < 0.6, steps[:, 0], steps[:, 1])  # for surrogates
    X = _frame(rng, names, steps, rng.choice([0, gap_share]))
    y = (
        np.sin(steps / 3).sum(axis=1)
        + rng.normal(0, 0.5, len(X))
        + X[names[2]].is_null().to_numpy()
    )
    if kind in OBLIQUE:
        y += steps[:, 0] - steps[:, -1]
    if "regressor" not in kind:
        labels = [AWKWARD[:2], AWKWARD[2:5], [3, 1, 2], [True, False]][rng.integers(4)]
        y = np.array(labels)[y.argsort().argsort() * len(labels) // len(y)]
        if kind == "costs":
            model.cost_matrix = rng.integers(1, 6, (len(labels),) * 2) * (1 - np.eye(len(labels)))
    elif kind in ENSEMBLES:
        y = np.exp(y / 3)  # some losses need positive targets
    others = _frame(rng, names, rng.integers(0, 19, (150, len(names))), 0.25)
    return model.fit(X, y), X, others


@cache
def chain(kind=DecisionTreeClassifier, depth=2999):
    """Return a model that parts one row from the rest at each depth, and its rows."""
    X = pl.DataFrame({"x": np.arange(depth + 1.0)})
    model = kind().fit(X, np.arange(len(X)) % 2)
    assert model.get_depth() == depth
    return model, X
