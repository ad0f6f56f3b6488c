"""Kernels, which Python calls, and subroutines, which kernels share: what is compiled on its own.

Each has one *variant* or, if it takes SplitParams, one for each criterion. Nothing else about its
arguments can add to those, since its annotations fix their types.
"""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, NamedTuple, TypeVar, cast

from histree_kernels.cpu.jit.chosen import compiler
from histree_kernels.cpu.jit.code import Code
from histree_kernels.cpu.jit.signatures import Check, annotations_of, check_arguments, signature_of
from histree_kernels.cpu.jit.specialisation import criterion_among
from histree_kernels.criteria import Criterion, criterion_named
from histree_kernels.notice import compiling
from histree_kernels.records import SplitParams

Function = TypeVar("Function", bound=Callable[..., Any])


class Unit:
    """A function that is compiled on its own. Its variants are loaded as they are needed."""

    def __init__(self, function: Callable[..., Any], is_subroutine: bool) -> None:
        self.function = function
        kinds = list(function.__annotations__.values())
        self.params_position = kinds.index(SplitParams) if SplitParams in kinds else None
        self.loaded: dict[Criterion | None, Code] = {}
        self._is_subroutine = is_subroutine
        self.is_optional = False  # its callers may run without it
        if UNITS.setdefault(function.__name__, self).function.__module__ != function.__module__:
            raise ValueError(f"Two kernels are named {function.__name__}.")

    @property
    def is_specialised(self) -> bool:
        """Whether it has a variant for each criterion."""
        return self.params_position is not None

    def name_of(self, criterion: Criterion | None) -> str:
        """Return the name of a variant."""
        name = self.function.__name__
        return name if criterion is None else f"{name}.{criterion.name}"

    def needs_compiling(self, criterion: Criterion | None) -> bool:
        """Tell whether a variant is neither in memory nor known to be on disk."""
        return criterion not in self.loaded and not compiler.is_stored(self.name_of(criterion))

    def load(self, criterion: Criterion | None) -> Code:
        """Read or compile a variant, but not the subroutines that it calls."""
        with compiler.LOCK:  # or threads that need it at once would each compile it
            if criterion not in self.loaded:
                name = self.name_of(criterion)
                code = compiler.load(name)
                if code is None:
                    signature = signature_of(self.function, criterion)
                    with compiling("CPU"):
                        code = compiler.build(name, self.function, signature, self._is_subroutine)
                self.loaded[criterion] = code
        return self.loaded[criterion]

    def link(self, criterion: Criterion | None) -> Code:
        """Load a variant and all that it always needs, so that it can run."""
        code = self.load(criterion)
        for name in code.needs:
            unit, its_criterion = _variant_named(name)
            if not unit.is_optional:
                unit.link(its_criterion)
        return code


UNITS: dict[str, Unit] = {}  # all that have been imported, by name
_required: set[tuple[str, Criterion]] = set()


def _variant_named(name: str) -> tuple[Unit, Criterion | None]:
    """Undo `Unit.name_of`. Stored code knows the subroutines that it calls only by name."""
    unit, _, criterion = name.partition(".")
    return UNITS[unit], criterion_named(criterion) if criterion else None


class _Ready(NamedTuple):
    call: Callable[..., Any]  # the machine code
    check: Check  # of its arguments


class Kernel:
    """Runs the variant that suits its arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._unit = Unit(function, is_subroutine=False)
        self._ready: dict[Criterion | None, _Ready] = {}

    def __call__(self, *arguments: Any) -> Any:
        """Check the arguments, and run."""
        position = self._unit.params_position
        criterion = None if position is None else arguments[position].criterion
        call, check = self._ready.get(criterion) or self._prepare(criterion)
        if not check(arguments):  # the machine code would misread them
            name = self._unit.name_of(criterion)
            raise TypeError(f"The arguments of {name} do not have its types.")
        return call(*arguments)

    def __reduce__(self) -> str:
        return self._unit.function.__qualname__

    def _prepare(self, criterion: Criterion | None) -> _Ready:
        check = check_arguments(annotations_of(self._unit.function), criterion)
        self._ready[criterion] = _Ready(self._unit.link(criterion).call, check)
        return self._ready[criterion]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return cast(Function, Kernel(function))


def subroutine(function: Function) -> Function:
    """Compile a large helper once, where a plain one is compiled into each kernel that calls it."""
    unit = Unit(function, is_subroutine=True)

    def describe(kinds: tuple[Any, ...]) -> tuple[str, Any]:
        criterion = criterion_among(kinds) if unit.is_specialised else None
        return unit.name_of(criterion), signature_of(function, criterion)

    return cast(Function, compiler.caller(function, describe))


def optional_subroutine(function: Function) -> Function:
    """Compile a subroutine that many fits never reach, and so need not wait for.

    It must be `require`d before a kernel can call it. The function that allocates its workspace
    does that.
    """
    stand_in = subroutine(function)
    UNITS[function.__name__].is_optional = True
    return stand_in


def require(name: str, params: SplitParams) -> None:
    """Load an optional subroutine."""
    if (name, params.criterion) not in _required:
        UNITS[name].link(params.criterion)
        _required.add((name, params.criterion))
