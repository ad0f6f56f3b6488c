"""Work on raw addresses and bits. Even plain Numba needs its documented `intrinsic` for these."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def load(typing: Any, address: Any, number_class: Any) -> Any:
    """Read a number of a NumPy type from an address, which need not be aligned."""
    number = number_class.dtype

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], context.get_value_type(number).as_pointer())
        return builder.load(pointer, align=1)

    return number(types.int64, number_class), emit


@intrinsic
def store(typing: Any, address: Any, value: Any) -> Any:
    """Write a number to an address."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], args[1].type.as_pointer()), align=1)

    return types.void(types.int64, value), emit


@intrinsic
def reinterpret(typing: Any, value: Any, number_class: Any) -> Any:
    """Give the bits of a number another NumPy type of the same size."""
    number = number_class.dtype

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(number))

    return number(value, number_class), emit


@intrinsic
def atomic_add(typing: Any, address: Any, amount: Any) -> Any:
    """Add to the integer at an address, which has the amount's type and which threads share."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.inttoptr(args[0], args[1].type.as_pointer())
        builder.atomic_rmw("add", pointer, args[1], "monotonic")

    return types.void(types.int64, amount), emit
