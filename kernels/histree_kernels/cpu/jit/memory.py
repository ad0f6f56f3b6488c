"""Work on raw addresses and bits. Even plain Numba needs its documented `intrinsic` for these."""

import os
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


def _word_at(context: Any, builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, context.get_value_type(types.int64).as_pointer())


@intrinsic
def load_acquire(typing: Any, address: Any) -> Any:
    """Read an int64 that threads share. What its writer wrote before can then be seen."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_word_at(context, builder, args[0]), "acquire", 8)

    return types.int64(types.int64), emit


def _ordered_update(operation: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _word_at(context, builder, args[0])
        return builder.atomic_rmw(operation, pointer, args[1], "acq_rel")

    return types.int64(types.int64, types.int64), emit


@intrinsic
def fetch_add(typing: Any, address: Any, amount: Any) -> Any:
    """Add to such an int64, after all earlier writes, and return what it was."""
    return _ordered_update("add")


@intrinsic
def fetch_max(typing: Any, address: Any, value: Any) -> Any:
    """Raise such an int64 to a value, after all earlier writes, and return what it was."""
    return _ordered_update("max")


# Lets the system run another thread on this core.
yield_core = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)
