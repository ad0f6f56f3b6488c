"""Kernels: the compiled functions that Python calls.

A kernel has one *variant* or, if it takes SplitParams, one for each criterion. Nothing else about
its arguments can add to those, since its annotations fix their types.
"""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, NamedTuple, TypeVar, cast

from histree_kernels.cpu.jit.chosen import compiler
from histree_kernels.cpu.jit.signatures import Check, annotations_of, check_all, numba_type
from histree_kernels.criteria import Criterion
from histree_kernels.notice import compiling
from histree_kernels.records import SplitParams

Function = TypeVar("Function", bound=Callable[..., Any])


class _Ready(NamedTuple):
    call: Callable[..., Any]  # the machine code
    check: Check  # of its arguments


class Kernel:
    """Loads or compiles each variant at its first call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._function = function
        kinds = list(function.__annotations__.values())
        self._params_position = kinds.index(SplitParams) if SplitParams in kinds else None
        self._ready: dict[Criterion | None, _Ready] = {}

    def __call__(self, *arguments: Any) -> Any:
        """Run the variant for the arguments' criterion."""
        position = self._params_position
        criterion = None if position is None else arguments[position].criterion
        call, check = self._ready.get(criterion) or self.prepare(criterion)
        if not check(arguments):  # the machine code would misread them
            raise TypeError(f"The arguments of {self.name_of(criterion)} do not have its types.")
        return call(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @property
    def is_specialised(self) -> bool:
        """Whether it has a variant for each criterion."""
        return self._params_position is not None

    def name_of(self, criterion: Criterion | None) -> str:
        """Return the name of a variant."""
        name = self._function.__name__
        return name if criterion is None else f"{name}.{criterion.name}"

    def needs_compiling(self, criterion: Criterion | None) -> bool:
        """Tell whether a variant is neither in memory nor known to be on disk."""
        return criterion not in self._ready and not compiler.is_stored(self.name_of(criterion))

    def prepare(self, criterion: Criterion | None) -> _Ready:
        """Make a variant ready to be called."""
        with compiler.LOCK:  # or threads that need it at once would each compile it
            if criterion not in self._ready:
                name = self.name_of(criterion)
                annotations = list(annotations_of(self._function).values())
                call = compiler.load(name)
                if call is None:
                    signature = tuple(numba_type(kind, criterion) for kind in annotations)
                    with compiling("CPU"):
                        call = compiler.build(name, self._function, signature)
                self._ready[criterion] = _Ready(call, check_all(annotations, criterion))
        return self._ready[criterion]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return cast(Function, Kernel(function))
