"""Why each row got its prediction."""

import operator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from histree import parameters
from histree.data.arrays import to_host
from histree.export.digits import figure_text, share_text
from histree.export.ensemble import Ensemble
from histree.export.explain.breakdown import Breakdown, break_down
from histree.export.explain.paths import RowPaths
from histree.export.explain.rows import ExplainedRows
from histree.export.explain.to_shap import shap_explanation
from histree.export.plot import contributions as plots
from histree.export.wording import counted, value_text
from histree.model.additive import scale_of
from histree.model.contributions import METHODS, share_out
from histree.model.predictor import Predictor, apply_tree
from histree_kernels.records import Array

_ROWS_IN_REPR = 3
_FEATURES_IN_TEXT = 10
_SCALE_WORDS = {
    "prediction": "prediction",
    "log": "log of the prediction",
    "probability": "probability of {}",
    "log-odds": "log-odds of {}",
    "score": "score of {}",
    "vote": "vote for {}",
}


class Explanation:
    """How much each feature contributed to some predictions, as ``model.explain`` returns it.

    For each row, the baseline and the contributions add up to the model's output:
    ``baseline + contributions.sum(axis=1)`` equals the output that `scale` names. Use `text` or
    `plot` to look at one row.

    Attributes
    ----------
    prediction : ndarray of shape (n_samples,)
        The result of ``predict`` for each row.
    scale : str
        Which output the contributions add up to.

        - "probability": ``predict_proba``.
        - "prediction": a regressor's ``predict``.
        - "log": the logarithm of ``predict``, for boosting with the Poisson or gamma loss.
        - "log-odds" or "score": ``decision_function``, for gradient boosting with two classes or
          with more.
        - "vote": ``decision_function``, for AdaBoost.
    baseline : ndarray of shape (n_classes,), or float
        The output before any feature is known, usually its average over the training rows.
    contributions : ndarray of shape (n_samples, n_features, n_classes) or (n_samples, n_features)
        How much each feature raises or lowers each row's output.
    feature_names : list of str
        The names of the features, in the order of `contributions`.
    """

    def __init__(
        self, predictor: Predictor, names: list[str], X: Any, method: str, is_one_tree: bool
    ) -> None:
        by_method = parameters.option("method", method, METHODS)
        model = predictor.model
        # A copy of the Model has none of its packed trees, which would swell a pickle.
        self._ensemble = Ensemble(replace(model), names)
        self._ensemble.refuse_several_outputs("explain")
        self._ensemble.refuse_oblique("explain", "Use decision_path and export_text instead.")
        X = X.toarray() if issparse(X) else to_host(X)  # the contributions are no smaller than that
        table = predictor.read(X)
        baseline, credits = share_out(predictor, table, by_method)
        self.scale = scale_of(model)
        self.feature_names = names
        has_classes = self.scale == "probability" or len(baseline) > 1
        self.baseline = baseline if has_classes else float(baseline[0])
        self.contributions = credits if has_classes else credits[:, :, 0]

        values = predictor.values(table)
        if model.classes is None:
            self.prediction = values[:, 0]
        else:
            self._positions = predictor.class_positions(table)
            self._probabilities = values[np.arange(len(values)), self._positions]
            self.prediction = model.classes[self._positions]
        self._rows = ExplainedRows(X, table, model.schema)
        self._is_one_tree = is_one_tree
        self._n_jobs = predictor.n_jobs

    def __len__(self) -> int:
        return len(self.prediction)

    def __repr__(self) -> str:
        texts = [self.text(row) for row in range(min(len(self), _ROWS_IN_REPR))]
        if n_more := len(self) - len(texts):
            texts.append(f"… and {counted(n_more, 'more row', 'more rows')}; see text(row).")
        return "\n".join(texts)

    @cached_property
    def leaf(self) -> Array:
        """The number of the leaf that each row ends up in; for an ensemble, in each tree."""
        trees = self._ensemble.model.trees
        leaves = np.stack([apply_tree(t, self._rows.table, self._n_jobs) for t in trees], axis=1)
        return leaves[:, 0] if self._is_one_tree else leaves

    def path(self, row: int) -> list[dict[str, Any]]:
        """List the branches that one row took, and the test that sent it down each.

        Parameters
        ----------
        row : int
            The position of the row in X, counting from 0.

        Returns
        -------
        list of dict
            One dict for each branch, in depth-first order, with these keys:

            - ``node`` and ``child``: the node that was split, and the one that the row went to.
              They are equal if the row stopped there.
            - ``feature`` and ``value``: the feature that decided, and the row's value of it, or
              None if that is missing.
            - ``test``: the condition in words.
            - ``by``: "value", "surrogate", or "missing" if no test could decide.
            - ``share``: the fraction of the row that took the branch. It is below 1 only for
              fractional rows.
            - ``tree``: in an ensemble, the index of the tree.
        """
        row = self._position(row)
        by_tree = [paths.steps(row) for paths in self._paths]
        if self._is_one_tree:
            return by_tree[0]
        return [{"tree": tree} | step for tree, steps in enumerate(by_tree) for step in steps]

    def text(self, row: int) -> str:
        """Describe one row's prediction and the contributions to it, in words.

        For a single tree, the text also lists the tests on the row's path.

        Parameters
        ----------
        row : int
            The position of the row in X, counting from 0.

        Returns
        -------
        str
            The text, ready to print. For a classifier, the numbers are for the predicted class.
        """
        row = self._position(row)
        if not self._is_one_tree:
            return "\n".join([self._headline(row), *self._break_down(row).lines(_FEATURES_IN_TEXT)])
        headline = f"{self._headline(row)} (leaf {self.leaf[row]})"
        return "\n".join([headline, *self._paths[0].lines(row), self._break_down(row).as_sum()])

    def plot(
        self,
        row: int | None = None,
        *,
        class_label: Any = None,
        max_features: int = 10,
        ax: Any = None,
    ) -> Any:
        """Plot the contributions: a waterfall chart for one row, or a beeswarm for all rows.

        This needs Matplotlib, which ``histree[plot]`` installs.

        Parameters
        ----------
        row : int, default=None
            The position of the row in X, counting from 0. None plots all the rows.
        class_label : label, default=None
            The class to plot the contributions to. For one row, the default is its predicted class.
            For all rows, it is the second of two classes; with more than two, bars show the mean
            absolute contribution to every class.
        max_features : int, default=10
            The maximum number of features that get their own line. The rest are combined in one.
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None creates a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        n_shown = parameters.integer("max_features", max_features, 1)
        classes = self._ensemble.classes
        position = self._class_position(class_label)
        if row is not None:
            row = self._position(row)
            return plots.waterfall(
                self._break_down(row, position), self._headline(row), n_shown, ax
            )
        if position is None and len(classes) > 2:
            labels = list(map(value_text, classes))
            return plots.class_bars(
                self.contributions, self.feature_names, labels, self.scale, n_shown, ax
            )
        position = len(classes) - 1 if position is None else position
        _, credits = self._of_class(position)
        quantity = self._quantity(position)
        return plots.beeswarm(credits, self._rows, self.feature_names, quantity, n_shown, ax)

    def to_shap(self, *, class_label: Any = None) -> Any:
        """Convert to a ``shap.Explanation``, to use the plots of the shap package.

        Parameters
        ----------
        class_label : label, default=None
            The class to keep, since most of shap's plots show only one. With None, the values have
            the shape of `contributions`.

        Returns
        -------
        shap.Explanation
            Its ``data`` holds the explained rows, with categories, dates and times as text.
        """
        position = self._class_position(class_label)
        baseline, credits = self.baseline, self.contributions
        if position is not None:
            baseline, credits = self._of_class(position)
        class_names = list(map(str, self._ensemble.classes)) if credits.ndim == 3 else None
        return shap_explanation(baseline, credits, self._rows, self.feature_names, class_names)

    @cached_property
    def _paths(self) -> list[RowPaths]:
        return [RowPaths(member, self._rows) for member in self._ensemble.members]

    def _position(self, row: int) -> int:
        if isinstance(row, str):
            raise TypeError(f"row must be a position in X, not the label {row!r}.")
        if not -len(self) <= operator.index(row) < len(self):
            raise IndexError(f"There is no row {row} among the {len(self):,} that were explained.")
        return operator.index(row) % len(self)

    def _class_position(self, label: Any) -> int | None:
        classes = self._ensemble.classes
        if label is None:
            return None
        if not classes:
            raise ValueError(
                "class_label applies only to classifiers, and this model is a regressor."
            )
        if label not in classes:
            raise ValueError(f"class_label={label!r} is not one of the classes {classes}.")
        return classes.index(label)

    def _of_class(self, position: int, rows: Any = slice(None)) -> tuple[float, Array]:
        """Return the baseline and some rows' contributions, for a class or for a regression."""
        credits = self.contributions[rows]
        if not isinstance(self.baseline, float):
            return float(self.baseline[position]), credits[..., position]
        is_first_of_two = position == 0 and len(self._ensemble.classes) == 2
        return (-self.baseline, -credits) if is_first_of_two else (self.baseline, credits)

    def _class_text(self, position: int) -> str:
        label = self._ensemble.classes[position]
        return ("" if isinstance(label, str) else "class ") + value_text(label)

    def _quantity(self, position: int) -> str:
        words = _SCALE_WORDS[self.scale]
        return words.format(self._class_text(position)) if self._ensemble.classes else words

    def _headline(self, row: int) -> str:
        ensemble = self._ensemble
        if not ensemble.classes:
            return f"Row {row}: {figure_text(float(self.prediction[row]), 3)}"
        label = self._class_text(self._positions[row])
        is_weighted = ensemble.model.has_weights
        if self._is_one_tree:  # which also knows of a bootstrap and of spread rows, as rules do
            is_weighted = ensemble.members[0].is_weighted
        weighted = "weighted " if is_weighted else ""
        return f"Row {row}: {label}, {weighted}probability {share_text(self._probabilities[row])}"

    def _break_down(self, row: int, position: int | None = None) -> Breakdown:
        if position is None:
            position = self._positions[row] if self._ensemble.classes else 0
        baseline, credits = self._of_class(position, row)
        quantity = self._quantity(position)
        return break_down(quantity, baseline, credits, self.feature_names, self._rows, row)
