"""Call a subroutine from code that was compiled apart from it, perhaps in another process.

The call goes through a *slot*: a pointer with a fixed symbol, which is filled once the subroutine
is loaded. So neither has to exist when the other is compiled.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_PREFIX = "histree_slot_"


@cache
def slot_of(name: str) -> ctypes.c_void_p:
    """Return a variant's slot. It must have been asked for before any caller is loaded."""
    slot = ctypes.c_void_p()
    binding.add_symbol(_PREFIX + name, ctypes.addressof(slot))
    return slot


def subroutines_in(module: Any) -> list[str]:
    """Return the names of the variants that an LLVM module calls."""
    symbols = [variable.name for variable in module.global_variables]
    return [symbol.removeprefix(_PREFIX) for symbol in symbols if symbol.startswith(_PREFIX)]


def caller(function: Callable[..., Any], describe: Callable[[Any], Any]) -> Any:
    """Return what compiled code calls in place of a subroutine.

    `describe` takes the types of the arguments, and returns a variant's name and its signature.
    """

    def call(typing: Any, *kinds: Any) -> Any:
        name, declared = describe(kinds)
        slot_of(name)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, args[0]), kinds, declared.args, strict=True)
            values = [context.cast(builder, *argument) for argument in given]
            convention, result = context.call_conv, declared.return_type
            pointer = convention.get_function_type(result, declared.args).as_pointer()
            slot = builder.module.globals.get(_PREFIX + name)
            slot = slot or ir.GlobalVariable(builder.module, pointer, _PREFIX + name)
            # Kernels raise nothing, so the status that comes with the result is not looked at.
            return convention.call_function(
                builder, builder.load(slot), result, declared.args, values
            )[1]

        return declared.return_type(types.StarArgTuple.from_types(kinds)), emit

    call.__name__ = call.__qualname__ = function.__name__
    return intrinsic(call)
