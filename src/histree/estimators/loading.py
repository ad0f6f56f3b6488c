"""Make estimators from what `save` and pickle wrote."""

import os
from pathlib import Path
from typing import Any, TypeVar

from histree import parameters
from histree.storage.fields import Fields, InvalidModelError, take, take_meaning
from histree.storage.files import read_state
from histree.storage.models import restore_estimator
from histree.storage.versions import upgraded

Class = TypeVar("Class", bound=type)

# histree's own estimators. Stored models hold their names, so none is ever renamed or removed.
ESTIMATORS: dict[str, type] = {}


def built_in(cls: Class) -> Class:
    """Let files and pickles name a class. Importing histree defines every such class."""
    ESTIMATORS[cls.__name__] = cls
    return cls


def is_built_in(estimator: object) -> bool:
    """Tell whether an estimator is of one of histree's classes, and not of a subclass."""
    return type(estimator) in ESTIMATORS.values()


def load(path: str | os.PathLike[str], *, max_bytes: int = 2**31) -> Any:
    """Load a model from a file that its ``save`` method wrote.

    Files from earlier releases load too. Unlike unpickling, loading never runs code from the file,
    and the whole file is checked before it is used.

    Parameters
    ----------
    path : str or path
        The file to read.
    max_bytes : int, default=2**31
        The largest file to accept, 2 GiB by default. A larger one raises ValueError without being
        read. Files are not compressed.

    Returns
    -------
    estimator
        The fitted model, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is too large, is damaged, is not a histree model, or needs a later release.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import histree
    >>> model = histree.DecisionTreeClassifier().fit([[0], [1], [4]], ["no", "no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.histree")
    ...     model.save(path)
    ...     loaded = histree.load(path)
    >>> loaded.predict([[3]]).tolist()
    ['yes']
    """
    limit = parameters.integer("max_bytes", max_bytes, 0)
    try:
        return estimator_of(upgraded(read_state(Path(path), limit)))
    except InvalidModelError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {error}.") from None


def estimator_of(state: Fields) -> Any:
    """Return the fitted estimator that a state of the current version describes."""
    estimator = take_meaning(state, "estimator", ESTIMATORS)()
    take(state, "features", list)  # only a pickle may hold a model that is not fitted
    restore_estimator(estimator, state, ESTIMATORS)
    return estimator


def new_estimator(name: str) -> Any:
    """Return an estimator for a pickle to fill. Pickles name this function, so it never moves."""
    if name not in ESTIMATORS:
        raise ValueError(
            f"Cannot unpickle a {name}, because this release has no such estimator; upgrade "
            "histree."
        )
    return ESTIMATORS[name]()
