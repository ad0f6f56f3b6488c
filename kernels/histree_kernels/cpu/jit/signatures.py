"""Read a kernel's one signature from its annotations, and check arguments against it."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types

from histree_kernels.cpu.jit.chosen import compiler
from histree_kernels.cpu.jit.specialisation import CriterionType
from histree_kernels.criteria import Criterion
from histree_kernels.records import Bins, PackedTests, Sample, SplitParams, Walks

TupleClass = TypeVar("TupleClass", bound=type)
Check = Callable[[Any], bool]

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean, np.uint64: types.uint64}
# These are marked here, since their own module serves every device.
_BY_REFERENCE: set[type] = {Bins, PackedTests, Sample, SplitParams, Walks}


def by_reference(tuple_class: TupleClass) -> TupleClass:
    """Mark a NamedTuple that only Python makes, and whose fields kernels read by name alone."""
    _BY_REFERENCE.add(tuple_class)
    return tuple_class


def annotations_of(function_or_record: Any) -> dict[str, Any]:
    """Return those of the parameters or the fields, in order."""
    annotations = get_type_hints(function_or_record, include_extras=True)
    annotations.pop("return", None)
    return annotations


def signature_of(function: Callable[..., Any], criterion: Criterion | None) -> Any:
    """Return the signature of a function's variant for a criterion."""
    result = get_type_hints(function)["return"]
    result_type = types.none if result is type(None) else _numba_type(result, criterion)
    return result_type(
        *(_numba_type(kind, criterion) for kind in annotations_of(function).values())
    )


def _numba_type(annotation: Any, criterion: Criterion | None) -> Any:
    """Return the type that an annotation stands for, in the variant for a criterion."""
    if annotation in _NUMBERS:
        return _NUMBERS[annotation]
    if annotation is Criterion:
        assert criterion is not None
        return CriterionType(criterion)
    if get_origin(annotation) is Annotated:
        dtype, n_axes = annotation.__metadata__
        element = numba.from_dtype(np.dtype(dtype))
        return types.Array(element, n_axes, "C") if n_axes else element
    fields = [_numba_type(field, criterion) for field in _fields_of(annotation)]
    if get_origin(annotation) is tuple:
        return types.BaseTuple.from_types(fields)
    whole = types.BaseTuple.from_types(fields, annotation)
    return compiler.record_type(whole) if annotation in _BY_REFERENCE else whole


def check_arguments(annotations: dict[str, Any], criterion: Criterion | None) -> Check:
    """Return the check of a kernel's arguments.

    A `workspace` has many arrays, but always comes from the one function that allocates it. So it
    is checked only until it has passed once.
    """
    in_full = _check_all(list(annotations.values()), criterion)
    others = [None if name == "workspace" else kind for name, kind in annotations.items()]
    in_part = _check_all(others, criterion)
    has_passed = False

    def check(arguments: Any) -> bool:
        nonlocal has_passed
        if has_passed:
            return in_part(arguments)
        has_passed = in_full(arguments)
        return has_passed

    return check


def _check_all(annotations: list[Any], criterion: Criterion | None) -> Check:
    """Return a function that tells whether some values may be read as their annotations say."""
    # Numbers are left out: the kernel converts them itself, or raises. None stands for anything.
    checks = [
        (i, _check_of(annotation, criterion))
        for i, annotation in enumerate(annotations)
        if annotation is not None and annotation not in _NUMBERS
    ]

    def check(values: Any) -> bool:
        if len(values) != len(annotations):
            return False
        for i, check_one in checks:  # noqa: SIM110 - a generator would take twice as long
            if not check_one(values[i]):
                return False
        return True

    return check


def _check_of(annotation: Any, criterion: Criterion | None) -> Check:
    if annotation is Criterion:
        return lambda value: value is criterion
    if get_origin(annotation) is Annotated:
        dtype, n_axes = np.dtype(annotation.__metadata__[0]), annotation.__metadata__[1]
        return lambda value: (
            isinstance(value, np.ndarray)
            and (value.dtype is dtype or value.dtype == dtype)
            and value.ndim == n_axes
            and value.flags.c_contiguous
        )
    kind = get_origin(annotation) or annotation
    check_fields = _check_all(_fields_of(annotation), criterion)
    return lambda value: isinstance(value, kind) and check_fields(value)


def _fields_of(annotation: Any) -> list[Any]:
    if get_origin(annotation) is tuple:
        return list(get_args(annotation))
    if not hasattr(annotation, "_fields"):
        raise TypeError(f"A kernel cannot take {annotation}; name its type as records.py does.")
    return list(annotations_of(annotation).values())
