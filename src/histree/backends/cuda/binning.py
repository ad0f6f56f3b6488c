"""Bin a table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from histree.backends.cuda.budget import LEAST_BATCH_BYTES, row_bytes
from histree.backends.cuda.segments import sorted_entries
from histree.backends.edges import bin_spacing, lay_out_bins, pick_entries
from histree.data.arrays import beside, to_device
from histree_kernels.cuda.launcher import blocks_for, launch
from histree_kernels.cuda.memory import download, empty, upload, upload_together, zeros
from histree_kernels.cuda.records import (
    BLOCK,
    MASK_WORDS,
    VECTOR_CODES,
    WARP,
    Batch,
    Dataset,
    DeviceArray,
)
from histree_kernels.records import NODE, Array

_TILE_ROWS = 4096  # enough to repay a block's loading of the edges


class Edges(NamedTuple):
    """Where each feature's bins begin."""

    lower: Array  # (features, bins), padded with NaN
    presumed_mixed: DeviceArray  # as Dataset.is_mixed: the bins whose values need no check


class Binned(NamedTuple):
    """A Dataset that has codes, and what the host needs to know of its bins."""

    data: Dataset  # on the GPU
    offsets: Array  # as in Bins
    edges: Array  # as in Bins


def choose_edges(data: Dataset, rows: Array, max_bins: int) -> Edges:
    """Choose edges to suit some rows, which may be on the host or on the device."""
    picked = rows[beside(pick_entries(len(rows)), rows)]
    data = replace(data, rows=to_device(picked))
    sample = np.zeros(1, NODE)
    sample["stop"] = len(picked)
    batch = Batch(upload(sample), data.n_features)
    features = np.arange(data.n_features)
    edges = empty(data.n_features * (max_bins + 1), np.float64)
    presumed = zeros(data.n_features * MASK_WORDS, np.uint32)
    spacing = bin_spacing(len(picked))
    owners = np.zeros_like(features)
    for sorter in sorted_entries(batch, data, owners, features, sample["stop"], LEAST_BATCH_BYTES):
        n_blocks = sorter.segment_blocks(WARP)
        launch(
            "choose_edges", n_blocks, WARP, sorter.items, data, spacing, max_bins, edges, presumed
        )
    return Edges(download(edges).reshape(data.n_features, -1), presumed)


def given_edges(lower: Array) -> Edges:
    """Return Edges of which nothing is known, so that any bin may be mixed."""
    return Edges(lower, upload(np.full(len(lower) * MASK_WORDS, 2**32 - 1, np.uint32)))


def bin_by_edges(data: Dataset, edges: Edges, has_columns: bool) -> Binned:
    """Bin every row."""
    is_used, offsets = lay_out_bins(edges.lower)
    used = edges.lower[is_used]
    width = row_bytes(data.n_features)
    offsets_there, edges_there = upload_together(offsets, used)
    data = replace(
        data,
        by_row=empty(data.n_rows * width, np.uint8),
        row_bytes=width,
        by_column=empty(data.n_rows * data.n_features, np.uint8) if has_columns else None,
        offsets=offsets_there,
        most_bins=int(np.diff(offsets).max()),
        edges=edges_there,
        is_mixed=zeros(data.n_features * MASK_WORDS, np.uint32),
    )
    short_keys = empty(len(used), np.uint32)
    launch("shorten_edges", blocks_for(len(used)), BLOCK, data.edges, len(used), short_keys)
    n_blocks = -(-data.n_rows // _TILE_ROWS) * -(-data.n_features // VECTOR_CODES)
    inputs = data, short_keys, edges.presumed_mixed, _TILE_ROWS
    launch("bin_tiles", n_blocks, BLOCK, *inputs, data.by_row, data.by_column, data.is_mixed)
    return Binned(data, offsets, used)
