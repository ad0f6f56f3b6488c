"""Recognise Dask's lazy collections."""

from typing import NoReturn


def is_collection(value: object) -> bool:
    """Tell whether something is a lazy collection of Dask's, without importing it."""
    # xarray has the method too, even for values in memory.
    return hasattr(type(value), "__dask_graph__") and type(value).__module__.startswith("dask")


def refuse_collections(what: str, *values: object) -> None:
    """Refuse what would otherwise be computed, unasked, into this process."""
    if any(map(is_collection, values)):
        raise TypeError(
            f"{what} does not accept a Dask collection. Call its compute() method first."
        )


def refuse_on_cluster(what: str, advice: str) -> NoReturn:
    """Refuse an option that needs the rows in this process."""
    raise ValueError(f"{what} is not supported for Dask collections. {advice}")
