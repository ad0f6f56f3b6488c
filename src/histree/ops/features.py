"""Score whole features, as the textbooks' tables do."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.data.arrays import beside, to_host, working_beside
from histree.data.features import FROM_DTYPE, read_training_features
from histree.data.tabular import Tabular
from histree.growing.algorithms.gain_ratio import split_information
from histree.growing.backend import Backend, new_root
from histree.growing.candidates import search_features
from histree.growing.search_plan import Search
from histree.growing.task import Task
from histree.ops.reading import CRITERIA, read_task, trainer_beside
from histree_kernels.criteria import STANDARD_DEVIATION
from histree_kernels.records import FRACTIONAL, MULTIWAY, Array

_CRITERIA = CRITERIA | {"sd": STANDARD_DEVIATION}
_ROUNDING = 1e-12  # of a gain, as a share of the impurity


@dataclass(frozen=True, eq=False, repr=False)
class FeatureScores(Tabular):
    """How well each feature splits the rows, as `score_features` returns it.

    Print it, or convert it with ``pandas.DataFrame(scores)``, for a table with one row for each
    feature.

    Attributes
    ----------
    impurity : float
        The impurity of all the rows, before any split.
    gain : ndarray of shape (n_features,)
        How much the feature's split reduces impurity. With "entropy" this is the information gain,
        and with "sd" the standard deviation reduction. If the feature has missing values, it is
        measured on the other rows and multiplied by their fraction of the weight.
    remainder : ndarray of shape (n_features,)
        `impurity` minus `gain`. With "entropy" this is the conditional entropy, and with "gini" the
        Gini index of the split.
    split_information : ndarray of shape (n_features,)
        The entropy of the sizes of the branches, in bits. Rows with a missing value count as one
        more branch.
    gain_ratio : ndarray of shape (n_features,)
        `gain` divided by `split_information`, or 0 if the feature cannot split the rows.
    threshold : ndarray of shape (n_features,)
        The best threshold of a numeric feature, or NaN if the feature has none.
    """

    impurity: float
    gain: Array
    remainder: Array
    split_information: Array
    gain_ratio: Array
    threshold: Array

    __slots__ = ("_names",)  # not a field, so that ``vars(scores)`` holds only numbers
    _unprinted = ("impurity",)
    _unrounded = ("threshold",)

    @property
    def feature(self) -> list[str | int]:
        """The names of X's columns, or their indices if they had no names."""
        return list(getattr(self, "_names", range(len(self.gain))))

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.feature, *(getattr(self, field.name) for field in fields(self)))

    def _columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"feature": self.feature}
        for field in fields(self):
            values = to_host(getattr(self, field.name))
            columns[field.name] = np.broadcast_to(values, len(self.gain)).tolist()
        return columns

    def _caption(self) -> str:
        return f"Features: {len(self.gain):,}. Impurity of all rows: {self.impurity:.4g}."


def _named(names: Sequence[str | int], *values: Any) -> FeatureScores:
    """Return the scores of features that have these names. Pickles refer to this function."""
    scores = FeatureScores(*values)
    object.__setattr__(scores, "_names", names)
    return scores


def score_features(
    X: ArrayLike,
    y: ArrayLike,
    criterion: str,
    *,
    sample_weight: ArrayLike | None = None,
    categorical_features: Any = FROM_DTYPE,
    n_jobs: int | None = None,
) -> FeatureScores:
    """Compute each feature's information gain, gain ratio and related scores.

    A numeric feature is scored at its best threshold, and a categorical feature with one branch for
    each category, as in ID3 and C4.5.

    Parameters
    ----------
    X, y, sample_weight, categorical_features, n_jobs
        As for the estimators and their ``fit``.
    criterion : {"entropy", "gini", "squared_error", "sd"}
        The measure of impurity: "entropy" (in bits) or "gini" for class labels, and "squared_error"
        or "sd" (the standard deviation) for a numeric target.

    Returns
    -------
    FeatureScores
        The scores, which print as a table.

    Examples
    --------
    >>> from histree import ops
    >>> X = [["a", 1], ["a", 2], ["b", 1], ["c", 2]]
    >>> scores = ops.score_features(X, [0, 0, 1, 1], "entropy")
    >>> scores.gain.round(3).tolist(), scores.gain_ratio.round(3).tolist()
    ([1.0, 0.0], [0.667, 0.0])
    """
    chosen = parameters.option("criterion", criterion, _CRITERIA)
    with working_beside(X, y, sample_weight):
        table, schema = read_training_features(X, categorical_features)
        task = read_task(table, y, chosen, sample_weight)
        params = task.params._replace(missing=FRACTIONAL, category_split=MULTIWAY)
        task = task._replace(
            params=params, n_categories=schema.count_categories(cuts_ordered=False)
        )
        with trainer_beside(task, n_jobs) as trainer:
            root, splits = trainer.run(lambda device: _search_root(device.backend(task), task))
        impurity = float(root["impurity"][0]) ** (0.5 if chosen.is_deviation else 1)
        gain, information, ratio = np.zeros((3, table.n_features))
        threshold = np.full(table.n_features, np.nan)
        features = splits["feature"]
        gain[features] = splits["gain"] / root["weight"]
        threshold[features] = splits["threshold"]
        information[features] = split_information(splits, root)
        np.divide(gain, information, out=ratio, where=information > 0)
        # A split into pure branches must leave 0, and not the rounding of the difference.
        remainder = np.where(gain < impurity * (1 - _ROUNDING), impurity - gain, 0.0)
        arrays = gain, remainder, information, ratio, threshold
        return _named(schema.keys, impurity, *(beside(array, table.blocks[0]) for array in arrays))


def _search_root(backend: Backend, task: Task) -> tuple[Array, Array]:
    """Return the root's NODE, and a CANDIDATE for each feature that can split it."""
    root = backend.compute_statistics(new_root(task)).nodes
    is_drawn = np.ones((1, task.table.n_features), np.bool_)
    found = search_features(
        backend, Search.FULL_SORT, root, is_drawn, task, task.params, task.algorithm.shortlist
    )
    return root, found.splits
