"""Pick the device for a fit, and open a backend on it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from histree.backends.cpu.backend import CpuBackend
from histree.backends.cpu.workers import Workers
from histree.data.table import Table
from histree.growing.backend import Backend
from histree_kernels.records import Rules, Sample


class Choice(NamedTuple):
    """A device, and why it was picked."""

    device: str
    reason: str


def choose_device(request: object) -> Choice:
    """Resolve the `device` parameter."""
    if not isinstance(request, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", request):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {request!r}.")
    if request.startswith("cuda"):
        raise RuntimeError(f"device={request!r} is not available: histree has no CUDA backend.")
    return Choice("cpu", "it was asked for" if request == "cpu" else "it is the only backend")


@contextmanager
def open_backend(
    table: Table, sample: Sample, rules: Rules, max_bins: int, n_jobs: int | None
) -> Iterator[Backend]:
    """Hold a backend's threads and memory for the length of one fit."""
    with Workers(n_jobs) as workers:
        yield CpuBackend(table, sample, rules, max_bins, workers)
