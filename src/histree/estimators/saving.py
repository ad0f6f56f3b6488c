"""How a model is saved, pickled and copied."""

import os
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Self, SupportsIndex

from histree.estimators.fitted import Model
from histree.storage.fields import InvalidModelError
from histree.storage.files import write_state
from histree.storage.models import encode_model, other_attributes, restore_model
from histree.storage.values import UnsavableError, for_file, for_pickle
from histree.storage.versions import upgraded

_STATE = "_histree_state"  # its key in a pickle, beside the attributes that are not histree's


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
            If the model is of a subclass, or a label, category or parameter is an object that the
            format cannot hold. Such a model can be pickled.
        """
        self._check_fitted()
        target = Path(path)
        try:
            if not self._is_built_in():
                raise UnsavableError(f"the class {type(self).__name__}, which is not histree's")
            state = encode_model(Saving.__copy__(self), for_file, _loading().ESTIMATORS)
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
        model = Saving.__copy__(self)
        state = encode_model(model, for_pickle, _loading().ESTIMATORS)
        return other_attributes(model) | {_STATE: state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        others = dict(state)
        if _STATE in others:  # a subclass may pickle its attributes in its own way
            try:
                restore_model(self, upgraded(others.pop(_STATE)), _loading().ESTIMATORS)
            except InvalidModelError as error:
                raise ValueError(f"Cannot unpickle this {type(self).__name__}: {error}.") from None
        self.__dict__.update(others)

    def __copy__(self) -> Self:
        """Share the attributes, where the default would encode and check them all.

        A fit in another thread cannot change the copy, so what is stored is of one fit.
        """
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin
