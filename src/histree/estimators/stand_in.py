"""The fitted estimator that a pruner's scorer is given."""

import copy
from typing import Any

import numpy as np

from histree import parameters
from histree.data.examples import Examples
from histree.data.table import Table
from histree.model.fitted import Model
from histree.model.predictor import Predictor
from histree.pruning.scoring.rows import Reached
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array


class _ScorersPredictor(Predictor):
    """It also takes rows that have been read, or have been walked down its tree as well."""

    def read(self, X: Any) -> Any:
        return X if isinstance(X, Table | Reached) else super().read(X)

    def values(self, table: Table | Reached) -> Array:
        if isinstance(table, Reached):
            return self.model.tree._flat_values.take(table.nodes, axis=0)
        return super().values(table)

    def class_positions(self, table: Table | Reached) -> Array:
        if isinstance(table, Reached):
            return self.model.tree._majority[table.nodes]
        return super().class_positions(table)


def stand_in(
    estimator: Any,
    examples: Examples,
    class_weights: Array | None,
    tree: Tree,
    criterion: Criterion,
) -> Any:
    """Return a copy of an estimator that holds a tree, with some rows' columns and classes."""
    fitted = copy.copy(estimator)
    fitted.handle_unknown = "missing"  # a fold's tree may lack categories that the fit has
    fitted._predictor_type = _ScorersPredictor
    attributes = {
        "device_": "cpu",
        "max_features_": parameters.feature_count(estimator.max_features, tree.n_features),
        "_weights_by_class": np.empty(0) if class_weights is None else class_weights,
    }
    fitted._set_fitted(Model(examples.schema, examples.classes, criterion, (tree,)), attributes)
    return fitted
