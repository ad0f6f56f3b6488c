"""Draw a tree with Matplotlib."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from histree import parameters
from histree.export.description import Description
from histree.export.outline import Outline
from histree.export.plot.boxes import Boxes, wrap
from histree.export.plot.canvas import literal_style, pyplot
from histree.export.plot.layout import PAD, Layout, lay_out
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
) -> list[Any]:
    """Draw a tree. This needs Matplotlib.

    Parameters
    ----------
    decision_tree : estimator
        A fitted model of one tree.
    max_depth : int, default=None
        The depth of the last nodes that are shown. By default, a tree is cut off at 16 leaves.
    feature_names : list of str, default=None
        By default, the names of the columns at fit.
    class_names : list of str, default=None
        In the order of ``classes_``. By default, the labels.
    label : {"all", "root", "none"}, default="all"
        The nodes in which figures are named.
    filled : bool, default=False
        Whether to colour a node by its class and that class's lead, or by its mean.
    impurity, node_ids : bool, default=True, False
        Whether to show a node's impurity, and its position in ``tree_``.
    proportion : bool, default=False
        Whether to show shares in place of counts.
    rounded : bool, default=False
        Whether boxes have round corners.
    precision : int, default=3
        Decimals. Numbers get more if they are small, and thresholds if they would look the same.
    ax : matplotlib.axes.Axes, default=None
        Axes to clear and draw on. By default, the current figure's if that is still blank, or
        else those of a new figure as large as the tree needs.
    fontsize : float, default=None
        In points. By default, what fits the axes.

    Returns
    -------
    list of matplotlib.text.Annotation
        Each node's title and figures, each branch's label, and the notes.
    """
    plt = pyplot()
    model = Description.of(decision_tree, feature_names, class_names)
    outline = Outline.of_picture(model, max_depth, _MAX_TIPS)
    words = outline.wording(precision, 4, "≤")
    boxes = Boxes(outline, words, label, filled, impurity, node_ids, proportion)
    corners = f"round,pad=0,rounding_size={PAD * parameters.flag('rounded', rounded) + 1e-3}"
    size = _FONT_SIZE if fontsize is None else parameters.fraction("fontsize", fontsize, 1000)
    parts = boxes.title, boxes.body, boxes.arrow
    texts = ["\n".join(part(entry)) for entry in outline.entries for part in parts]
    notes = outline.notes("max_depth shows more.")
    texts.append("\n".join(line for note in notes for line in wrap(note, 100)))

    is_own = ax is None and not (plt.get_fignums() and _is_blank(plt.gcf()))
    ax = plt.figure().add_axes((0, 0, 1, 1)) if is_own else ax or plt.gca()
    ax.clear()
    ax.set_axis_off()
    style = literal_style(texts) | {"ha": "center", "va": "center", "annotation_clip": False}
    artists = [ax.annotate(text, (0, 0), color=_INK, **style) for text in texts]
    for title in artists[:-1:3]:
        title.set_fontweight("bold")
    layout = _measure(outline, artists, size)
    if is_own:
        inches = layout.size / 72 * size / _FONT_SIZE * 1.01
        ax.figure.set_size_inches(np.maximum(inches * min(1, _MAX_INCHES / inches.max()), 0.5))
    room = ax.get_window_extent().size * 72 / ax.figure.dpi
    if fontsize is None:
        layout = _fit_font(outline, artists, layout, room)
    scale = min(room / layout.size)
    for set_limits, middle, half in zip(
        (ax.set_xlim, ax.set_ylim), layout.size / 2, room / scale / [2, -2], strict=True
    ):
        set_limits(middle - half, middle + half)
    for artist, centre in zip(artists, layout.text_centres, strict=True):
        artist.xy = artist.xyann = tuple(centre)
    _draw_shapes(ax, boxes, layout, corners, min(scale, 1.5))
    return [artist for artist in artists if artist.get_text()]


def _measure(outline: Outline, artists: list[Any], size: float) -> Layout:
    """Give the texts a font size, and lay them out as they then are."""
    for artist in artists:
        artist.set_fontsize(size)
    pixels = np.array([artist.get_window_extent().size for artist in artists])
    return lay_out(outline.entries, pixels * 72 / artists[0].figure.dpi * _FONT_SIZE / size)


def _fit_font(outline: Outline, artists: list[Any], layout: Layout, room: Array) -> Layout:
    """Find a font size that fits, by trial, because small letters snap to whole pixels."""
    size = _FONT_SIZE
    fitting = min(_FONT_SIZE * min(room / layout.size), _MAX_FONT_SIZE)
    while not 0.9 * fitting < size <= fitting and size > 1:
        size = max(0.97 * fitting, 1.0)  # Matplotlib has none smaller
        layout = _measure(outline, artists, size)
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
