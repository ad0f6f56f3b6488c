"""Write the C++ declarations of the records and constants, so that Python has their only source."""

from functools import cache
from typing import get_type_hints

import numpy as np

from histree_kernels import boosting, exponential, logarithm, records
from histree_kernels.criteria import FLAGS, Criterion
from histree_kernels.cuda import records as cuda_records

NUMBER_TYPES = {
    "u8": ("unsigned char", np.dtype(np.uint8)),
    "u16": ("unsigned short", np.dtype(np.uint16)),
    "u32": ("unsigned int", np.dtype(np.uint32)),
    "u64": ("unsigned long long", np.dtype(np.uint64)),
    "i32": ("int", np.dtype(np.int32)),
    "i64": ("long long", np.dtype(np.int64)),
}


def _struct_name(constant: str) -> str:
    return constant.title().replace("_", "")


_CONSTANTS = {
    name: value
    for module in (records, boosting, cuda_records, logarithm, exponential)
    for name, value in vars(module).items()
    if name.isupper()
}
RECORD_TYPES = {_struct_name(name): v for name, v in _CONSTANTS.items() if isinstance(v, np.dtype)}
# Every type that a kernel's pointer may have.
DTYPES = {name: dtype for name, (_, dtype) in NUMBER_TYPES.items()}
DTYPES |= {"bool": np.dtype(np.bool_), "double": np.dtype(np.float64)} | RECORD_TYPES

# The fields of SplitParams that travel, with their types. The criterion is compiled in.
PARAMS_FIELDS = {
    name: "double" if kind is float else "i64"
    for name, kind in get_type_hints(records.SplitParams).items()
    if kind is not Criterion
}


def _struct(name: str, fields: dict[str, str]) -> str:
    return f"struct {name} {{ {' '.join(f'{kind} {field};' for field, kind in fields.items())} }};"


@cache
def declarations(criterion: Criterion | None) -> str:
    """Return the text that goes ahead of a .cu file, which a criterion specialises."""
    lines = [f"using {name} = {spelling};" for name, (spelling, _) in NUMBER_TYPES.items()]
    for name, value in _CONSTANTS.items():
        if isinstance(value, int):
            kind = "int" if abs(value) < 2**31 else "i64"
            lines.append(f"[[maybe_unused]] constexpr {kind} {name} = {value};")
        elif isinstance(value, float):
            lines.append(f"[[maybe_unused]] constexpr double {name} = {value.hex()};")
    type_names = {dtype: name for name, dtype in DTYPES.items()}
    for name, dtype in RECORD_TYPES.items():
        lines.append(
            _struct(name, {field: type_names[dtype[field]] for field in dtype.names or ()})
        )
        lines.append(f"static_assert(sizeof({name}) == {dtype.itemsize});")
    lines.append(_struct("SplitParams", PARAMS_FIELDS))
    if criterion is not None:
        lines.append(f'#define CRITERION_HEADER "criteria/{criterion.name}.cuh"')
        lines += [f"#define {flag.upper()} {getattr(criterion, flag):d}" for flag in FLAGS]
    return "\n".join(lines) + "\n"
