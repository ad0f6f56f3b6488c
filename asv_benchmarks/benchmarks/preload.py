"""Load the kernels and the flights on import, to spare each process that asv forks from it.

This only saves time: every benchmark makes its own call once before it is measured.
"""

from . import flights
from .models import tree_for
from .workloads import SYNTHETIC


def _load_kernels() -> None:
    for make in SYNTHETIC.values():
        X, y, X_test, _ = make(5000)
        tree_for(y, depth=None, threads=1).fit(X, y).predict(X_test)


_load_kernels()
flights.load()
