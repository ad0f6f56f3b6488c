"""Recognise Dask's collections, and take them apart."""

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike


def is_collection(value: object) -> bool:
    """Tell whether something is a lazy collection of Dask's, without importing it."""
    return hasattr(type(value), "__dask_graph__")


def refuse_collections(what: str, *values: object) -> None:
    """Refuse what would otherwise be computed, unasked, into this process."""
    if any(map(is_collection, values)):
        raise TypeError(f"{what} does not take a Dask collection; compute it first.")


def partitions_of(collection: Any, name: str) -> list[Any]:
    """Return a Delayed for each run of whole rows, in order."""
    if hasattr(collection, "chunks") and not hasattr(collection, "divisions"):
        if collection.ndim not in ((2,) if name == "X" else (1, 2)):
            raise ValueError(f"{name} cannot have the shape {collection.shape}.")
        if collection.ndim == 2 and collection.numblocks[1] > 1:
            collection = collection.rechunk({1: -1})
        return collection.to_delayed().ravel().tolist()
    if not hasattr(collection, "divisions"):
        raise TypeError(f"{name} must be a Dask array or DataFrame, not {type(collection)}.")
    return list(collection.to_delayed())


def map_rows(
    function: Callable[[Any, Any], Any], held: object, X: Any, dtype: DTypeLike, width: int | None
) -> Any:
    """Return the lazy array of `function(held, partition)`, which has a row for each of X's."""
    import dask.array as da
    from dask.delayed import delayed

    parts, columns = partitions_of(X, "X"), () if width is None else (width,)
    lengths = [float("nan")] * len(parts) if hasattr(X, "divisions") else X.chunks[0]
    shared, call = delayed(held, traverse=False), delayed(function)
    blocks = [
        da.from_delayed(call(shared, part), (length, *columns), dtype)
        for part, length in zip(parts, lengths, strict=True)
    ]
    return da.concatenate(blocks)
