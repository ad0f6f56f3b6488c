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

from histree_kernels.cpu.jit.compilation import INLINE_OPTIONS
from histree_kernels.criteria import FLAGS, Criterion
from histree_kernels.records import SplitParams


class _CriterionType(types.Type):
    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion
        super().__init__(f"criterion_{criterion.name}")


register_model(_CriterionType)(models.OpaqueModel)


@typeof_impl.register(Criterion)
def _type_of(criterion: Criterion, context: Any) -> _CriterionType:
    return _CriterionType(criterion)


@unbox(_CriterionType)
def _unbox(kind: _CriterionType, value: Any, call: Any) -> Any:
    return NativeValue(value)  # never read: the type says it all


def _expose(flag: str) -> None:
    @overload_attribute(_CriterionType, flag, inline="never", jit_options=INLINE_OPTIONS)
    def read(kind):  # type: ignore[no-untyped-def]
        value = getattr(kind.criterion, flag)
        return lambda kind: value


for _flag in FLAGS:
    _expose(_flag)


def specialised(pick: Callable[[Criterion], Callable[..., Any]]) -> Callable[..., Any]:
    """Return a helper that stands for the one that `pick` gives for its caller's criterion.

    One of its arguments must be the SplitParams. The helpers that are not picked are not compiled.
    """

    def stand_in(*arguments: Any) -> Any:
        raise TypeError("Only kernels can call a specialised helper.")

    @overload(stand_in, strict=False, jit_options=INLINE_OPTIONS)
    def choose(*kinds):  # type: ignore[no-untyped-def]
        picked = pick(_criterion_among(kinds))
        return lambda *arguments: picked(*arguments)

    return stand_in


def _criterion_among(kinds: tuple[Any, ...]) -> Criterion:
    for kind in kinds:
        if getattr(kind, "instance_class", None) is SplitParams:
            return kind.types[SplitParams._fields.index("criterion")].criterion
    raise TypeError("A specialised helper needs the SplitParams among its arguments.")
