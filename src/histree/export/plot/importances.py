"""Draw feature importances as bars."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from histree import parameters
from histree.export.description import name_features
from histree.export.plot.boxes import class_colour, wrap
from histree.export.plot.canvas import literal_style, pyplot
from histree.export.wording import printable


def plot_importances(
    model: Any,
    *,
    feature_names: Iterable[str] | None = None,
    max_features: int = 20,
    ax: Any = None,
) -> Any:
    """Draw a model's ``feature_importances_`` as a bar chart, with the largest on top.

    This needs Matplotlib, which ``histree[plot]`` installs.

    Parameters
    ----------
    model : estimator
        A fitted tree, rule set, forest or boosted model.
    feature_names : list of str, default=None
        The names to show for the features. None uses the column names seen in ``fit``.
    max_features : int, default=20
        The maximum number of features that get their own bar. The rest are added up in one bar.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier, plot_importances
    >>> from sklearn.datasets import load_iris
    >>> model = DecisionTreeClassifier().fit(*load_iris(return_X_y=True))
    >>> plot_importances(model).figure.savefig("importances.png")  # doctest: +SKIP
    """
    model = copy.copy(model)  # which a fit in another thread cannot change
    plt = pyplot()
    importances = model.feature_importances_
    names = name_features(model, feature_names)
    order = np.argsort(-importances, kind="stable")
    shown, others = np.split(order, [parameters.integer("max_features", max_features, 1)])
    labels = ["\n".join(wrap(printable(names[feature]), 40)) for feature in shown]
    lengths = importances[shown].tolist()
    colours = [class_colour(1)] * len(shown)
    if len(others):
        labels.append(f"({len(others):,} more)")
        lengths.append(importances[others].sum())
        colours.append("#bbbbbb")
    if ax is None:
        height = 0.9 + len(labels) * (0.1 + 0.18 * max(label.count("\n") + 1 for label in labels))
        ax = plt.subplots(figsize=(7, height), layout="constrained")[1]
    ax.bar_label(ax.barh(range(len(labels)), lengths, color=colours), fmt="%.3f", padding=3)
    ax.set_yticks(range(len(labels)), labels, **literal_style(labels))
    ax.set(xlim=(0, 1.15 * max(lengths) or 1), ylim=(len(labels) - 0.4, -0.6))
    ax.set_xlabel("Share of the drop in impurity")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
