"""Checks the arguments of a launch against the kernel's signature, and packs them."""

import itertools
import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from emulator.errors import EmulatorError
from emulator.runtime import ARGUMENT_ALIGNMENT

KIND_NAMES = {"i": "signed integer", "u": "unsigned integer", "f": "float", "V": "struct"}


class Pointer(NamedTuple):
    """A device address, and the type of what lies there."""

    address: int
    dtype: DTypeLike  # None passes for any type


class Word(int):
    """A Python int, which CuPy passes as 64 bits: so it serves as an integer or as an address."""


class Signature:
    def __init__(self, name, parameters):
        self._name = name
        listed = itertools.takewhile(lambda p: p.size, (parameters[i] for i in itertools.count()))
        # What an argument must match: its kind and its size, or its pointee's size.
        self._types = [
            ("P", p.pointee_size) if p.kind == b"P" else (p.kind.decode(), p.size) for p in listed
        ]

    def pack(self, args):
        """Return the arguments' bytes, each padded to the alignment that the kernel expects."""
        if len(args) != len(self._types):
            detail = f"{self._name} takes {len(self._types)} arguments, not {len(args)}"
            raise EmulatorError("wrong argument count", detail)
        packed = []
        for index, (arg, expected) in enumerate(zip(args, self._types, strict=True)):
            if isinstance(arg, Word):
                arg = Pointer(arg, None) if expected[0] == "P" else np.int64(arg)
            given = _type_of(arg)
            is_untyped = isinstance(arg, Pointer) and ("P", 0) in (given, expected)
            if given != expected and not (is_untyped and expected[0] == "P"):
                found = _describe(*given) if given else f"a {type(arg).__name__}"
                detail = f"argument {index} of {self._name} is {_describe(*expected)}, not {found}"
                raise EmulatorError("wrong argument type", detail)
            if given[0] == "P":
                packed.append(int(arg.address).to_bytes(ARGUMENT_ALIGNMENT, sys.byteorder))
            else:
                packed.append(arg.tobytes() + bytes(-given[1] % ARGUMENT_ALIGNMENT))
        return b"".join(packed)


def _type_of(arg):
    if isinstance(arg, Pointer):
        return "P", 0 if arg.dtype is None else np.dtype(arg.dtype).itemsize
    if isinstance(arg, np.generic):
        kind = arg.dtype.kind
        return "u" if kind == "b" else kind, arg.itemsize
    if isinstance(arg, np.ndarray) and arg.size == 1 and arg.dtype.names:
        return "V", arg.itemsize
    return None


def _describe(kind, size):
    if kind == "P":
        return f"a pointer to {size}-byte items" if size else "a pointer"
    return f"a {size}-byte {KIND_NAMES.get(kind, 'value of another kind')}"
