"""How a model is kept, and handed to other libraries."""

import os
import warnings
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike
from sklearn import tree as sklearn_tree
from sklearn.base import ClassifierMixin

from histree import parameters
from histree.data.arrays import to_host, working_beside
from histree.data.schema import Kind
from histree.dispatch.devices import apply_tree
from histree.estimators.fitted import Model
from histree.storage import sklearn_trees
from histree.storage.fields import InvalidModelError
from histree.storage.files import write_state
from histree.storage.models import encode_model, other_attributes, restore_model
from histree.storage.values import UnsavableError, for_file, for_pickle
from histree.storage.versions import upgraded
from histree.tree.structure import Tree
from histree_kernels.records import ENTROPY

_STATE = "_histree_state"  # its key in a pickle, beside the attributes that are not histree's
_SHARED_WITH_SKLEARN = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("max_features", "random_state", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha"),
)


def _loading() -> ModuleType:
    from histree.estimators import loading  # which imports the estimators, as they do this module

    return loading


class Saving(Model):
    """The methods that store any model."""

    _has_one_tree: ClassVar[bool] = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `histree.load` reads, in this or any later release.

        The file holds no pickle. If writing fails, the path is left as it was.

        Parameters
        ----------
        path : str or path
            The file to make or replace. Its usual suffix is ``.histree``.

        Raises
        ------
        TypeError
            If the model is of a subclass, or a label, level or parameter is an object that the
            format cannot hold. Such a model can be pickled.
        """
        self._check_fitted()
        target = Path(path)
        try:
            if not self._is_built_in():
                raise UnsavableError(f"the class {type(self).__name__}, which is not histree's")
            state = encode_model(self, for_file, _loading().ESTIMATORS)
            _loading().model_of(state)  # so that no good file gives way to one that will not load
        except UnsavableError as error:
            raise TypeError(f"Cannot save {error}. Replace it, or use pickle.") from None
        except InvalidModelError as error:
            raise ValueError(f"Cannot save this model, for it would not load: {error}.") from None
        write_state(target, state)

    def _is_built_in(self) -> bool:
        return type(self) in _loading().ESTIMATORS.values()

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if self._is_built_in():  # by name, so that the class may move to another module
            return _loading().new_estimator, (type(self).__name__,), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        return other_attributes(self) | {
            _STATE: encode_model(self, for_pickle, _loading().ESTIMATORS)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        others = dict(state)
        if _STATE in others:  # a subclass may pickle its attributes in its own way
            try:
                restore_model(self, upgraded(others.pop(_STATE)), _loading().ESTIMATORS)
            except InvalidModelError as error:
                raise ValueError(f"Cannot unpickle this {type(self).__name__}: {error}.") from None
        self.__dict__.update(others)

    def __copy__(self) -> Self:
        """Share the attributes, where the default would encode and check them all."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin


class Converting(Model):
    """The methods that hand one tree to other libraries."""

    _has_one_tree: ClassVar[bool] = True

    if TYPE_CHECKING:
        tree_: Tree
        max_features_: int
        _criterion: int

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
        self._check_fitted()
        for i, feature in enumerate(self._schema.features):
            if feature.kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.EMPTY):
                raise ValueError(
                    f"scikit-learn's trees take only numbers, but column {self._name_of(i)!r} is a "
                    f"{feature.kind}. Encode it as numbers, and fit again."
                )
        if problem := self._doubt_thresholds() if X is None else self._doubt_rows(X):
            warnings.warn(f"scikit-learn rounds its input to float32, {problem}", stacklevel=2)
        if not sklearn_trees.routes_missing_alike(self.tree_):
            warnings.warn(
                "scikit-learn sends all of a split's missing values one way, and this tree does "
                "not, so predictions may differ for rows that have any.",
                stacklevel=2,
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
        n_jobs = parameters.job_count(self.n_jobs)
        with working_beside(X):
            table = self._read_features(X, self._schema).moved(to_host)
        rounded = table.moved(sklearn_trees.to_float32)
        ends = [apply_tree(self.tree_, rows, n_jobs) for rows in (table, rounded)]
        changed = np.flatnonzero(ends[0] != ends[1])
        if len(changed) == 0:
            return None
        return (
            f"which changes the route of {len(changed):,} of these {table.n_rows:,} rows, first of "
            f"row {changed[0]}. A fit on float32 values converts without loss."
        )

    def _as_sklearn(self) -> Any:
        shared = {name: getattr(self, name) for name in _SHARED_WITH_SKLEARN}
        if isinstance(self, ClassifierMixin):
            converted = sklearn_tree.DecisionTreeClassifier(
                criterion="entropy" if self._criterion == ENTROPY else "gini",
                class_weight=self.class_weight,
                **shared,
            )
            converted.classes_, converted.n_classes_ = self.classes_.copy(), len(self.classes_)
        else:
            converted = sklearn_tree.DecisionTreeRegressor(**shared)
        if self._schema.names is not None:
            converted.feature_names_in_ = self.feature_names_in_.copy()
        converted.n_features_in_, converted.n_outputs_ = self.n_features_in_, 1
        converted.max_features_ = self.max_features_
        converted.tree_ = sklearn_trees.build_sklearn_tree(self.tree_, self._criterion)
        return converted
