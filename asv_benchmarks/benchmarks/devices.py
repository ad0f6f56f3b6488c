"""Whole fits and predictions on each device, with the data already there."""

from histree.backends.cuda.gpus import CudaUnavailableError, find_gpu
from histree.data.arrays import to_device, to_host

from . import workloads
from .models import tree_for
from .sizes import BASE_ROWS


class ByDevice:
    param_names = ("device", "workload", "rows", "depth")
    params = (["cpu", "cuda"], ["binary", "regression"], [4 * BASE_ROWS], [12])
    number = 1

    def setup(self, device, workload, rows, depth):
        if device == "cuda":
            try:
                find_gpu(None)
            except CudaUnavailableError as error:
                raise NotImplementedError(str(error)) from None  # which asv takes as a skip
        X, y, _, _ = workloads.SYNTHETIC[workload](rows)
        self.model = tree_for(y, depth, threads=2, device=device)
        self.X, self.y = (to_device(X), to_device(y)) if device == "cuda" else (X, y)
        self.time_fit()  # compiles the kernels
        self.time_predict()

    def time_fit(self, *_):
        self.model.fit(self.X, self.y)

    def time_predict(self, *_):
        to_host(self.model.predict(self.X)[:1])  # reading a value waits for the GPU
