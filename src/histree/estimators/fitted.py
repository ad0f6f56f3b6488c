"""What every estimator does to read rows, grow trees and become fitted."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from histree import parameters
from histree.data.arrays import working_beside
from histree.data.examples import Examples
from histree.data.features import read_features, read_training_features
from histree.data.lazy import refuse_collections
from histree.data.schema import Schema
from histree.data.targets import declared_classes, match_labels, read_labels, read_targets
from histree.data.weights import read_weights
from histree.estimators.settings import Settings
from histree.growing.task import Task
from histree.model.predictor import Predictor
from histree.pruning.weakest_links import weakest_links
from histree.training.fallback import fit_trees
from histree.training.progress import report_progress
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array


class Model(Settings):
    """Reads rows: for a fit, and afterwards as the fit did."""

    if TYPE_CHECKING:
        _schema: Schema
        n_features_in_: int

    @property
    def categories_(self) -> list[list[Any] | None]:
        """The categories of each feature, as tests number them; None if it has none."""
        self._check_fitted()
        return [list(f.categories) if f.has_categories else None for f in self._schema.features]

    def _check_fitted(self) -> None:
        if "_schema" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _predictor(self) -> Predictor:
        """Return the fitted state. A fit replaces the whole `__dict__`, so it is read just once."""
        self._check_fitted()
        state = vars(self)
        return Predictor(
            model=self,
            schema=state["_schema"],
            classes=state.get("classes_"),
            trees=self._trees_in(state),
            n_jobs=parameters.job_count(self.n_jobs),
            unknown_policy=self._unknown_policy(),
        )

    def _trees_in(self, state: Mapping[str, Any]) -> list[Tree]:
        """Return the trees among some fitted attributes."""
        raise NotImplementedError

    def _read(self, X: Any, y: Any, weights: Any) -> Examples:
        refuse_collections("With X in memory, fit", y, weights)
        table, schema = read_training_features(X, self.categorical_features)
        weights = None if weights is None else read_weights(weights, table.n_rows)
        if not isinstance(self, ClassifierMixin):
            examples = Examples(table, schema, read_targets(y, table.n_rows), weights)
        else:
            classes, labels = read_labels(y, table.n_rows)
            examples = Examples(table, schema, labels, weights, classes, declared_classes(y))
        return examples.without_weightless_categories()

    def _read_more(
        self, X: Any, y: Any, weights: Any, schema: Schema, classes: Array | None
    ) -> Examples:
        """Read further rows, on the host, by the columns and classes of a fit."""
        refuse_collections("Validation, prune or warm_start", X, y, weights)
        with working_beside(X, y, weights):
            table = read_features(X, schema, type(self).__name__, self._unknown_policy(weights))
            weights = None if weights is None else read_weights(weights, table.n_rows)
            if classes is None:
                return Examples(table, schema, read_targets(y, table.n_rows), weights).on_host()
            labels = match_labels(y, table.n_rows, classes)
            return Examples(table, schema, labels, weights, classes, declared_classes(y)).on_host()

    def _grow(self, tasks: Sequence[Task]) -> tuple[list[Tree], str]:
        """Return the trees, pruned by `ccp_alpha`, and the device that grew them."""
        verbose = parameters.integer("verbose", self.verbose, 0)
        n_rows = sum(len(task.sample.rows) for task in tasks) if verbose else 0
        report = partial(report_progress, verbose, n_rows)
        trees, device = fit_trees(tasks, self.device, parameters.job_count(self.n_jobs), report)
        return self._cut_back(trees, tasks[0].params.criterion), device

    def _cut_back(self, trees: list[Tree], criterion: Criterion) -> list[Tree]:
        if not self.ccp_alpha:
            return trees
        return [weakest_links(tree, criterion, False).pruned(self.ccp_alpha) for tree in trees]

    def _set_fitted(self, schema: Schema, classes: Array | None, **attributes: Any) -> None:
        """Replace all that an earlier fit left, in one step: Ctrl-C and threads see no half."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        state |= {"_schema": schema, "n_features_in_": len(schema.features), "n_outputs_": 1}
        if schema.names is not None:
            state["feature_names_in_"] = np.array(schema.names, dtype=object)
        if classes is not None:
            state |= {"classes_": classes, "n_classes_": len(classes)}
        self.__dict__ = state | {name: v for name, v in attributes.items() if v is not None}
