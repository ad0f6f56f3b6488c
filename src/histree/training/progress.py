"""What `verbose` shows."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from histree.dispatch.choice import Choice

_QUIET_SECONDS = 0.5  # shorter fits show no bar


@contextmanager
def report_progress(verbose: int, n_rows: int, choice: Choice) -> Iterator[Callable[[float], None]]:
    """Yield a function to call, from any thread, with each number of rows that reach a leaf."""
    if not verbose:
        yield lambda n_rows_done: None
        return
    from tqdm.auto import tqdm  # slow to import in a notebook

    print(f"histree: fitting on {choice.device}, because {choice.reason}.", file=sys.stderr)
    lock = threading.Lock()
    options = {"unit": "row", "unit_scale": True, "miniters": 0, "delay": _QUIET_SECONDS}
    with tqdm(total=n_rows, desc="Rows in leaves", **options) as bar:

        def advance(n_rows_done: float) -> None:
            with lock:
                bar.update(min(n_rows_done, n_rows - bar.n))  # fractions of rows round

        yield advance
