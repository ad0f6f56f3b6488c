"""Compile many variants at once, in several processes.

Threads cannot share the work, since Numba holds one lock. Each process walks the same list from a
place of its own, and claims a variant by making a file of its name. The code travels by the cache.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from histree_kernels.cpu.jit.chosen import compiler
from histree_kernels.cpu.variants import Variant, all_variants
from histree_kernels.notice import QUIET_VARIABLE, compiling

_MOST_FOR_A_FIT = 4  # processes; with more, the longest kernel would still set the time


def compile_for_fit(variants: Sequence[Variant], n_cores: int) -> None:
    """Compile what a fit lacks, if other cores can help. Otherwise each call compiles its own."""
    missing = [variant for variant in variants if variant.needs_compiling()]
    n_processes = min(n_cores, len(missing), _MOST_FOR_A_FIT)
    # In a frozen program, sys.executable is the program itself and not Python.
    if n_processes < 2 or not compiler.can_share() or getattr(sys, "frozen", False):
        return
    # If other processes cannot start, or fail, the first call of each kernel compiles it.
    with compiling("CPU"), contextlib.suppress(OSError), tempfile.TemporaryDirectory() as claims:
        starts = range(1, n_processes)  # the list is short, so all go through it in its order
        with _running_workers(missing, starts, Path(claims), {}, subprocess.DEVNULL) as workers:
            _compile_unclaimed(missing, 0, Path(claims))
            for worker in workers:
                worker.wait()


@contextlib.contextmanager
def _running_workers(
    variants: Sequence[Variant],
    starts: Sequence[int],
    claims: Path,
    environment: Mapping[str, str],
    errors: int | None,
) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Start a process for each place in the list. None outlives the block."""
    own = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), QUIET_VARIABLE: "1"}
    names = [variant.name for variant in variants]
    workers = []
    try:
        for start in starts:
            command = [sys.executable, "-P", "-m", __name__, str(claims), str(start), *names]
            workers.append(
                subprocess.Popen(
                    command,
                    env={**os.environ, **own, **environment},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                )
            )
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def compile_all(
    variants: Sequence[Variant], n_processes: int, environment: Mapping[str, str]
) -> Iterator[int]:
    """Compile in other processes, and yield now and then how many variants they have begun."""
    with tempfile.TemporaryDirectory() as folder:
        # Neighbours share helpers, which a process compiles only once, so each starts far apart.
        starts = sorted({i * len(variants) // n_processes for i in range(n_processes)})
        with _running_workers(variants, starts, Path(folder), environment, None) as workers:
            for worker in workers:
                while worker.poll() is None:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        worker.wait(0.5)
                    yield len(os.listdir(folder))
                if worker.returncode:
                    raise RuntimeError(
                        f"A compiling process ended with status {worker.returncode}."
                    )


def _compile_unclaimed(variants: Sequence[Variant], start: int, claims: Path) -> None:
    for variant in [*variants[start:], *variants[:start]]:
        try:
            (claims / variant.name).touch(exist_ok=False)
        except FileExistsError:
            continue
        variant.unit.load(variant.criterion)


def _work(claims: str, start: str, *names: str) -> None:
    by_name = {variant.name: variant for variant in all_variants()}
    _compile_unclaimed([by_name[name] for name in names], int(start), Path(claims))


if __name__ == "__main__":
    _work(*sys.argv[1:])
