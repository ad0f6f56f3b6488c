"""Each stage of the CPU backend on its own, on one thread."""

from functools import cache, partial

import numpy as np

from . import cpu_internals
from .memory import peak_bytes
from .models import tree_for
from .sizes import BASE_ROWS
from .workloads import SYNTHETIC


@cache  # asv calls setup before every sample
def _workload(name, rows):
    return SYNTHETIC[name](rows)


def _full_fit(name, rows, weights=None):
    X, y, *_ = _workload(name, rows)
    return partial(tree_for(y, depth=None, threads=1).fit, X, y, sample_weight=weights)


class _Stage:
    """What is measured. Subclasses name the `stage`, or `prepare` its call themselves."""

    param_names = ("workload", "rows")
    params = (list(SYNTHETIC), [BASE_ROWS])
    number = 1  # a stage may use up its input, which setup makes anew
    repeat = (5, 20, 10.0)  # least, most, seconds: stages are short, and so noisy
    is_rehearsed = False

    def prepare(self, workload, rows):
        return self.stage(_full_fit(workload, rows))

    def setup(self, *params):
        if not self.is_rehearsed:  # keeps Numba's compilation out of every figure
            self.prepare(*params)()
            self.is_rehearsed = True
        self.call = self.prepare(*params)

    def time_stage(self, *_):
        self.call()

    def track_peak_memory(self, *_):
        return peak_bytes(self.call)

    track_peak_memory.unit = "bytes"


class Binning(_Stage):
    stage = staticmethod(cpu_internals.binning)


class Histograms(_Stage):
    stage = staticmethod(cpu_internals.histograms)


class WeightedHistograms(_Stage):
    def prepare(self, workload, rows):
        weights = np.random.default_rng(0).uniform(0.5, 2.0, rows)
        return cpu_internals.histograms(_full_fit(workload, rows, weights))


class SiblingSubtraction(_Stage):
    stage = staticmethod(cpu_internals.sibling_subtraction)


class ScanAndBound(_Stage):
    stage = staticmethod(cpu_internals.scan_and_bound)


class Refine(_Stage):
    stage = staticmethod(cpu_internals.refine)


class Partition(_Stage):
    stage = staticmethod(cpu_internals.partition)


class SmallNodes(_Stage):
    stage = staticmethod(cpu_internals.small_nodes)


class Predict(_Stage):
    @staticmethod
    @cache
    def prepare(workload, rows):
        return cpu_internals.predict(_full_fit(workload, rows)(), _workload(workload, rows).X)
