"""Threads that help the caller if they can. It never waits for one that has not begun to work.

`concurrent.futures` takes no work once a script's main thread has ended. `threading.Thread.start`
waits for a sign of life, which never comes from a thread that runs out of memory as it starts. So
these threads are started by the lower-level `_thread`.
"""

import _thread
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue


class Helpers:
    """Threads, which start when they are first needed."""

    def __init__(self) -> None:
        self._offers: SimpleQueue[_Offer | None] = SimpleQueue()  # None tells a thread to end
        self._lifetimes: list[_thread.LockType] = []  # each thread holds its lock while it runs

    def share(self, work: Callable[[], object], n_helpers: int) -> None:
        """Call `work` here, and in those of some helpers that come to it before it ends here."""
        with self.working(work, n_helpers):
            work()

    @contextmanager
    def working(self, work: Callable[[], object], n_helpers: int) -> Iterator[None]:
        """Have some helpers call `work` while a block runs. Wait for those that have begun."""
        self._start(n_helpers)
        offers = [_Offer(work) for _ in self._lifetimes[:n_helpers]]
        try:
            for offer in offers:
                self._offers.put(offer)
            yield
        finally:
            for offer in offers:
                offer.withdraw()
        for offer in offers:
            if offer.error is not None:
                raise offer.error

    def close(self) -> None:
        """End the threads, and wait for those that are running."""
        for _ in self._lifetimes:
            self._offers.put(None)
        while self._lifetimes:
            with self._lifetimes.pop():
                pass

    def _start(self, n_helpers: int) -> None:
        while len(self._lifetimes) < n_helpers:
            # Listed first, so that Ctrl-C cannot leave a thread that is never told to end.
            self._lifetimes.append(lifetime := _thread.allocate_lock())
            try:
                _thread.start_new_thread(self._serve, (lifetime,))
            except RuntimeError:  # the system or the interpreter allows no more
                self._lifetimes.pop()
                return

    def _serve(self, lifetime: _thread.LockType) -> None:
        with lifetime:
            while offer := self._offers.get():
                offer.accept()


class _Offer:
    """Work for one helper. Only a lock tells that it is done, since that needs no memory."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work: Callable[[], object] | None = work
        self._busy = _thread.allocate_lock()
        self.error: BaseException | None = None

    def accept(self) -> None:
        """Do the work, unless it has been withdrawn."""
        with self._busy:
            try:
                if self._work is not None:
                    self._work()
            except BaseException as error:
                self.error = error

    def withdraw(self) -> None:
        """Wait for the helper that is doing the work, or keep any from starting it."""
        with self._busy:
            self._work = None
