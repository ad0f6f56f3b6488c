"""Write thresholds briefly, yet so that they part the values as the tree does."""

import math
from typing import Any

import numpy as np

from histree.export.digits import (
    exponent_of,
    fewer_if_large,
    number_text,
    rounded,
    telling_decimals,
    written,
)
from histree.tree.structure import Tree
from histree.tree.trimming import subtree_sums
from histree_kernels.records import BY_INTERVAL

_ROUNDING = 1e-15  # midpoints of different pairs, such as 2.3 and 2.6 or 2.4 and 2.5, differ by it
_DOUBLE_NOISE = 1e-12  # relative; a midpoint near 0 has the errors of its larger neighbours
_SINGLE_NOISE = 2.0**-23  # the same for float32
_SINGLE_MIDPOINT_BITS = 36  # a midpoint of float32 values has no more, unless they are far apart
# A threshold of so few significant digits lies between values that were written as decimals. Among
# float32 values of full precision, a longer one would often match by chance.
_DOUBLE_DIGITS = 7
_SINGLE_DIGITS = 5
_LARGEST_PLAIN = 1e16  # Python writes larger numbers with an exponent


class Thresholds:
    """Writes those of one numeric feature at some nodes.

    Rounding could carry one past a value: 0.13595 parts 0.1359 from 0.136, and 0.14 does not. So a
    threshold is written in full if it is short without the noise of floats. Others are rounded,
    but never so far that two look the same.
    """

    def __init__(self, tree: Tree, nodes: Any, decimals: int, is_brief: bool) -> None:
        self.has_rounded = False  # whether one that was written so far has lost digits
        self._decimals = decimals
        self._is_brief = is_brief
        # In C4.5 and CHAID a threshold is a training value, which must not seem to lie above it.
        self._rounds_up = tree.tolerance > 0 or len(tree._significance) > 0
        intervals = tree._tests[tree._tests["kind"] == BY_INTERVAL]
        edges = intervals["threshold"][np.isin(intervals["node"], nodes)]
        nodes = nodes[~np.isnan(tree.threshold[nodes])]
        self._sorted = np.unique(np.append(tree.threshold[nodes], edges))
        self._in_full = _too_close(tree, nodes)
        self._texts: dict[float, str] = {}  # since many rules share a threshold

    def text(self, threshold: float) -> str:
        """Write a threshold."""
        if threshold not in self._texts:
            self._texts[threshold] = self._new_text(threshold)
        return self._texts[threshold]

    def _new_text(self, threshold: float) -> str:
        if (short := _without_noise(threshold, self._decimals)) is not None:
            return written(threshold if threshold in self._in_full else short)
        decimals = self._decimals
        if self._is_brief:
            decimals = fewer_if_large(threshold, decimals, decimals + 4)
        write = _rounded_up_text if self._rounds_up else number_text
        text = write(threshold, decimals, self._neighbours(threshold))
        self.has_rounded |= not math.isclose(float(text), threshold, rel_tol=_ROUNDING)
        return text

    def _neighbours(self, threshold: float) -> list[float]:
        others = self._sorted
        margin = min(abs(threshold) * _ROUNDING, 1e300)
        below = np.searchsorted(others, threshold - margin)
        above = np.searchsorted(others, threshold + margin, "right")
        return others[:below][-1:].tolist() + others[above:][:1].tolist()


def _too_close(tree: Tree, nodes: Any) -> set[float]:
    """Return the thresholds that only noise would seem to part from another on their path.

    A training value lies between such two, so their last digits are real.
    """
    distinct, places = np.unique(tree.threshold[nodes], return_inverse=True)
    is_close = np.isclose(distinct[:-1] / 2, distinct[1:] / 2, rtol=2 * _SINGLE_NOISE, atol=0)
    if not is_close.any():
        return set()
    # In each run of close thresholds, go through the nodes depth first.
    runs = np.cumsum(np.append(True, ~is_close))[places]
    order = np.lexsort((nodes, runs))
    nodes = nodes[order]
    runs = runs[order]
    ends = nodes + subtree_sums(tree, np.ones(tree.node_count))[nodes]  # of each one's subtree
    is_nested = (runs[1:] == runs[:-1]) & (nodes[1:] < ends[:-1])
    return set(tree.threshold[nodes[np.isin(runs, runs[1:][is_nested])]].tolist())


def _without_noise(threshold: float, decimals: int) -> float | None:
    """Return the short decimal that a threshold stands for, if there is one."""
    exponent = exponent_of(threshold)
    least = telling_decimals(threshold, decimals)
    if abs(threshold) < _LARGEST_PLAIN:
        least = max(least, decimals)
    # A midpoint has one decimal more than its values.
    tried = {_DOUBLE_NOISE: range(least, max(least + 1, _DOUBLE_DIGITS - 1 - exponent) + 1)}
    if math.ldexp(math.frexp(threshold)[0], _SINGLE_MIDPOINT_BITS).is_integer():
        fewest = min(least, max(-exponent, 0))  # a large float32 has noise in its first decimals
        tried[_SINGLE_NOISE] = range(fewest, max(least, _SINGLE_DIGITS - 1 - exponent) + 1)
    for noise, choices in tried.items():
        for places in choices:
            if math.isclose(rounded(threshold, places), threshold, rel_tol=noise):
                return rounded(threshold, places)
    return None


def _rounded_up_text(number: float, decimals: int, others: list[float]) -> str:
    """Round a number up, but not as far as another."""
    decimals = telling_decimals(number, decimals, others)
    while True:
        shown = rounded(number, decimals)
        if shown < number:
            shown = rounded(shown + 10.0**-decimals, decimals)
        if not any(number < other <= shown for other in others):
            return written(shown)
        decimals += 1
