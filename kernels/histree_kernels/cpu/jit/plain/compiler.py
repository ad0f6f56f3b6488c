"""Compile by `numba.njit`, and cache as Numba does."""

import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from histree_kernels.cpu.jit.code import Code
from histree_kernels.cpu.jit.mode import SOURCE_DIGEST

Function = TypeVar("Function", bound=Callable[..., Any])

LOCK = threading.RLock()

# No fastmath: scores must round the same way on every device.
INLINE_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return register_jitable(**INLINE_OPTIONS)(function)


inline = spliced = helper


def caller(function: Function, describe: Callable[[Any], Any]) -> Function:
    """Treat a subroutine as any other helper."""
    return helper(function)


def record_type(fields: Any) -> Any:
    """Return the type of a NamedTuple that was marked `by_reference`. It is passed by value."""
    return fields


def can_share() -> bool:
    """Tell whether a fit may have other processes compile. It cannot tell what is missing here."""
    return False


def is_stored(name: str) -> bool:
    """Tell whether a variant is known to need no compiling."""
    return False


def load(name: str) -> None:
    """Return nothing: `build` looks in Numba's cache."""


def build(name: str, function: Callable[..., Any], signature: Any, is_subroutine: bool) -> Code:
    """Return a variant of a kernel, compiled or read from the cache."""
    if is_subroutine:
        return Code(function)  # it is compiled within each kernel that calls it
    # Numba names its files after the function, so this name keeps it from loading stale code.
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{name}_{SOURCE_DIGEST}_{numba.config.BOUNDSCHECK}".replace(".", "_")
    try:
        compiled = numba.njit(cache=True, **INLINE_OPTIONS)(twin)
        compiled.compile(signature.args)
    except Exception:  # the cache is unwritable, full or damaged; a real fault will be met again
        compiled = numba.njit(**INLINE_OPTIONS)(twin)
        compiled.compile(signature.args)
    return Code(compiled)
