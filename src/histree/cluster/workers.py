"""What each worker may use for one job."""

import os
import socket
import sys
from collections import Counter
from importlib.util import find_spec
from typing import NamedTuple

from histree.cluster.link import Link
from histree.dispatch.choice import check_request
from histree.training.trainer import Resources


class WorkerResources(NamedTuple):
    """The Resources of every worker."""

    shared: Resources
    gpu_offsets: dict[str, int]  # by a worker's address; 0 for one that is not listed

    def own(self) -> Resources:
        """Return those of the worker that calls."""
        if not self.gpu_offsets:
            return self.shared
        from distributed import get_worker

        return self.shared._replace(gpu_offset=self.gpu_offsets.get(get_worker().address, 0))


def on_a_worker(resources: Resources) -> Resources:
    """Return the Resources of one job. Dask already gives each of a worker's threads a job."""
    return Resources(check_request(resources.device), resources.n_jobs or 1)


def share_out(resources: Resources, link: Link) -> WorkerResources:
    """Have the workers that see the same GPUs take them in turn.

    A launcher such as dask-cuda shows each worker other ones, and so each keeps its first.
    """
    shared = on_a_worker(resources)
    offsets = {}
    if shared.device in ("auto", "cuda"):
        n_seen: Counter[object] = Counter()
        for address, gpus in sorted(link.ask_workers(_visible_gpus).items()):
            if gpus is not None:
                offsets[address] = n_seen[gpus]
                n_seen[gpus] += 1
    return WorkerResources(shared, offsets)


def _visible_gpus() -> str | None:
    """Name the GPUs that this process could use, without starting CUDA."""
    if "cupy" not in sys.modules and find_spec("cupy") is None:
        return None
    return f"{socket.gethostname()} {os.environ.get('CUDA_VISIBLE_DEVICES')}"
