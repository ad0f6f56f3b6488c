"""What every estimator does: fit by one path, hold a Model, and store it."""

import copy
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from histree import parameters
from histree.data.examples import Inputs
from histree.estimators import loading
from histree.estimators.settings import Settings, TaskSettings
from histree.estimators.training_set import TrainingSet, read_training_set
from histree.export.description import name_features
from histree.export.explain.explanation import Explanation
from histree.model.fitted import MismatchError, Model
from histree.model.predictor import Predictor
from histree.storage.fields import InvalidModelError
from histree.storage.files import write_state
from histree.storage.models import Family, encode_estimator, other_attributes, restore_estimator
from histree.storage.raw_attributes import with_model
from histree.storage.values import UnsavableError, for_file, for_pickle
from histree.storage.versions import upgraded
from histree.tree.structure import Tree

_STATE = "_histree_state"  # its key in a pickle, beside the attributes that are not histree's


class Fit(NamedTuple):
    """What an estimator has learned from a TrainingSet."""

    model: Model  # which predicts
    attributes: Mapping[str, Any]  # the other fitted attributes; those that are None stay unset


class Estimator(Settings):
    """The base of every estimator. Once it is fitted, it holds a Model."""

    _family: ClassVar[Family]  # which tells what its fitted attributes are
    _predictor_type: ClassVar[type[Predictor]] = Predictor
    _explanation_type: ClassVar[type[Explanation]] = Explanation

    if TYPE_CHECKING:
        _model: Model

    @property
    def categories_(self) -> list[list[Any] | None]:
        """For each feature, the list of its categories, or None if it is not categorical.

        A tree's splits refer to a category by its position in this list.
        """
        self._check_fitted()
        features = self._model.schema.features
        return [list(f.categories) if f.has_categories else None for f in features]

    def explain(self, X: ArrayLike, *, method: str = "path") -> Explanation:
        """Work out how much each feature contributed to each row's prediction.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows to explain, as for `predict`.
        method : {"path", "shapley"}, default="path"
            "path" follows a row down each tree, and credits every change in the predicted value to
            the feature that decided that step. It is the faster method. "shapley" computes exact
            Shapley values (path-dependent TreeSHAP), which do not favour a feature for its position
            in the tree.

        Returns
        -------
        Explanation
            A ``baseline``, and the features' ``contributions``, which lead from it to each row's
            predicted value, probability or score. They are in main memory. Use ``text(row)``,
            ``plot()`` or ``to_shap()`` to look at them.

        Examples
        --------
        >>> from histree import DecisionTreeRegressor
        >>> model = DecisionTreeRegressor(max_depth=1).fit([[0], [1], [4], [5]], [1, 2, 7, 9])
        >>> explanation = model.explain([[5]])
        >>> explanation.baseline, explanation.contributions.tolist()
        (4.75, [[3.25]])
        >>> explanation.prediction.tolist()
        [8.0]
        """
        snapshot = copy.copy(self)  # which a fit in another thread cannot change
        predictor = snapshot._predictor()
        is_one_tree = self._family is Family.TREE
        names = name_features(snapshot, None)
        return self._explanation_type(predictor, names, X, method, is_one_tree)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the fitted model to a file that `histree.load` can read.

        This release and all later ones can load the file. It contains no pickle, so loading it runs
        no code. If saving fails, any existing file at the path is left unchanged.

        Parameters
        ----------
        path : str or path
            The file to create or replace. The usual suffix is ``.histree``.

        Raises
        ------
        TypeError
            If the model's class is your own subclass, or if a label, category or parameter is an
            object that the file format cannot store. Use pickle for such a model.
        """
        self._check_fitted()
        target = Path(path)
        try:
            if not loading.is_built_in(self):
                raise UnsavableError(f"the class {type(self).__name__}, which is not histree's")
            state = encode_estimator(Estimator.__copy__(self), for_file, loading.ESTIMATORS)
            loading.estimator_of(state)  # so that no good file gives way to one that will not load
        except UnsavableError as error:
            raise TypeError(f"Cannot save {error}. Replace it, or use pickle.") from None
        except (InvalidModelError, MismatchError) as error:
            problem = str(error).rstrip(".")
            raise ValueError(
                f"Cannot save this model, because the file would not load: {problem}."
            ) from None
        write_state(target, state)

    def _fit(
        self,
        settings: TaskSettings,
        inputs: Inputs,
        learn: Callable[[TrainingSet], Fit],
        earlier: Model | None = None,
    ) -> Self:
        """Read rows in memory or on a cluster, learn from them, and become fitted.

        With `earlier`, the rows are read by the columns and classes of that model.
        """
        with read_training_set(settings, inputs, earlier) as data:
            fit = learn(data)
        self._set_fitted(fit.model, fit.attributes)
        return self

    def _set_fitted(self, model: Model, attributes: Mapping[str, Any]) -> None:
        """Replace all that an earlier fit left, in one step: Ctrl-C and threads see no half."""
        state = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        state |= {
            "_model": model,
            "n_features_in_": len(model.schema.features),
            "n_outputs_": model.n_outputs if model.trees else 1,
        }
        if model.schema.names is not None:
            state["feature_names_in_"] = np.array(model.schema.names, dtype=object)
        if model.classes is not None:
            classes = model.classes
            sizes = np.array(list(map(len, classes))) if isinstance(classes, list) else len(classes)
            state |= {"classes_": classes, "n_classes_": sizes}
        if self._family is Family.TREE:
            state["tree_"] = model.tree
        self.__dict__ = state | {name: v for name, v in attributes.items() if v is not None}

    def _check_fitted(self) -> None:
        if "_model" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _fitted_model(self) -> Model:
        """Return the Model, made anew if the user has changed the trees or `classes_`."""
        self._check_fitted()
        state: Any = vars(self)  # read once: a fit in another thread puts another in its place
        model: Model = state["_model"]
        trees = self._trees_in(state)
        classes = state.get("classes_")
        if trees != model.trees or classes is not model.classes:
            model = state["_model"] = replace(model, trees=trees, classes=classes)
        return model

    def _trees_in(self, state: Mapping[str, Any]) -> tuple[Tree, ...]:
        """Return the trees among some fitted attributes."""
        raise NotImplementedError

    def _predictor(self) -> Predictor:
        model = self._fitted_model()
        n_jobs = parameters.job_count(self.n_jobs)
        return self._predictor_type(model, type(self).__name__, n_jobs, self._unknown_policy())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if hasattr(self, "_repr_html_"):  # scikit-learn's setting `display` takes it away
            bundle["text/html"] = self._repr_html_()
        return bundle

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if loading.is_built_in(self):  # by name, so that the class may move to another module
            return loading.new_estimator, (type(self).__name__,), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> dict[str, Any]:
        snapshot = Estimator.__copy__(self)
        state = encode_estimator(snapshot, for_pickle, loading.ESTIMATORS)
        return other_attributes(snapshot) | {_STATE: state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        others = dict(state)
        if _STATE in others:  # a subclass may pickle its attributes in its own way
            try:
                restore_estimator(self, upgraded(others.pop(_STATE)), loading.ESTIMATORS)
            except InvalidModelError as error:
                raise ValueError(f"Cannot unpickle this {type(self).__name__}: {error}.") from None
        self.__dict__.update(with_model(others))

    def __copy__(self) -> Self:
        """Share the attributes, where the default would encode and check them all.

        A fit in another thread cannot change the copy, so what is stored is of one fit.
        """
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin
