"""Compile in a fraction of Numba's usual time, into code that keeps no reference counts."""

import gc
from collections.abc import Callable
from graphlib import TopologicalSorter
from types import SimpleNamespace
from typing import Any, TypeVar

import numba
from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from histree_kernels.cpu.jit.code import Code
from histree_kernels.cpu.jit.tuned import cache, linking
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
caller = linking.caller


class _HelperLibrary(JITCodeLibrary):
    """Code that is only ever linked into kernels, and is optimised and assembled there.

    Numba would link, optimise and assemble each helper with all that it calls, which more than
    doubles the time to compile.
    """

    def _optimize_functions(self, module: Any) -> None:
        pass

    def finalize(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # no machine code, so no globals to set


class _KernelLibrary(JITCodeLibrary):
    """Links each helper once, however many others call it."""

    _linking_libraries: list[Any]

    def add_ir_module(self, module: Any) -> None:
        # The wrapper that Python calls is long, since it unpacks every array, but runs only once.
        for function in module.functions:
            if function.name.startswith("_ZN7cpython") and not function.is_declaration:
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        pass  # the passes over the whole module do the same

    def finalize(self) -> None:
        # The linker drops code that nothing calls yet, so callers must come before their callees.
        callees = {}
        waiting: list[Any] = [self]
        while waiting:
            library = waiting.pop()
            if library not in callees:
                is_linked = not isinstance(library, _HelperLibrary | _KernelLibrary)
                callees[library] = [] if is_linked else library._linking_libraries
                waiting += callees[library]
        self._linking_libraries = list(TopologicalSorter(callees).static_order())[-2::-1]
        super().finalize()

    def serialize_using_object_code(self) -> Any:
        # Numba stores the whole LLVM module beside the machine code, for inlining into later
        # callers. Nothing inlines a kernel, and reading the modules is half the time to load.
        # So store one that has only the exported names, which Numba looks up there.
        names = ir.Module()
        for symbol in (*self._final_module.functions, *self._final_module.global_variables):
            if not symbol.is_declaration and symbol.linkage.name not in ("internal", "private"):
                ir.GlobalVariable(names, ir.IntType(8), symbol.name).initializer = ir.IntType(8)(0)
        bitcode = binding.parse_assembly(str(names)).as_bitcode()
        return self.name, "object", (self._get_compiled_object(), bitcode)


# For array expressions, closures, `with` blocks and literals, none of which kernels use.
_IDLE_PASSES = ("NopythonRewrites", "InlineClosureLikes", "WithLifting", "FindLiterallyCalls")


class _LeanCompiler(Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _IDLE_PASSES]
        return [pipeline]


class _KernelCompiler(_LeanCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # looking for garbage among the compiler's objects would add a tenth
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _HelperCompiler(_LeanCompiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}
INLINE_OPTIONS = _HELPER_OPTIONS | {"forceinline": True}


def build(name: str, function: Callable[..., Any], signature: Any, is_subroutine: bool) -> Code:
    """Compile a variant, and store it.

    Its `call` checks no argument's type, as Numba's dispatcher would. kernels.py does that.
    """
    options = _OPTIONS | {"pipeline_class": _KernelCompiler, "no_cpython_wrapper": is_subroutine}
    dispatcher = numba.njit(**options)(function)
    dispatcher.compile(signature)
    compiled = dispatcher.overloads[signature.args]
    needs = tuple(linking.subroutines_in(compiled.library._final_module))
    cache.save(name, compiled, needs)
    return cache.install(name, compiled, needs)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(**_HELPER_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a helper that LLVM is forced to inline."""
    return numba.njit(**INLINE_OPTIONS)(function)


def spliced(function: Function) -> Function:
    """Paste a helper into its callers before typing. Only so may it return a view."""
    return numba.njit(inline="always", **_OPTIONS)(function)
