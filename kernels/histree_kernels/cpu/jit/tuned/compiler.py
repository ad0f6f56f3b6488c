"""Compile kernels and their helpers in half of Numba's usual time, and with no reference counts."""

import gc
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from histree_kernels.cpu.jit.tuned import cache
from histree_kernels.cpu.jit.tuned.references import Reference

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: scores must round the same way on every device. No runtime (_nrt): kernels never
# allocate, and its atomic reference counts would make threads fight over shared arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

LOCK = global_compiler_lock
record_type = Reference
can_share = cache.is_writable
is_stored = cache.is_stored
load = cache.load


class _SourceLibrary(JITCodeLibrary):
    """Code that is only ever linked into kernels, and is optimised and assembled there.

    Numba would do both for each helper with all that it calls, which doubles the time to compile.
    """

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # no machine code, so no globals to set


# For array expressions, closures, `with` blocks and literals, none of which kernels use.
_IDLE_PASSES = ("NopythonRewrites", "InlineClosureLikes", "WithLifting", "FindLiterallyCalls")


class _LeanCompiler(Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _IDLE_PASSES]
        return [pipeline]


class _KernelCompiler(_LeanCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # looking for garbage among the compiler's objects would add a tenth
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _HelperCompiler(_LeanCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _SourceLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}
INLINE_OPTIONS = _HELPER_OPTIONS | {"forceinline": True}


def build(name: str, function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """Compile a variant of a kernel, store it, and return what Python calls.

    That checks no argument's type, as Numba's dispatcher would. kernels.py does it faster.
    """
    dispatcher = numba.njit(pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    dispatcher.compile(signature)
    compiled = dispatcher.overloads[signature]
    cache.save(name, compiled)
    return cache.keep_alive(compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(**_HELPER_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a helper that must melt into its caller's loop."""
    return numba.njit(**INLINE_OPTIONS)(function)


def spliced(function: Function) -> Function:
    """Paste a helper into its callers before typing. Only so may it return a view."""
    return numba.njit(inline="always", **_OPTIONS)(function)
