"""How one tree is handed to scikit-learn."""

import copy
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import tree as sklearn_tree
from sklearn.base import ClassifierMixin

from histree.data.arrays import to_host, working_beside
from histree.data.schema import Kind
from histree.estimators.walking import Walking
from histree.storage import sklearn_trees

_SHARED_WITH_SKLEARN = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("max_features", "random_state", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
)


class Converting(Walking):
    """The methods that hand one tree to other libraries."""

    if TYPE_CHECKING:
        max_features_: int

    def to_sklearn(self, X: ArrayLike | None = None) -> Any:
        """Return the same tree as a fitted scikit-learn estimator, for SHAP, ONNX and the like.

        All features must be numbers or booleans. scikit-learn rounds its input to float32; every
        complete row of float32 values reaches the same node there as here.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features), default=None
            Rows to check, usually the training rows. Without them only the thresholds are checked,
            which cannot reveal every loss.

        Returns
        -------
        sklearn.tree.DecisionTreeClassifier or sklearn.tree.DecisionTreeRegressor
            It shares no arrays with this model.

        Warns
        -----
        UserWarning
            If rounding to float32 changes the route of a row of X or, without X, looks likely to
            change a training row's. Also if missing values are spread or follow surrogates, which
            scikit-learn cannot do.
        """
        return copy.copy(self)._convert(X)  # a fit in another thread cannot change the copy

    def _convert(self, X: ArrayLike | None) -> Any:
        for i, feature in enumerate(self._predictor().schema.features):
            if feature.kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.EMPTY):
                raise ValueError(
                    f"scikit-learn's trees take only numbers, but column {self._name_of(i)!r} is a "
                    f"{feature.kind}. Encode it as numbers, and fit again."
                )
        if problem := self._doubt_thresholds() if X is None else self._doubt_rows(X):
            warnings.warn(f"scikit-learn rounds its input to float32, {problem}", stacklevel=3)
        if not sklearn_trees.routes_missing_alike(self.tree_):
            warnings.warn(
                "scikit-learn sends all of a split's missing values one way, and this tree does "
                "not, so predictions may differ for rows that have any.",
                stacklevel=3,
            )
        return self._as_sklearn()

    def _name_of(self, feature: int) -> str | int:
        return feature if self._schema.names is None else self._schema.names[feature]

    def _doubt_thresholds(self) -> str | None:
        names = [self._name_of(i) for i in sklearn_trees.features_too_fine(self.tree_).tolist()]
        if not names:
            return None
        return (
            f"which may change the route of training rows at the thresholds of columns {names}. "
            "Pass the rows to to_sklearn to check."
        )

    def _doubt_rows(self, X: ArrayLike) -> str | None:
        fitted = self._predictor()
        with working_beside(X):
            table = fitted.read(X).moved(to_host)
        rounded = table.moved(sklearn_trees.to_float32)
        leaves = [fitted.leaves(rows)[0] for rows in (table, rounded)]
        changed = np.flatnonzero(leaves[0] != leaves[1])
        if len(changed) == 0:
            return None
        return (
            f"which changes the route of {len(changed):,} of these {table.n_rows:,} rows, first of "
            f"row {changed[0]}. A fit on float32 values converts without loss."
        )

    def _as_sklearn(self) -> Any:
        shared = {name: getattr(self, name) for name in _SHARED_WITH_SKLEARN}
        # A fit on one row sets whichever private attributes this release of scikit-learn needs.
        one_row = np.zeros((1, self.n_features_in_)), [0]
        if isinstance(self, ClassifierMixin):
            criterion = self._criterion.name
            converted = sklearn_tree.DecisionTreeClassifier(criterion=criterion).fit(*one_row)
            converted.set_params(class_weight=self.class_weight, **shared)
            converted.classes_, converted.n_classes_ = self.classes_.copy(), len(self.classes_)
        else:
            converted = sklearn_tree.DecisionTreeRegressor().fit(*one_row).set_params(**shared)
        if self._schema.names is not None:
            converted.feature_names_in_ = self.feature_names_in_.copy()
        converted.max_features_ = self.max_features_
        converted.tree_ = sklearn_trees.build_sklearn_tree(
            self.tree_, self._criterion, converted.tree_
        )
        return converted
