"""Held-out rows as a scorer sees them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, indexable

from histree.data.arrays import to_host
from histree.data.examples import Examples, Inputs
from histree.data.sparse import read_sparse
from histree.data.table import Table
from histree.data.targets import read_labels
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array


class Reached(NamedTuple):
    """It stands for X where the rows need not be walked down a tree."""

    nodes: Array  # by row: the one that predicts it


class ScoredRows(NamedTuple):
    """Some of the rows of a call. A scorer gets their own weights, and not their classes'."""

    examples: Examples  # all the rows, by the categories and classes that the judged tree knows
    inputs: Inputs  # all the rows as the user gave them; X is None if it is not at hand
    rows: Array  # those that are held out, and have a weight above 0
    estimator_of: Callable[[Tree, Criterion], Any]  # it predicts from X, a Table or Reached

    def table(self) -> Table:
        """Return the features."""
        table = self.examples.table
        if table.is_sparse:
            return read_sparse(table.blocks[0][self.rows])
        return table.moved(lambda block: block[self.rows])

    def weights(self) -> Array | None:
        """Return the sample weights, if there are any."""
        return None if self.examples.weights is None else self.examples.weights[self.rows]

    def labels(self) -> Array:
        """Return positions among the classes. Each label that those lack gets a later one."""
        labels = self.examples.y[self.rows].astype(np.intp)
        others = np.flatnonzero(labels == len(self.examples.classes))
        if len(others):
            y = _take(self.inputs.y, self.rows[others])
            labels[others] += read_labels(y, len(others))[1]
        return labels

    def given_X(self) -> Any:
        """Return these rows of the user's X, on the host."""
        return _take(self.inputs.X, self.rows)

    def given_y(self) -> Any:
        """Return these rows of the user's y, on the host."""
        return _take(self.inputs.y, self.rows)

    def resampled(self, generator: np.random.Generator) -> "ScoredRows":
        """Draw as many rows with replacement. Each class keeps its number, so none is lost."""
        y = self.examples.y
        has_strata = self.examples.classes is not None and y.ndim == 1
        strata = y[self.rows] if has_strata else np.zeros(len(self.rows), np.intp)
        by_stratum = self.rows[np.argsort(strata, kind="stable")]
        sizes = np.bincount(strata)
        starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        draws = starts + generator.integers(np.repeat(sizes, sizes))
        return self._replace(rows=np.sort(by_stratum[draws]))


def _take(values: Any, rows: Array) -> Any:
    return _safe_indexing(indexable(to_host(values))[0], rows)
