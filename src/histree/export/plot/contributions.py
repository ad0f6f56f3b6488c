"""Draw the contributions of features: to one row, to all rows, and to all classes."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from histree.data.schema import Kind
from histree.export.explain.breakdown import Breakdown
from histree.export.explain.rows import ExplainedRows
from histree.export.plot.boxes import class_colour, wrap
from histree.export.plot.canvas import literal_style, pyplot
from histree.export.wording import counted, printable
from histree_kernels.records import Array

_RAISES, _LOWERS = "#d55e00", "#0072b2"  # which colour-blind readers can tell apart
_MIDDLE = "#b9a0c8"  # between those, for a value of middle rank
_NO_ORDER = "#009e73"  # for categories, which are neither high nor low
_MISSING = "#999999"
_MOST_DOTS = 2000  # in a line of the beeswarm
_STACKS = 100  # of dots, across it
_MOST_CLASSES = 10  # that get a colour of their own


def waterfall(breakdown: Breakdown, title: str, n_shown: int, ax: Any) -> Any:
    """Draw bars that lead from the baseline, on top, to the result."""
    terms = breakdown.largest(n_shown)
    ax = _lines(["baseline", *(term.label for term in terms), "result"], ax)
    amounts = np.array([term.amount for term in terms])
    ends = breakdown.baseline + np.concatenate([[0.0], np.cumsum(amounts)])
    places = np.arange(len(ends))
    colours = [_RAISES if amount > 0 else _LOWERS for amount in amounts]
    ax.barh(places[1:], amounts, 0.7, ends[:-1], color=colours)
    ax.vlines(ends, places, places + 1, "#666666", linewidth=0.6, zorder=0)
    ax.plot(ends[[0, -1]], [0, len(ends)], "o", color="black", markersize=5)
    texts = [breakdown.figure(amount, "+") for amount in amounts]
    texts = [breakdown.figure(ends[0]), *texts, breakdown.figure(ends[-1])]
    rights = [ends[0], *np.maximum(ends[:-1], ends[1:]), ends[-1]]
    for line, (text, right) in enumerate(zip(texts, rights, strict=True)):
        ax.annotate(text, (right, line), (5, 0), textcoords="offset points", va="center")
    span = np.ptp(ends) or abs(ends[0]) or 1.0
    ax.set_xlim(ends.min() - 0.05 * span, ends.max() + 0.2 * span)
    _write(ax.set_title, title)
    _write(ax.set_xlabel, breakdown.quantity[0].upper() + breakdown.quantity[1:])
    return ax


def beeswarm(
    credits: Array, rows: ExplainedRows, names: list[str], quantity: str, n_shown: int, ax: Any
) -> Any:
    """Draw a dot for each row and feature, coloured by the rank of the row's value."""
    shown, others, labels = _largest(abs(credits).mean(axis=0), names, n_shown)
    ax = _lines(labels, ax)
    from matplotlib import cm, colors

    shades = colors.LinearSegmentedColormap.from_list("ranks", [_LOWERS, _MIDDLE, _RAISES])
    # In a random order, so that neither a sample nor what lies on top follows the order of X.
    drawn = np.random.default_rng(0).permutation(len(credits))[:_MOST_DOTS]
    lines = [credits[drawn, feature] for feature in shown]
    if len(others):
        lines.append(credits[drawn][:, others].sum(axis=1))
    span = np.ptp(lines) or 1.0
    keys: dict[str, str] = {}  # the colours that the legend must name
    for line, amounts in enumerate(lines):
        colours = np.tile(colors.to_rgba("#444444"), (len(drawn), 1))
        if line < len(shown):
            numbers = rows.numbers(shown[line])[drawn]
            is_missing = np.isnan(numbers)
            colours = shades(
                (rankdata(numbers, nan_policy="omit") - 0.5) / max(sum(~is_missing), 1)
            )
            if rows.features[shown[line]].kind == Kind.CATEGORY:
                colours[:] = colors.to_rgba(keys.setdefault("a category", _NO_ORDER))
            if is_missing.any():
                colours[is_missing] = colors.to_rgba(keys.setdefault("missing", _MISSING))
        ax.scatter(amounts, line + _swarm(amounts / span), 10, colours, linewidths=0)
    ax.axvline(0, color="#666666", linewidth=0.6, zorder=0)
    bar = ax.figure.colorbar(cm.ScalarMappable(cmap=shades), ax=ax, aspect=30, pad=0.02)
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.set_label("The feature's value", labelpad=-15)
    if keys:
        dots = [ax.scatter([], [], 20, colour) for colour in keys.values()]
        ax.legend(dots, keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    n_rows = counted(len(credits), "row", "rows")
    ax.set_title(
        n_rows if len(drawn) == len(credits) else f"{len(drawn):,} of {n_rows}", loc="left"
    )
    _write(ax.set_xlabel, f"Contribution to the {quantity}")
    return ax


def class_bars(
    credits: Array, names: list[str], classes: list[str], scale: str, n_shown: int, ax: Any
) -> Any:
    """Draw the mean size of each feature's contributions, with a part for each class."""
    sizes = abs(credits).mean(axis=0)
    shown, others, labels = _largest(sizes.sum(axis=1), names, n_shown)
    ax = _lines(labels, ax)
    sizes = np.vstack([sizes[shown], sizes[others].sum(axis=0)])[: len(labels)]
    order = np.argsort(-sizes.sum(axis=0), kind="stable")
    own, rest = np.sort(order[:_MOST_CLASSES]), order[_MOST_CLASSES:]
    parts = [(classes[k], class_colour(k), sizes[:, k]) for k in own.tolist()]
    if len(rest):
        name = counted(len(rest), "other class", "other classes")
        parts.append((name, _MISSING, sizes[:, rest].sum(axis=1)))
    starts = np.zeros(len(labels))
    bars = []
    for _, colour, lengths in parts:
        bars.append(ax.barh(range(len(labels)), lengths, 0.7, starts, color=colour))
        starts = starts + lengths
    keys = ["\n".join(wrap(name)) for name, _, _ in parts]
    legend = ax.legend(
        bars, [""] * len(keys), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    style = literal_style(keys)
    for text, key in zip(legend.get_texts(), keys, strict=True):
        text.set(text=key, **style)  # afterwards, since a legend hides a label that starts with _
    ax.set_xlabel(f"Mean size of the contribution to each class's {scale}")
    return ax


def _largest(sizes: Array, names: list[str], n_shown: int) -> tuple[Array, Array, list[str]]:
    """Return the features that get a line, those that share one, and the lines' labels."""
    order = np.argsort(-sizes, kind="stable")
    shown, others = np.split(order, [n_shown + (len(order) == n_shown + 1)])
    labels = [printable(names[feature]) for feature in shown]
    if len(others):
        labels.append(f"{len(others):,} other features")
    return shown, others, labels


def _lines(labels: list[str], ax: Any) -> Any:
    """Return axes with a line for each label, from the top down."""
    labels = ["\n".join(wrap(label, 40)) for label in labels]
    if ax is None:
        line_height = 0.16 + 0.18 * max(label.count("\n") + 1 for label in labels)
        size = 8, max(1.2 + len(labels) * line_height, 3)
        ax = pyplot().subplots(figsize=size, layout="constrained")[1]
    ax.set_yticks(range(len(labels)), labels, **literal_style(labels))
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def _write(setter: Any, text: str) -> None:
    setter("\n".join(wrap(text, 60)), **literal_style([text]))


def _swarm(places: Array) -> Array:
    """Return heights that stack dots which lie together, on either side of their line in turn."""
    stacks = np.round(places * _STACKS)
    layers = rankdata(stacks, "ordinal") - rankdata(stacks, "min")
    heights = (layers + 1) // 2 * np.where(layers % 2, 1, -1)
    return heights * min(0.4 / max(heights.max(), 1), 0.1)
