"""Recognise Dask's collections, and take them apart."""

from collections.abc import Callable
from typing import Any

from histree_kernels.records import Array


def is_collection(value: object) -> bool:
    """Tell whether something is a lazy collection of Dask's, without importing it."""
    # xarray has the method too, even for values in memory.
    return hasattr(type(value), "__dask_graph__") and type(value).__module__.startswith("dask")


def refuse_collections(what: str, *values: object) -> None:
    """Refuse what would otherwise be computed, unasked, into this process."""
    if any(map(is_collection, values)):
        raise TypeError(f"{what} does not take a Dask collection; compute it first.")


def partitions_of(collection: Any, name: str) -> list[Any]:
    """Return a Delayed for each run of whole rows, in order."""
    if _is_frame(collection):
        return list(collection.to_delayed())
    return _in_whole_rows(collection, name).to_delayed().ravel().tolist()


def map_rows(function: Callable[[Any, Any], Array], held: object, X: Any, like: Array) -> Any:
    """Return the lazy array of `function(partition, held)`, with the type and columns of `like`."""
    from dask.delayed import delayed

    shared = delayed(held, traverse=False)  # so that it travels once to each worker
    if _is_frame(X):
        return X.map_partitions(function, shared, meta=like, enforce_metadata=False)
    X = _in_whole_rows(X, "X")
    chunks, dropped = (X.chunks[0], *like.shape[1:]), [1] if like.ndim == 1 else []
    return X.map_blocks(function, shared, meta=like, chunks=chunks, drop_axis=dropped)


def _is_frame(collection: Any) -> bool:
    return hasattr(type(collection), "divisions")


def _in_whole_rows(array: Any, name: str) -> Any:
    if not hasattr(type(array), "chunks"):
        raise TypeError(f"{name} must be a Dask array or DataFrame, not {type(array).__name__}.")
    if array.ndim not in ((2,) if name == "X" else (1, 2)):
        raise ValueError(f"{name} cannot have the shape {array.shape}.")
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array
