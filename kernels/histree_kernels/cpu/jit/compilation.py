"""The decorators that compile every CPU kernel, and the options they compile with."""

import contextlib
import gc
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from histree_kernels.cpu.jit.cache import KernelCache
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.records import Bins, Sample, SplitParams

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: scores must round the same way on every device. No runtime (_nrt): kernels never
# allocate, and its atomic reference counts would make threads fight over shared arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

for _shared in Bins, SplitParams, Sample:  # their own module serves every device
    by_reference(_shared)


class _SourceLibrary(JITCodeLibrary):
    """Code that is only ever linked into kernels, and is optimised and assembled there.

    Numba would do both for each helper with all that it calls, which doubles the time to compile.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # no machine code, so no globals to set


class _KernelCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # looking for garbage among the compiler's objects would add a tenth
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _SourceLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}
INLINE_OPTIONS = _HELPER_OPTIONS | {"forceinline": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    compiled = numba.njit(pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # raised when no cache folder is writable
        compiled._cache = KernelCache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(**_HELPER_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a helper that must melt into its caller's loop."""
    return numba.njit(**INLINE_OPTIONS)(function)


def spliced(function: Function) -> Function:
    """Paste a helper into its callers before typing. Only so may it return a view."""
    return numba.njit(inline="always", **_OPTIONS)(function)
