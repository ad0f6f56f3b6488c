"""What a forest keeps of its fit, so that each tree's rows can be drawn again from its seed."""

from typing import Any, NamedTuple

import numpy as np

from histree.growing.bootstrap import whole_draw
from histree_kernels.records import Array


class Draws(NamedTuple):
    """How some trees drew their rows."""

    marks: tuple[bytes, ...]  # of those trees; see `mark_of`
    n_rows: int  # of the table
    rows: Array | None = None  # that could be drawn; None for all
    rates: float | Array | None = None  # of all those, or of each; None without a bootstrap

    def is_like(self, other: "Draws") -> bool:
        """Tell whether a seed draws the same rows by both."""
        pairs: list[tuple[Any, Any]] = [(self.rows, other.rows), (self.rates, other.rates)]
        return self.n_rows == other.n_rows and all(np.array_equal(*pair) for pair in pairs)

    def sample(self, seed: int) -> Array:
        """Return the rows of one tree in rising order, each as often as it was drawn."""
        if self.rates is None:
            return np.arange(self.n_rows, dtype=np.int32)
        rows = np.arange(self.n_rows, dtype=np.uint32) if self.rows is None else self.rows
        counts = whole_draw(seed, rows, self.rates)
        return np.repeat(rows.astype(np.int32), counts.astype(np.intp))
