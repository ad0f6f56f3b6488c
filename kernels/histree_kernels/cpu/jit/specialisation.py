"""Compile each kernel for one criterion.

A Criterion has a Numba type of its own, so a kernel whose SplitParams hold one is compiled anew
for each. Its flags are constants there, and a `specialised` call goes straight to its function.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import (
    NativeValue,
    models,
    overload,
    overload_attribute,
    register_model,
    typeof_impl,
    unbox,
)

from histree_kernels.cpu.jit.chosen import compiler
from histree_kernels.criteria import FLAGS, Criterion
from histree_kernels.records import SplitParams


class CriterionType(types.Type):
    """The type of one criterion."""

    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion
        super().__init__(f"criterion_{criterion.name}")


register_model(CriterionType)(models.OpaqueModel)


@typeof_impl.register(Criterion)
def _type_of(criterion: Criterion, context: Any) -> CriterionType:
    return CriterionType(criterion)


@unbox(CriterionType)
def _unbox(kind: CriterionType, value: Any, call: Any) -> Any:
    return NativeValue(value)  # never read: the type says it all


def _named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Give a function its own symbol. Code from several processes is linked together by those."""
    function.__qualname__ = f"specialised_{name}"
    return function


def _expose(flag: str) -> None:
    @overload_attribute(CriterionType, flag, inline="never", jit_options=compiler.INLINE_OPTIONS)
    def read(kind):  # type: ignore[no-untyped-def]
        value = getattr(kind.criterion, flag)
        return _named(lambda kind: value, f"{flag}_{value}")


for _flag in FLAGS:
    _expose(_flag)


def specialised(pick: Callable[[Criterion], Callable[..., Any]]) -> Callable[..., Any]:
    """Return a helper that stands for the one that `pick` gives for its caller's criterion.

    One of its arguments must be the SplitParams. The helpers that are not picked are not compiled.
    """

    def stand_in(*arguments: Any) -> Any:
        raise TypeError("Only kernels can call a specialised helper.")

    @overload(stand_in, strict=False, jit_options=compiler.INLINE_OPTIONS)
    def choose(*kinds):  # type: ignore[no-untyped-def]
        picked = pick(criterion_among(kinds))
        return _named(lambda *arguments: picked(*arguments), picked.__qualname__)

    return stand_in


def criterion_among(kinds: tuple[Any, ...]) -> Criterion:
    """Return the criterion of the SplitParams that is among the types of some arguments."""
    for kind in kinds:
        if getattr(kind, "instance_class", None) is SplitParams:
            return kind.types[SplitParams._fields.index("criterion")].criterion
    raise TypeError("A specialised helper needs the SplitParams among its arguments.")
