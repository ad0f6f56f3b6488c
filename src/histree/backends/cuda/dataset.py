"""Put a fit's rows on the device."""

from histree.data.arrays import is_on_device, to_device
from histree.data.table import Table
from histree_kernels.cuda.launcher import upload
from histree_kernels.cuda.records import Dataset
from histree_kernels.logarithm import XLOGX_TABLE
from histree_kernels.records import Sample


def dataset_of(table: Table) -> Dataset:
    """Describe a table that is on the device. It must outlive the Dataset."""
    return Dataset(upload(table.columns), table.n_features)


def with_sample(data: Dataset, sample: Sample) -> Dataset:
    """Add a Sample. The entries are copies, since a fit reorders them."""
    rows, weights = (a.copy() if is_on_device(a) else upload(a) for a in sample[:2])
    return data._replace(
        rows=rows,
        weights=weights if len(weights) else None,
        labels=to_device(sample.labels) if len(sample.labels) else None,
        targets=to_device(sample.targets) if len(sample.targets) else None,
        logs=upload(XLOGX_TABLE),
    )
