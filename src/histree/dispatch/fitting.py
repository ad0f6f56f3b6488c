"""Grow a tree on the chosen device, and fall back to the CPU where "auto" allows it."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from histree.backends.cuda.cards import free_bytes, release_cached_memory
from histree.dispatch import costs, trust
from histree.dispatch.choice import Choice, choose_device
from histree.dispatch.devices import grow_on
from histree.growing.task import Task
from histree.tree import Tree
from histree_kernels.cuda import launcher

Reporter = Callable[[Choice], AbstractContextManager[Callable[[int], object]]]


def fit_tree(task: Task, request: object, n_jobs: int | None, report: Reporter) -> tuple[Tree, str]:
    """Return the tree, and the name of the device that grew it."""

    def run(choice: Choice) -> tuple[Tree, str]:
        with report(choice) as on_progress:
            return grow_on(choice.card, task, n_jobs, on_progress), choice.device

    choice = choose_device(request, task, n_jobs)
    if request != "auto" or choice.card is None:
        return run(choice)
    try:
        with launcher.cupy().cuda.Device(choice.card):
            needed, free = costs.card_bytes(task), free_bytes()
        if needed <= free:
            trust.check_card(choice.card, task)
            return run(choice)
        reason = f"it needs about {needed >> 20:,} MiB, and {choice.device} has {free >> 20:,} free"
    except Exception as error:  # the CPU gives the same tree, so no fault of a card need be fatal
        reason = f"{choice.device} ran out of memory"
        if not isinstance(error, MemoryError):
            trust.note_fault(choice.card, f"{type(error).__name__}: {error}")
            reason = f"{choice.device} failed ({trust.known_fault(choice.card)})"
        warnings.warn(f"Fitting on the CPU, because {reason}.", RuntimeWarning, stacklevel=4)
    # Only now is the traceback gone, and with it the arrays that the fit held.
    with suppress(RuntimeError), launcher.cupy().cuda.Device(choice.card):
        release_cached_memory()
    return run(Choice(None, reason))
