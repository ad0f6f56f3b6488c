"""Keep a state in a file: a prefix, JSON, the bytes of the arrays, and a checksum.

Nothing is compressed and no byte is used twice, so the file's size bounds what reading it takes.
"""

import json
import math
import os
import re
import secrets
import shutil
import struct
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from histree.storage.fields import Fields, InvalidModelError, require, take
from histree.storage.versions import check_version
from histree_kernels.records import Array

_MAGIC = b"\x89histree"
_PREFIX = struct.Struct("<8sIQQ")  # magic, format version, bytes of JSON, bytes of arrays
_CHECKSUM = struct.Struct("<I")
_DTYPES = re.compile(
    r"\|[biu]1|<[iuf][248]|<c(8|16)|(\|S|<U)[1-9][0-9]{0,7}"
    r"|<[mM]8\[([1-9][0-9]{0,3})?([YMWDhm]|[munpfa]?s)\]"
)
_MAX_DIMENSIONS = 8


def is_storable(dtype: np.dtype[Any]) -> bool:
    """Tell whether a file can hold arrays of a type."""
    return bool(_DTYPES.fullmatch(dtype.str.replace(">", "<")))


def write_state(path: Path, state: Fields) -> None:
    """Write a state, so that the path holds either all of it or what it held before."""
    arrays: list[Array] = []
    n_bytes = 0

    def place(array: Array) -> Fields:
        nonlocal n_bytes
        little = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        arrays.append(little.reshape(-1).view(np.uint8))
        offset = n_bytes
        n_bytes = n_bytes + little.nbytes
        return {"$array": little.dtype.str, "shape": little.shape, "offset": offset}

    fields = {name: value for name, value in state.items() if name != "format"}
    text = json.dumps(
        fields, default=place, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )
    header = text.encode("utf-8", "surrogatepass")
    prefix = _PREFIX.pack(_MAGIC, state["format"], len(header), n_bytes)
    _replace(path, [prefix, header, *arrays])


def _replace(path: Path, parts: Iterable[Any]) -> None:
    target = Path(os.path.realpath(path))  # a link is followed, and not replaced
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot save to {str(path)!r}, which is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {str(path)!r}, whose folder does not exist.")
    draft = target.with_name(f".histree-{secrets.token_hex(8)}.tmp")
    checksum = 0
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            for part in parts:
                file.write(part)
                checksum = zlib.crc32(part, checksum)
            file.write(_CHECKSUM.pack(checksum))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read_state(path: Path, max_bytes: int) -> Fields:
    """Return the state in a file. Its arrays are read-only, and may be unaligned."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        require(
            size <= max_bytes,
            f"it has {size:,} bytes, but max_bytes is {max_bytes:,}; raise max_bytes to load it",
        )
        prefix = file.read(_PREFIX.size)
        require(prefix.startswith(_MAGIC), "it is not a file that histree's save wrote")
        require(len(prefix) == _PREFIX.size, "it is cut short")
        _, version, n_header, n_data = _PREFIX.unpack(prefix)
        check_version(version)
        n_rest = n_header + n_data + _CHECKSUM.size
        expected = _PREFIX.size + n_rest
        require(size == expected, f"it has {size:,} bytes, but should have {expected:,}")
        rest = memoryview(file.read(n_rest))
    body = rest[: -_CHECKSUM.size]
    checksum = rest[-_CHECKSUM.size :]
    require(
        checksum == _CHECKSUM.pack(zlib.crc32(body, zlib.crc32(prefix))),
        "it is damaged (its checksum does not match)",
    )
    return _parse(body[:n_header], body[n_header:]) | {"format": version}


def _parse(header: memoryview, data: memoryview) -> Fields:
    n_unused = len(data)

    def with_array(record: Fields) -> Any:
        nonlocal n_unused
        if "$array" not in record:
            return record
        dtype, shape, offset = _read_place(record)
        n_bytes = math.prod(shape) * dtype.itemsize
        n_unused -= n_bytes
        require(n_unused >= 0 and 0 <= offset <= len(data) - n_bytes, "an array is out of bounds")
        return _checked(np.frombuffer(data, dtype, math.prod(shape), offset)).reshape(shape)

    try:
        state = json.loads(str(header, "utf-8", "surrogatepass"), object_hook=with_array)
    except InvalidModelError:
        raise
    except (ValueError, RecursionError) as error:
        raise InvalidModelError(f"its JSON cannot be read ({error})") from error
    require(type(state) is dict, "its JSON is not an object")
    return state


def _read_place(record: Fields) -> tuple[np.dtype[Any], list[int], int]:
    dtype = take(record, "$array", str)
    shape = take(record, "shape", list)
    require(_DTYPES.fullmatch(dtype), f"an array has the unknown type {dtype[:50]!r}")
    require(is_storable_shape(shape), "an array has an impossible shape")
    return np.dtype(dtype), shape, take(record, "offset", int)


def is_storable_shape(shape: Any) -> bool:
    """Tell whether a file can hold a shape. Only vectors may be empty, or rows would be free."""
    least = 0 if len(shape) == 1 else 1
    return len(shape) <= _MAX_DIMENSIONS and all(type(n) is int and n >= least for n in shape)


def _checked(vector: Array) -> Array:
    """Refuse bytes that are no value of their type."""
    if vector.dtype.kind == "b":
        require(vector.view("u1") <= 1, "a boolean is neither 0 nor 1")
    if vector.dtype.kind == "U":
        require(vector.view("<u4") <= sys.maxunicode, "some text is not Unicode")
    return vector
