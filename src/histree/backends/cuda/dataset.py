"""Put a fit's rows on the device."""

from histree.data.arrays import is_on_device, to_device
from histree.data.table import Table
from histree_kernels.cuda.launcher import upload
from histree_kernels.cuda.records import Dataset
from histree_kernels.logarithm import logs_for
from histree_kernels.records import Sample, SplitParams


def dataset_of(table: Table) -> Dataset:
    """Describe a table that is on the device. It must outlive the Dataset."""
    return Dataset(upload(table.columns), table.n_features)


def with_sample(data: Dataset, sample: Sample, params: SplitParams) -> Dataset:
    """Add a Sample. The entries are copies, since a fit reorders them."""
    rows, weights = (a.copy() if is_on_device(a) else upload(a) for a in sample[:2])
    logs = logs_for(params)
    return data._replace(
        rows=rows,
        weights=weights if len(weights) else None,
        labels=to_device(sample.labels) if len(sample.labels) else None,
        targets=to_device(sample.targets) if len(sample.targets) else None,
        logs=None if logs is None else upload(logs),
    )
