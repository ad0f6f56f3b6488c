"""Run pure functions on a cluster. Dask places them, and repeats them if a worker is lost."""

import asyncio
import concurrent.futures
import logging
import math
import signal
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice
from typing import Any, Self, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

Future: TypeAlias = Any  # of dask.distributed
Function: TypeAlias = Callable[..., Any]  # a plain one, or a partial of one

NO_WORKER_SECONDS = 30.0  # after this long without a worker, the user is told why a fit waits
_POLL_SECONDS = 0.25
_FAN_IN = 8
_JOBS_PER_THREAD = 2
_LOG = logging.getLogger("histree")


class Link:
    """One fit's use of the current Client. When it ends, the workers drop all that it made.

    A first Ctrl-C is held back until the next wait. Raised at once, it would often land in a
    future's finaliser, where Python ignores it.
    """

    def __init__(self) -> None:
        try:
            from distributed import get_client
        except ImportError as error:
            raise ImportError(
                "Dask collections need the packages dask and distributed. Install them with the "
                "extra histree[dask]."
            ) from error
        try:
            self._client: Any = get_client()
        except ValueError as error:
            raise RuntimeError(
                "Dask collections need a cluster; start one with dask.distributed.Client()."
            ) from error
        if self._client.asynchronous:
            raise RuntimeError("Dask collections need a Client with asynchronous=False.")
        self._futures: WeakValueDictionary[str, Future] = WeakValueDictionary()
        self._token = uuid.uuid4().hex
        self._numbers = count()
        self._is_interrupted = False
        self._holds_interrupts = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )

    def __enter__(self) -> Self:
        if self._holds_interrupts:
            signal.signal(signal.SIGINT, self._hold_interrupt)
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            for future in list(self._futures.values()):  # a traceback would keep them alive
                future.release()
        finally:
            if self._holds_interrupts:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        self._raise_interrupt()

    @property
    def n_threads(self) -> int:
        """The number of threads that the workers have now, or 1."""
        return max(sum(self._client.nthreads().values()), 1)

    def ask_workers(self, function: Function) -> dict[str, Any]:
        """Call a function on each worker that answers, and return the results by address."""
        answers: dict[str, Any] = self._client.run(function, on_error="ignore")
        return answers

    def start(self, jobs: Sequence[tuple[Function, Sequence[Any]]]) -> list[list[Future]]:
        """Call each function on each of its Delayed. Steps that those share run once."""
        from dask.delayed import delayed

        calls = []
        for function, parts in jobs:
            call = delayed(function, name=self._key(function), traverse=False)
            calls += [call(part, dask_key_name=self._key(function)) for part in parts]
        futures = iter(self._tracked(self._client.compute(calls, optimize_graph=False)))
        return [list(islice(futures, len(parts))) for _, parts in jobs]

    def submit(self, function: Function, *futures: Future) -> Future:
        """Call a function on the results of futures. Dask does not look into what is bound."""
        future = self._client.submit(partial(_call, function), *futures, key=self._key(function))
        return self._tracked([future])[0]

    def map(self, function: Function, *futures: Sequence[Future]) -> list[Future]:
        """Call a function once for each partition, on that partition's futures."""
        keys = [self._key(function) for _ in futures[0]]
        return self._tracked(self._client.map(partial(_call, function), *futures, key=keys))

    def merged(self, merge: Function, futures: Sequence[Future]) -> Future:
        """Merge results on the workers, a few neighbours at a time."""
        while len(futures) > 1:
            starts = range(0, len(futures), _FAN_IN)
            futures = [self.submit(merge, *futures[i : i + _FAN_IN]) for i in starts]
        return futures[0]

    def total(self, function: Function, merge: Function, *futures: Sequence[Future]) -> Any:
        """Map, merge, and return the result."""
        return self.gather([self.merged(merge, self.map(function, *futures))])[0]

    def by_worker(self, futures: Sequence[Future]) -> list[Future]:
        """Order finished futures so that neighbours lie on one worker, and merge there."""
        homes = self._client.who_has(futures)
        return sorted(futures, key=lambda future: sorted(homes.get(future.key, ())))

    def in_waves(self, futures: Iterable[Future]) -> Iterator[Any]:
        """Yield results in turn. Only enough futures to keep the workers busy are drawn ahead."""
        waiting: deque[Future] = deque()
        most = _JOBS_PER_THREAD * self.n_threads
        for future in futures:
            waiting.append(future)
            if len(waiting) >= most:
                yield from self.gather([waiting.popleft()])
        yield from self.gather(list(waiting))

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        """Wait for results, and for a worker if there is none, as Dask's `compute` does."""
        from distributed import KilledWorker

        client = self._client
        pending = asyncio.run_coroutine_threadsafe(
            client.gather(list(futures), asynchronous=True), client.loop.asyncio_loop
        )
        last_seen = time.monotonic()
        try:
            self._raise_interrupt()
            while not concurrent.futures.wait([pending], _POLL_SECONDS).done:
                self._raise_interrupt()
                if client.status != "running":
                    raise RuntimeError(
                        "The Dask client has lost its connection to the scheduler. Connect a new "
                        "Client, and fit again."
                    )
                if client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > NO_WORKER_SECONDS:
                    last_seen = math.inf  # so that it is said once
                    _LOG.warning("histree is waiting, because the Dask cluster has no worker.")
            return [_usable(result) for result in pending.result()]
        except (KilledWorker, concurrent.futures.CancelledError) as error:
            raise RuntimeError(
                "The fit cannot continue, because Dask lost work that it cannot repeat. Check the "
                f"workers' logs, and fit again. Dask reported: {error!r}"
            ) from error

    def _hold_interrupt(self, *signal_and_frame: object) -> None:
        self._raise_interrupt()
        self._is_interrupted = True

    def _raise_interrupt(self) -> None:
        if self._is_interrupted:
            self._is_interrupted = False
            raise KeyboardInterrupt

    def _key(self, function: Function) -> str:
        name = partial(function).func.__name__.strip("_")
        return f"histree_{name}-{self._token}-{next(self._numbers)}"

    def _tracked(self, futures: list[Future]) -> list[Future]:
        self._futures.update({future.key: future for future in futures})
        return futures


def _call(function: Function, *results: Any) -> Any:
    call = partial(function, *results)
    return call.func(*map(_usable, call.args), **call.keywords)


def _usable(value: Any) -> Any:
    """Copy arrays that arrived read-only or unaligned: kernels assume that none is."""
    if isinstance(value, np.ndarray):
        return np.require(value, requirements=["A", "W"])
    if not isinstance(value, tuple):
        return value
    return getattr(type(value), "_make", tuple)(map(_usable, value))
