"""What `verbose` shows."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from histree.growing.backend import OnProgress

_QUIET_SECONDS = 0.5  # shorter fits show no bar


def announce(verbose: int, device: str, reason: str) -> None:
    """Tell which device was chosen, and why."""
    if verbose:
        print(f"histree: fitting on {device}, because {reason}.", file=sys.stderr)


@contextmanager
def progress_bar(verbose: int, n_rows: int) -> Iterator[OnProgress]:
    """Yield a function to call, from any thread, with each number of rows that reach a leaf."""
    if not verbose:
        yield lambda n_rows_done: None
        return
    from tqdm.auto import tqdm  # slow to import in a notebook

    lock = threading.Lock()
    options = {"unit": "row", "unit_scale": True, "miniters": 0, "delay": _QUIET_SECONDS}
    with tqdm(total=n_rows, desc="Rows in leaves", **options) as bar:

        def advance(n_rows_done: float) -> None:
            with lock:
                bar.update(min(n_rows_done, n_rows - bar.n))  # fractions of rows round

        yield advance
