"""Time 100 rounds of boosting beside LightGBM and XGBoost, and print the tables in Markdown.

python -m asv_benchmarks.boost_race [WORKLOAD:SHAPE[:ROWS] | others ...]
"""

import runpy
import sys
from functools import partial
from pathlib import Path
from time import perf_counter
from timeit import repeat

import lightgbm
import xgboost
from sklearn import ensemble

import histree
from asv_benchmarks.benchmarks import workloads
from asv_benchmarks.benchmarks.memory import peak_bytes
from asv_benchmarks.benchmarks.models import BOOSTED_SHAPES, booster_for
from asv_benchmarks.duels import duel
from asv_benchmarks.race.heats import LOADERS
from asv_benchmarks.race.runners import THREADS

CASES = (
    *("binary:leaves", "binary:depth", "regression:leaves", "flights:leaves"),
    *("multiclass:leaves", "one_hot:leaves", "binary:leaves:20000"),
)
HEADER = """\
| Case | histree (s) | Fastest peer | Peer (s) | Ratio | Worst turn | Loss | Prediction |
| --- | ---: | --- | ---: | ---: | ---: | ---: | ---: |"""
_TURNS = 3
_LIGHTGBM_SHAPES = {"leaves": {}, "depth": {"max_depth": 6, "num_leaves": 64}}
_XGBOOST_SHAPES = {
    "leaves": {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0},
    "depth": {"max_depth": 6},
}


def lightgbm_for(y, shape, **options):
    kind = lightgbm.LGBMRegressor if y.dtype.kind == "f" else lightgbm.LGBMClassifier
    options |= _LIGHTGBM_SHAPES[shape]
    return kind(reg_lambda=1.0, subsample_for_bin=20_000, n_jobs=THREADS, verbose=-1, **options)


def xgboost_for(y, shape, **options):
    kind = xgboost.XGBRegressor if y.dtype.kind == "f" else xgboost.XGBClassifier
    options |= _XGBOOST_SHAPES[shape]
    return kind(n_estimators=100, eta=0.1, n_jobs=THREADS, **options)


def load(workload, n_rows):
    """Return a workload whose text is categories, as the peers need it."""
    X, y, X_test, y_test = (LOADERS | workloads.GENERATED)[workload]()
    X, y = X[:n_rows], y[:n_rows]
    if hasattr(X, "columns"):
        text = X.select_dtypes(exclude="number").astype("category").dtypes.to_dict()
        known = {name: X_test[name].where(X_test[name].isin(X[name].unique())) for name in text}
        X, X_test = X.astype(text), X_test.assign(**known).astype(text)
    return workloads.Workload(X, y, X_test, y_test)


def race(case):
    workload, shape, *n_rows = case.split(":")
    data = load(workload, int(n_rows[0]) if n_rows else None)
    models = {
        "histree": booster_for(data.y, **BOOSTED_SHAPES[shape]).fit(data.X[:9999], data.y[:9999]),
        "LightGBM": lightgbm_for(data.y, shape, force_row_wise=True),
        "LightGBM by column": lightgbm_for(data.y, shape, force_col_wise=True),
        "LightGBM quantised": lightgbm_for(
            data.y, shape, force_row_wise=True, use_quantized_grad=True
        ),
        "XGBoost": xgboost_for(data.y, shape, enable_categorical=True),
    }
    times = {name: [] for name in models}
    for _ in range(_TURNS):
        for name, model in models.items():
            start = perf_counter()
            model.fit(data.X, data.y)
            times[name].append(perf_counter() - start)
    own_times = times.pop("histree")
    worst = min(min(peers) / own for own, *peers in zip(own_times, *times.values(), strict=True))
    peer = min(times, key=lambda name: min(times[name]))
    ours, theirs = min(own_times), min(times[peer])
    loss = workloads.loss(models["histree"], data) / workloads.loss(models["LightGBM"], data) - 1
    predicting = {
        name: min(repeat(partial(models[name].predict, data.X_test), number=1))
        for name in ("histree", "XGBoost")
    }
    cells = case, f"{ours:.3g}", peer, f"{theirs:.3g}", f"{theirs / ours:.2f}x", f"{worst:.2f}x"
    ratio = predicting["XGBoost"] / predicting["histree"]
    print(f"| {' | '.join(cells)} | {loss:+.2%} | {ratio:.1f}x |", flush=True)


def others():
    X, y, _, _ = workloads.binary()
    ours = partial(booster_for, y)
    boost = runpy.run_path(str(Path(__file__).parents[1] / "examples/booster_from_ops.py"))["boost"]
    print("\n| First; second | First (s) | Second (s) | Ratio |\n| --- | ---: | ---: | ---: |")
    duel("100 rounds; 1,000", partial(ours().fit, X, y), partial(ours(max_iter=1000).fit, X, y))
    duel(
        "The example of ops; LightGBM",
        partial(boost, X, y),
        partial(lightgbm_for(y, "depth", force_row_wise=True).fit, X, y),
    )
    pairs = {
        "Exact, on 200,000 rows; XGBoost's exact": (
            ours(splitter="best", **BOOSTED_SHAPES["depth"]),
            xgboost_for(y, "depth", tree_method="exact"),
        ),
        "AdaBoost, on 200,000 rows; scikit-learn": (
            histree.AdaBoostClassifier(n_estimators=10, n_jobs=THREADS, device="cpu"),
            ensemble.AdaBoostClassifier(n_estimators=10),
        ),
    }
    for name, models in pairs.items():
        duel(name, *(partial(model.fit, X[:200_000], y[:200_000]) for model in models))
    print(f"\nThe peak memory is {peak_bytes(lambda: ours().fit(X, y)) / X.nbytes:.2f}x the input.")


if __name__ == "__main__":
    print(HEADER)
    for case in sys.argv[1:] or [*CASES, "others"]:
        others() if case == "others" else race(case)
