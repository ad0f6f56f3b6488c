"""Pass named tuples between compiled functions by reference.

Numba spreads a tuple into an argument for every word of every array in it. For a thread's scratch
that makes hundreds, which are slow both to compile and to copy at each call.
"""

import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)


class Reference(types.Type):
    """The address of a NamedTuple. Kernels can read its fields by name alone."""

    def __init__(self, fields: Any) -> None:
        self.fields = fields
        self.instance_class = fields.instance_class
        self.types = fields.types
        digest = hashlib.sha256(fields.name.encode()).hexdigest()[:16]
        super().__init__(f"{fields.instance_class.__name__}_{digest}")

    @property
    def key(self) -> Any:
        """What tells this type from another."""
        return self.fields


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, cgutils.voidptr_t)


@unbox(Reference)
def _unbox(reference: Reference, value: Any, call: Any) -> Any:
    """Keep the tuple in the frame of the wrapper that Python calls, which outlives the kernel's."""
    native = call.unbox(reference.fields, value)
    address = cgutils.alloca_once_value(call.builder, native.value)
    address = call.builder.bitcast(address, cgutils.voidptr_t)
    return NativeValue(address, native.is_error, native.cleanup)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.fields.fields, reference.fields, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(reference.fields).as_pointer())
    place = reference.fields.fields.index(name)
    return _load_constant(builder, cgutils.gep_inbounds(builder, whole, 0, place))


def _load_constant(builder: Any, pointer: Any) -> Any:
    """Load word by word, and promise that none changes, so that loops need not load them again.

    The wrapper does write them first. The promise holds since Numba never inlines a kernel there.
    """
    kind = pointer.type.pointee
    if not isinstance(kind, ir.Aggregate):
        word = builder.load(pointer)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value = ir.Constant(kind, ir.Undefined)
    for i in range(len(kind)):
        part = _load_constant(builder, cgutils.gep_inbounds(builder, pointer, 0, i))
        value = builder.insert_value(value, part, i)
    return value
