"""Put a fit's rows on the device."""

from dataclasses import replace

import numpy as np

from histree.backends.cuda.budget import row_bytes
from histree.data.arrays import to_device
from histree.data.table import Table
from histree_kernels.cuda.memory import upload, upload_together, zeros
from histree_kernels.cuda.records import Dataset, DeviceArray
from histree_kernels.logarithm import XLOGX_TABLE
from histree_kernels.records import Array, Sample


def dataset_of(
    table: Table, n_categories: Array | None = None, directions: Array | None = None
) -> Dataset:
    """Describe a table that is on the device. It must outlive the Dataset."""
    columns, logs = upload_together(table.columns, XLOGX_TABLE)
    counts = None if n_categories is None else upload(n_categories.astype(np.int64))
    signs = None if directions is None else upload(directions)
    return Dataset(columns, table.n_features, table.n_rows, counts, signs, logs=logs)


def dataset_of_codes(codes: DeviceArray, offsets: Array) -> Dataset:
    """Return a Dataset that can only be counted, from a copy of some codes by row."""
    n_rows, n_features = codes.shape
    width = row_bytes(n_features)
    by_row = zeros(n_rows * width, np.uint8)
    by_row.reshape(n_rows, width)[:, :n_features] = codes
    return Dataset(
        columns=None,
        n_features=n_features,
        n_rows=n_rows,
        by_row=by_row,
        row_bytes=width,
        offsets=upload(offsets),
        most_bins=int(np.diff(offsets).max()),
    )


def with_sample(data: Dataset, sample: Sample) -> Dataset:
    """Add a Sample. What of it is on the device already is not copied."""
    rows, weights, labels, targets = (to_device(part) if len(part) else None for part in sample)
    return replace(data, rows=rows, weights=weights, labels=labels, targets=targets)
