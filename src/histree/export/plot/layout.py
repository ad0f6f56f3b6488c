"""Place a tree's boxes so that nothing overlaps. Lengths are in points, and y grows downward."""

from typing import NamedTuple

import numpy as np

from histree.export.outline import Entry
from histree_kernels.records import Array

PAD = 6.0  # inside a box
_GAP = 10.0  # between boxes
_STEM = 9.0  # each straight piece of a branch
_SPACE = 3.0  # around a title or a branch's label


class Layout(NamedTuple):
    """Where everything goes."""

    size: Array  # the width and height of the whole picture
    text_centres: Array  # x and y, in the order of the texts
    boxes: Array  # left, top, width and height
    lines: list[list[tuple[float, float]]]  # the corners of each connecting line
    legend_centre: tuple[float, float]  # x and y


def lay_out(entries: list[Entry], text_sizes: Array, legend_size: Array) -> Layout:
    """Arrange entries, given the sizes of each one's title, body and label, and last the notes'.

    A branch's label stands right above its box, so the two need only one place in their row.
    The legend is below the tree, and the notes below that.
    """
    titles, bodies, labels = text_sizes[:-1].reshape(-1, 3, 2).transpose(1, 0, 2)
    widths = np.maximum(titles[:, 0], bodies[:, 0]) * 1.04 + 2 * PAD  # text does not scale exactly
    heights = titles[:, 1] + _SPACE + bodies[:, 1] + 2 * PAD
    numbers = {entry: number for number, entry in enumerate(entries)}
    spans = np.maximum(widths, labels[:, 0] * 1.04) + _GAP
    xs = _columns(entries, numbers, spans)

    depths = np.array([entry.depth for entry in entries])
    row_heights, label_heights = np.zeros((2, depths.max() + 1))
    np.maximum.at(row_heights, depths, heights)
    np.maximum.at(label_heights, depths[1:], labels[1:, 1] + 3 * _STEM + 2 * _SPACE)
    row_tops = _GAP + np.cumsum(row_heights + label_heights) - row_heights
    tops = row_tops[depths]
    notes_width, notes_height = text_sizes[-1]

    left, right = (xs - spans / 2).min(), (xs + spans / 2).max()
    width = max(right - left, notes_width * 1.04, legend_size[0] * 1.04) + _GAP
    xs += (width - left - right) / 2
    bottom = row_tops[-1] + row_heights[-1] + _GAP
    legend_centre = width / 2, bottom + legend_size[1] / 2
    bottom += legend_size[1] + _GAP / 2 * (legend_size[1] > 0)
    label_ends = tops - 0.7 * _STEM - _SPACE
    ys = [tops + PAD + titles[:, 1] / 2, tops + heights - PAD - bodies[:, 1] / 2]
    ys.append(label_ends - labels[:, 1] / 2)
    centres = np.column_stack([np.repeat(xs, 3), np.column_stack(ys).ravel()])

    lines = []
    for entry, i in numbers.items():
        if entry.parent:
            above = numbers[entry.parent]
            fork = tops[i] - label_heights[entry.depth] + 1.2 * _STEM
            start, end = tops[above] + heights[above], label_ends[i] - labels[i, 1] - _SPACE
            lines.append([(xs[above], start), (xs[above], fork), (xs[i], fork), (xs[i], end)])
            lines.append([(xs[i], label_ends[i] + _SPACE), (xs[i], tops[i])])
    return Layout(
        np.array([width, bottom + (notes_height + _GAP if notes_width > 1 else 0)]),
        np.vstack([centres, [width / 2, bottom + notes_height / 2]]),
        np.column_stack([xs - widths / 2, tops, widths, heights]),
        lines,
        legend_centre,
    )


def _columns(entries: list[Entry], numbers: dict[Entry, int], spans: Array) -> Array:
    """Return each entry's x. Subtrees are pushed together until they touch in some row."""
    xs = np.zeros(len(entries))
    edges: dict[Entry, Array] = {}  # a subtree's left and right ends in each row, from its root
    for entry in reversed(entries):
        below = np.empty((0, 2))
        for child in entry.children:
            own = edges.pop(child)
            shared = min(len(below), len(own))
            xs[numbers[child]] = x = max(below[:shared, 1] - own[:shared, 0], default=0.0)
            own += x
            own[:shared, 0] = below[:shared, 0]
            below = np.vstack([own, below[shared:]])
        children = [numbers[child] for child in entry.children]
        middle = xs[children[-1]] / 2 if children else 0.0
        xs[children] -= middle
        half = spans[numbers[entry]] / 2
        edges[entry] = np.vstack([[-half, half], below - middle])
    for entry in entries:
        if entry.parent:
            xs[numbers[entry]] += xs[numbers[entry.parent]]
    return xs
