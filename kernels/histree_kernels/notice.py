"""Say on stderr that kernels are being compiled, once that has taken a second."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from time import monotonic

QUIET_VARIABLE = "HISTREE_QUIET"
_PATIENCE = 1.0  # seconds of compiling that need no word
_SAME_PAUSE = 1.0  # compilations that are fewer seconds apart make one pause, with one line
_ADVICE = {"CPU": "`python -m histree.compile` does all of them at once. ", "CUDA": ""}


class _Pause:
    """A run of compilations."""

    began = ended = -float("inf")
    n_running = 0
    is_announced = False


@contextlib.contextmanager
def compiling(device: str) -> Iterator[None]:
    """Wrap the compiling of some kernels, for "CPU" or "CUDA"."""
    if _Pause.n_running == 0 and monotonic() - _Pause.ended > _SAME_PAUSE:
        _Pause.began = monotonic()
        _Pause.is_announced = False
    timer = threading.Timer(_Pause.began + _PATIENCE - monotonic(), _announce, [device])
    if not _Pause.is_announced and os.environ.get(QUIET_VARIABLE) != "1":
        with contextlib.suppress(RuntimeError):  # no thread can start, so nothing is said
            timer.start()
    _Pause.n_running += 1
    try:
        yield
    finally:
        timer.cancel()
        _Pause.n_running -= 1
        _Pause.ended = monotonic()


def _announce(device: str) -> None:
    if not _Pause.is_announced:
        _Pause.is_announced = True
        message = f"histree: compiling {device} kernels for their first use. {_ADVICE[device]}"
        print(f"{message}{QUIET_VARIABLE}=1 hides this line.", file=sys.stderr, flush=True)
