"""Time histree beside one other program or setting, and print the tables in Markdown.

python -m asv_benchmarks.duels [SECTION ...]
"""

import re
import subprocess
import sys
from functools import partial
from tempfile import NamedTemporaryFile
from time import perf_counter

import numpy as np
from sklearn import ensemble, tree
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import make_scorer, roc_auc_score

import histree
from asv_benchmarks.benchmarks import flights, workloads
from asv_benchmarks.benchmarks.memory import peak_bytes
from asv_benchmarks.benchmarks.one_row import FRAMES, OneRow
from asv_benchmarks.race.runners import THREADS
from histree.pruning import CostComplexity

OPTIONS = {"n_jobs": THREADS, "device": "cpu"}
cart = partial(histree.DecisionTreeClassifier, **OPTIONS)
_SECONDS = 10  # a side that has used these sits out the remaining rounds


def duel(name, ours, theirs, rounds=5):
    """Print the best times of two calls, which take turns. A number is a time that is known."""
    ours()
    times = {call: [call] if isinstance(call, float) else [] for call in (ours, theirs)}
    for _ in range(rounds):
        for call, taken in times.items():
            if callable(call) and sum(taken) < _SECONDS:
                start = perf_counter()
                call()
                taken.append(perf_counter() - start)
    first, second = map(min, times.values())
    print(f"| {name} | {first:.3g} | {second:.3g} | {second / first:.2f}x |", flush=True)


def j48_seconds(X, y):
    """Return the time that Weka reports for building its tree, and the number of leaves."""
    names = "".join(f"@attribute x{i} numeric\n" for i in range(X.shape[1]))
    header = f"@relation r\n{names}@attribute y {{0,1}}\n@data"
    with NamedTemporaryFile(suffix=".arff") as file:
        np.savetxt(file.name, np.column_stack([X, y]), "%.17g", ",", header=header, comments="")
        command = "java -Xmx8g -cp /usr/share/java/weka.jar weka.classifiers.trees.J48 -no-cv -t"
        output = subprocess.check_output([*command.split(), file.name], text=True)
    seconds, leaves = (
        re.search(rf"{label}\s*:\s*([\d.]+)", output)[1] for label in ("model", "Leaves")
    )
    return float(seconds), int(leaves)


def c45():
    X, y, _, _ = workloads.binary()
    model, (seconds, n_leaves) = (
        histree.C45Classifier(**OPTIONS),
        j48_seconds(X[:100_000], y[:100_000]),
    )
    duel(
        "C4.5 on 100,000 rows of binary; J48", lambda: model.fit(X[:100_000], y[:100_000]), seconds
    )
    print(f"{model.get_n_leaves():,} leaves, and J48 has {n_leaves:,}.")


def pruning():
    X, y, X_test, y_test = flights.load()
    X, pruned = X.drop(columns="tailnum"), cart(pruning="cost_complexity")
    duel(
        "Unpruned on flights; pruned by 5 folds",
        partial(cart().fit, X, y),
        partial(pruned.fit, X, y),
    )
    X_large, y_large, _, _ = workloads.regression(1_000_000, 10)
    grow = partial(histree.DecisionTreeRegressor(**OPTIONS).fit, X_large, y_large)
    duel(
        "The path of a million leaves; growing them",
        partial(grow().prune, CostComplexity(alpha=0.01)),
        grow,
    )
    print("\n| `pruning` | Leaves | Test accuracy | Test AUC |\n| --- | ---: | ---: | ---: |")
    names = "cost_complexity reduced_error pre_pruning error_based pessimistic minimum_error"
    for method in None, CostComplexity(rule="one_se"), *names.split():
        model = cart(pruning=method).fit(X, y)
        accuracy = model.score(X_test, y_test)
        auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
        print(f"| `{method!r}` | {model.get_n_leaves():,} | {accuracy:.3f} | {auc:.3f} |")


