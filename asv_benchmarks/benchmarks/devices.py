"""Whole fits and predictions on each device, with the data already there."""

from histree.backends.cuda.gpus import CudaUnavailableError, find_gpu
from histree.data.arrays import to_device, to_host

from . import workloads
from .models import tree_for
from .sizes import BASE_ROWS


def on_device(device, make_arrays):
    """Return some arrays on a device, or skip the benchmark before they are made."""
    if device == "cpu":
        return make_arrays()
    try:
        find_gpu(None)
    except CudaUnavailableError as error:
        raise NotImplementedError(str(error)) from None  # which asv takes as a skip
    return [to_device(array) for array in make_arrays()]


class ByDevice:
    param_names = ("device", "workload", "rows", "depth")
    params = (["cpu", "cuda"], ["binary", "regression"], [4 * BASE_ROWS], [12])
    number = 1

    def setup(self, device, workload, rows, depth):
        self.X, self.y = on_device(device, lambda: workloads.SYNTHETIC[workload](rows)[:2])
        self.model = tree_for(self.y, depth, threads=2, device=device)
        self.time_fit()  # compiles the kernels
        self.time_predict()

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)

    def time_predict(self, *_):
        to_host(self.model.predict(self.X)[:1])  # reading a value waits for the GPU
