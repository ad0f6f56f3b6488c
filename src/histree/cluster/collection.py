"""Take Dask's collections apart, and map functions over their rows."""

import uuid
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from histree_kernels.records import Array


def partitions_of(collections: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return, for each named collection, a Delayed for each run of whole rows, in order.

    They are optimised together. Apart, X and y would each repeat the steps that they share, and
    their rows would not match if one of those steps gave another order each time.
    """
    from dask.base import collections_to_expr
    from dask.core import flatten
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph

    whole = {name: _in_whole_rows(collection, name) for name, collection in collections.items()}
    partitions = {}
    for are_frames in True, False:  # Dask cannot optimise frames with arrays
        if names := [name for name in whole if _is_frame(whole[name]) == are_frames]:
            plan = collections_to_expr([whole[name] for name in names]).optimize()
            layer = f"histree_input-{uuid.uuid4().hex}"
            graph = HighLevelGraph.from_collections(layer, dict(plan.__dask_graph__()))
            for name, keys in zip(names, plan.__dask_keys__(), strict=True):
                partitions[name] = [Delayed(key, graph, layer=layer) for key in flatten(keys)]
    return partitions


def map_rows(
    function: Callable[[Any, Any], Array], held: object, X: Any, like: Array, columns: Array | None
) -> Any:
    """Return `function(partition, held)` lazily, with values and rows such as those of `like`.

    A frame gives a Series or DataFrame with its index. An array would not line up with the frame,
    whose partitions Dask may join when it reads only some columns.
    """
    from dask.delayed import delayed

    X = _in_whole_rows(X, "X")
    shared = delayed(held, traverse=False)  # so that it travels once to each worker
    if _is_frame(X):
        label = partial(_with_index, like, columns)
        meta = label(like[:0], X._meta.index)
        call = partial(_call_on_frame, function, label)
        return X.map_partitions(call, shared, meta=meta, enforce_metadata=False)
    chunks = (X.chunks[0], *like.shape[1:])
    dropped = [1] if like.ndim == 1 else []
    return X.map_blocks(function, shared, meta=like[:0], chunks=chunks, drop_axis=dropped)


def _call_on_frame(
    function: Callable[[Any, Any], Array], label: Callable[..., Any], frame: Any, held: object
) -> Any:
    return label(function(frame, held), frame.index)


def _with_index(like: Array, columns: Array | None, values: Array, index: Any) -> Any:
    import pandas as pd

    if columns is not None:
        return pd.DataFrame(values, index, columns)
    # pandas would guess a type in each partition, and Dask cannot write objects to Parquet.
    is_text = pd.api.types.infer_dtype(like) == "string"
    return pd.Series(values, index, "string" if is_text else pd.Series(like).dtype)


def _is_frame(collection: Any) -> bool:
    return hasattr(type(collection), "divisions")


def _in_whole_rows(collection: Any, name: str) -> Any:
    if not hasattr(type(collection), "ndim"):
        kind = type(collection).__name__
        raise TypeError(f"{name} must be a Dask array or DataFrame, not {kind}.")
    if collection.ndim not in ((2,) if name == "X" else (1, 2)):
        raise ValueError(f"{name} cannot be {collection.ndim}-dimensional.")
    is_cut = not _is_frame(collection) and collection.ndim == 2 and collection.numblocks[1] > 1
    return collection.rechunk({1: -1}) if is_cut else collection
