"""Draw a tree with Matplotlib."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from histree import parameters
from histree.export.description import Description
from histree.export.outline import Outline
from histree.export.plot.boxes import FULL_STRENGTH, Boxes, class_colour, wrap
from histree.export.plot.canvas import literal_style, pyplot
from histree.export.plot.layout import PAD, Layout, lay_out
from histree.export.plot.legend import Legend
from histree.export.rule_sets.described import DescribedRules, is_rule_set
from histree.export.rule_sets.plot import plot_rules
from histree_kernels.records import Array

_MAX_TIPS = 16
_FONT_SIZE = 10.0  # points; a layout's lengths are those at this size
_MAX_FONT_SIZE = 18.0
_MAX_INCHES = 60.0
_INK = "#1a1a1a"
_LINE = "#777777"


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Any = None,
    fontsize: float | None = None,
    show_missing: bool = False,
) -> list[Any]:
    """Draw a tree, or a rule set, with Matplotlib.

    A classifier's picture includes a legend of its classes. ``histree[plot]`` installs Matplotlib.

    Parameters
    ----------
    decision_tree : estimator
        A fitted single-tree model, or a `RuleSetClassifier`. For a rule set, up to 20 rules are
        drawn as bars that show how many rows each covers, and only `feature_names`, `class_names`,
        `precision`, `ax` and `fontsize` apply.
    max_depth : int, default=None
        Show all nodes down to this depth. With None, a large tree is cut off at 16 leaves.
    feature_names : list of str, default=None
        The names to show for the features. None uses the column names seen in ``fit``.
    class_names : list of str, default=None
        The names to show for the classes, in the order of ``classes_``. None uses the labels.
    label : {"all", "root", "none"}, default="all"
        Which nodes say what their numbers mean: all of them, only the root, or none.
    filled : bool, default=False
        Whether to colour the nodes. In a classifier the colour shows the predicted class, and is
        stronger the more that class leads. In a regressor it shows the predicted value.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's number, which is its index in the arrays of ``tree_``.
    proportion : bool, default=False
        Whether to show proportions instead of counts.
    rounded : bool, default=False
        Whether to round the corners of the boxes.
    precision : int, default=3
        The number of decimal places, as `decimals` in `export_text`. Large numbers get fewer.
    ax : matplotlib.axes.Axes, default=None
        The axes to clear and draw on. None uses the current figure if it is blank, and otherwise
        creates a figure as large as the tree needs.
    fontsize : float, default=None
        The font size in points. None chooses a size that fits the axes.
    show_missing : bool, default=False
        As for `export_text`.

    Returns
    -------
    list of matplotlib.text.Annotation
        The text that was drawn for the nodes, branches and notes. To change the legend, call
        ``get_legend()`` on their axes.

    See Also
    --------
    export_text : Print the tree as text.
    export_graphviz : Describe the tree for Graphviz to draw.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier, plot_tree
    >>> from sklearn.datasets import load_iris
    >>> model = DecisionTreeClassifier(max_depth=2).fit(*load_iris(return_X_y=True))
    >>> texts = plot_tree(model, filled=True)  # doctest: +SKIP
    >>> texts[0].figure.savefig("tree.png")  # doctest: +SKIP
    """
    plt = pyplot()
    size = _FONT_SIZE if fontsize is None else parameters.fraction("fontsize", fontsize, 1000)
    if is_rule_set(decision_tree):
        rules = DescribedRules.of(decision_tree, feature_names, class_names)
        return plot_rules(rules, precision, ax, size)
    model = Description.of(decision_tree, feature_names, class_names)
    outline = Outline.of_picture(model, max_depth, _MAX_TIPS)
    words = outline.wording(precision, 4, "≤", show_missing, is_brief=True)
    boxes = Boxes(outline, words, label, filled, impurity, node_ids, proportion)
    corners = f"round,pad=0,rounding_size={PAD * parameters.flag('rounded', rounded) + 1e-3}"
    parts = boxes.title, boxes.body, boxes.arrow
    texts = ["\n".join(part(entry)) for entry in outline.entries for part in parts]
    notes = outline.picture_notes(words, "max_depth shows more.")
    texts.append("\n".join(line for note in notes for line in wrap(note, 100)))

    is_own = ax is None and not (plt.get_fignums() and _is_blank(plt.gcf()))
    ax = plt.figure().add_axes((0, 0, 1, 1)) if is_own else ax or plt.gca()
    ax.clear()
    ax.set_axis_off()
    legend = Legend.of(outline, words)
    literal = literal_style([*texts, *(key.text for key in legend.keys)])
    style = literal | {"ha": "center", "va": "center", "annotation_clip": False}
    artists = [ax.annotate(text, (0, 0), color=_INK, **style) for text in texts]
    for title in artists[:-1:3]:
        title.set_fontweight("bold")
    measure = partial(_measure, outline, artists, partial(_add_legend, ax, legend, filled, literal))
    layout = measure(size)
    if is_own:
        inches = layout.size / 72 * size / _FONT_SIZE * 1.01
        ax.figure.set_size_inches(np.maximum(inches * min(1, _MAX_INCHES / inches.max()), 0.5))
    room = ax.get_window_extent().size * 72 / ax.figure.dpi
    if fontsize is None:
        layout = _fit_font(measure, layout, room)
    scale = min(room / layout.size)
    for set_limits, middle, half in zip(
        (ax.set_xlim, ax.set_ylim), layout.size / 2, room / scale / [2, -2], strict=True
    ):
        set_limits(middle - half, middle + half)
    for artist, centre in zip(artists, layout.text_centres, strict=True):
        artist.xy = artist.xyann = tuple(centre)
    if legend.keys:
        ax.get_legend().set_bbox_to_anchor(layout.legend_centre, ax.transData)
    _draw_shapes(ax, boxes, layout, corners, min(scale, 1.5))
    return [artist for artist in artists if artist.get_text()]


def _add_legend(
    ax: Any, legend: Legend, filled: bool, literal: dict[str, Any], size: float
) -> Array:
    """Give the axes a legend in place of any that they have, and return its size in pixels."""
    from matplotlib.patches import Patch

    if not legend.keys:
        return np.zeros(2)
    keys = [key for column in legend.columns() for key in column]
    patches = [
        Patch(facecolor=class_colour(key.position, FULL_STRENGTH), edgecolor=_LINE, lw=size / 20)
        if filled and key.position is not None
        else Patch(visible=False)
        for key in keys
    ]
    drawn = ax.legend(
        patches,
        ["?"] * len(keys),  # Matplotlib may drop a label that begins with an underscore
        ncols=legend.n_columns,
        title=legend.title(filled),
        title_fontproperties={"size": size, "weight": "bold"},
        fontsize=size,
        loc="center",
        frameon=False,
        handlelength=1.2 * filled,
        handleheight=1.0,
        handletextpad=0.5 * filled,
    )
    drawn.get_title().set_color(_INK)
    for text, key in zip(drawn.get_texts(), keys, strict=True):
        text.set(text=key.text, color=_INK, **literal)
    return drawn.get_window_extent().size


def _measure(
    outline: Outline, artists: list[Any], add_legend: Callable[[float], Array], size: float
) -> Layout:
    """Give the texts a font size, and lay them out as they then are."""
    for artist in artists:
        artist.set_fontsize(size)
    pixels = np.array([artist.get_window_extent().size for artist in artists])
    to_points = 72 / artists[0].figure.dpi * _FONT_SIZE / size
    return lay_out(outline.entries, pixels * to_points, add_legend(size) * to_points)


def _fit_font(measure: Callable[[float], Layout], layout: Layout, room: Array) -> Layout:
    """Find a font size that fits, by trial, because small letters snap to whole pixels."""
    size = _FONT_SIZE
    fitting = min(_FONT_SIZE * min(room / layout.size), _MAX_FONT_SIZE)
    while not 0.9 * fitting < size <= fitting and size > 1:
        size = max(0.97 * fitting, 1.0)  # Matplotlib has none smaller
        layout = measure(size)
        fitting = min(_FONT_SIZE * min(room / layout.size), size)
    return layout


def _is_blank(figure: Any) -> bool:
    return not figure.axes or not figure.gca().has_data()


def _draw_shapes(ax: Any, boxes: Boxes, layout: Layout, corners: str, line_width: float) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.patches import FancyBboxPatch

    ax.add_collection(LineCollection(layout.lines, colors=_LINE, lw=line_width), autolim=False)
    for entry, (left, top, width, height) in zip(boxes.outline.entries, layout.boxes, strict=True):
        dashes = "--" if boxes.outline.hidden(entry) else "-"
        box = FancyBboxPatch((left, top), width, height, corners, lw=line_width, ls=dashes)
        box.set(facecolor=boxes.colour(entry), edgecolor=_LINE)
        ax.add_patch(box)
