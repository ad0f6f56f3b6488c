"""What `verbose` shows."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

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
    lock = threading.Lock()
    with _bar(total=n_rows, desc="Rows in leaves", unit="row", unit_scale=True) as bar:

        def advance(n_rows_done: float) -> None:
            with lock:
                bar.update(min(n_rows_done, n_rows - bar.n))  # fractions of rows round

        yield advance


@contextmanager
def round_bar(verbose: int, n_done: int, n_rounds: int) -> Iterator[Callable[[str], None]]:
    """Yield a function to call after each round of boosting, with a remark such as its loss."""
    if not verbose:
        yield lambda remark: None
        return
    with _bar(initial=n_done, total=n_rounds, desc="Boosting", unit="round") as bar:

        def advance(remark: str) -> None:
            bar.set_postfix_str(remark, refresh=False)
            bar.update()

        yield advance


def _bar(**options: Any) -> Any:
    from tqdm.auto import tqdm  # slow to import in a notebook

    return tqdm(miniters=0, delay=_QUIET_SECONDS, **options)