def scoring():
    X, y, X_test, y_test = flights.load()
    profit = make_scorer(lambda y, predicted: np.mean(predicted * (3 * y - 1)))
    pruners = {
        "AUC": CostComplexity(scoring="roc_auc"),
        "F1": CostComplexity(scoring="f1"),
        "average precision": CostComplexity(scoring="average_precision"),
        "a metric of one's own": CostComplexity(scoring=profit),
        "a plain callable, up to 100 leaves": CostComplexity(
            scoring=lambda model, X, y: model.score(X, y), max_leaves=100
        ),
    }
    models = {name: cart(pruning=pruner) for name, pruner in pruners.items()}
    for name, model in models.items():
        fits = partial(cart().fit, X, y), partial(model.fit, X, y)
        duel(f"Unpruned on flights; pruned by {name}", *fits)
    model = models["AUC"]
    auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    n_trees = len(model.pruning_table_.alpha)
    print(f"Of {n_trees:,} trees AUC keeps {model.get_n_leaves():,} leaves; test AUC {auc:.3f}.")


def shapley():
    import lightgbm
    import pandas as pd
    import shap
    from woodelf import WoodelfExplainer

    def explain(model, X):
        return partial(model.explain, X, method="shapley")

    X, y, X_test, _ = workloads.binary(100_000)
    forest = partial(histree.RandomForestClassifier, random_state=0, **OPTIONS)
    deep = forest().fit(X[:20_000], y[:20_000])
    digits = load_digits(return_X_y=True)
    for name, model, rows in (
        ("A full forest, 200 rows", deep, X_test[:200]),
        ("The same, one row", deep, X_test[:1]),
        ("A forest of depth 8, 2,000 rows", forest(max_depth=8).fit(X, y), X_test[:2000]),
        ("A forest of 10 classes, 1,000 rows", forest().fit(*digits), digits[0][:1000]),
    ):
        explainer = shap.TreeExplainer(model.to_sklearn())
        duel(f"{name}; shap", explain(model, rows), partial(explainer.shap_values, rows))

    frame = pd.DataFrame(X).add_prefix("x")
    options = {"max_depth": 6, "max_leaf_nodes": 64, "early_stopping": False}
    ours = histree.HistGradientBoostingClassifier(**options, **OPTIONS).fit(frame, y)
    theirs = lightgbm.LGBMClassifier(max_depth=6, num_leaves=64, n_jobs=THREADS, verbose=-1)
    theirs.fit(frame, y)
    for peer, call in {
        "LightGBM": partial(theirs.predict, frame, pred_contrib=True),
        "Woodelf": lambda: WoodelfExplainer(theirs).shap_values(frame, verbose=False),
        "histree's paths": partial(ours.explain, frame),
    }.items():
        duel(f"100 boosted trees of depth 6, 100,000 rows; {peer}", explain(ours, frame), call)


def worst():
    for name in workloads.WORST_CASES:
        X, y, criterion = workloads.worst_case(name)
        models = (
            kind(criterion=criterion, max_depth=12) for kind in (cart, tree.DecisionTreeClassifier)
        )
        duel(f"{name}; scikit-learn", *(partial(model.fit, X, y) for model in models), rounds=1)


def variants():
    for name in workloads.VARIANTS:
        X, y, options = workloads.variant(name)
        models = histree.DecisionTreeRegressor(**OPTIONS), tree.DecisionTreeRegressor()
        fits = (model.set_params(max_depth=12, **options).fit for model in models)
        duel(f"{name}; scikit-learn", *(partial(fit, X, y) for fit in fits))
    X, y, _, _ = workloads.binary(200_000)
    forests = (
        module.ExtraTreesClassifier(20, n_jobs=THREADS, max_depth=12)
        for module in (histree, ensemble)
    )
    duel("20 extra trees; scikit-learn", *(partial(model.fit, X, y) for model in forests))


def sparse():
    X, y = workloads.words()
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    for depth in 12, None:
        options = {"max_depth": depth, "random_state": 0}
        pairs = {
            "tree": [cart(**options), tree.DecisionTreeClassifier(**options)],
            "forest": [
                module.RandomForestClassifier(n_jobs=THREADS, **options)
                for module in (histree, ensemble)
            ],
        }
        for name, models in pairs.items():
            fits = [partial(model.fit, X, y) for model in models]
            duel(f"A sparse {name} of depth {depth}; scikit-learn", *fits)
            duel("Its prediction; scikit-learn", *(partial(model.predict, X) for model in models))
            print(f"The fit's peak memory is {peak_bytes(fits[0]) / size:.1f}x the matrix.")


def small():
    models, (X, y) = (
        [histree.DecisionTreeClassifier(), tree.DecisionTreeClassifier()],
        load_iris(return_X_y=True),
    )
    duel("Fit on iris; scikit-learn", *(partial(model.fit, X, y) for model in models), rounds=500)
    duel("Predict one row; scikit-learn", *(partial(m.predict, X[:1]) for m in models), rounds=500)
    X, y, X_test, _ = workloads.binary()
    for model in models:
        model.fit(X[:100_000], y[:100_000])
    duel(
        "Predict 200,000 rows; scikit-learn", *(partial(model.predict, X_test) for model in models)
    )


def one_row():
    calls = []
    for name in FRAMES:
        benchmark = OneRow()
        benchmark.setup(name)
        calls.append(benchmark.time_predict)
    duel("One row of 100,000 categories; of text", calls[1], calls[0], rounds=200)
    duel("One row of 10,000 columns, one of text; all numbers", calls[3], calls[2], rounds=200)


def scale():
    fit = cart(max_depth=8).fit
    X, y, _, _ = workloads.binary(10_000_000)
    one_million = X[:1_000_000], y[:1_000_000]
    duel("1,000,000 rows; 10,000,000", partial(fit, *one_million), partial(fit, X, y))
    for depth in 8, 16:
        fits = (cart(max_depth=depth, n_jobs=n_jobs).fit for n_jobs in (2, 1))
        calls = (partial(each, *one_million) for each in fits)
        duel(f"Two threads at depth {depth}; one", *calls, rounds=15)
    for name, shapes in (
        ("28 features; 280", [(28, 2), (280, 2)]),
        ("4 classes; 40", [(28, 4), (28, 40)]),
    ):
        duel(name, *(partial(fit, *workloads.graded(500_000, *shape)[:2]) for shape in shapes))


def memory():
    def report(name, model, data):
        model.fit(data.X[:50_000], data.y[:50_000])  # so that loading the kernels is not counted
        ratio = peak_bytes(lambda: model.fit(data.X, data.y)) / data.X.nbytes
        print(f"| {name} | {ratio:.2f}x |", flush=True)

    print("\n| Fit | Peak |\n| --- | ---: |")
    binary, shallow = workloads.binary(), OPTIONS | {"max_depth": 8}
    report("Depth 8", cart(max_depth=8), binary)
    report("10,000,000 rows", cart(max_depth=8), workloads.binary(10_000_000))
    report("Regression", histree.DecisionTreeRegressor(**shallow), workloads.regression())
    report("Noise", histree.DecisionTreeRegressor(**shallow), workloads.noise())
    report("ID3", histree.ID3Classifier(**shallow), binary)
    report("C4.5", histree.C45Classifier(**shallow), binary)
    report("Surrogates", cart(max_depth=8, missing="surrogate"), binary)
    report("Full C4.5, with gaps", histree.C45Classifier(**OPTIONS), workloads.with_gaps(binary))
    report("A forest", histree.RandomForestClassifier(6, max_depth=16, **OPTIONS), binary)


SECTIONS = {
    section.__name__: section
    for section in (
        *(c45, pruning, scoring, shapley, worst),
        *(variants, sparse, small, one_row, scale, memory),
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"The sections are {list(SECTIONS)}, not {sorted(unknown)}.")
    print("| First; second | First (s) | Second (s) | Ratio |\n| --- | ---: | ---: | ---: |")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
