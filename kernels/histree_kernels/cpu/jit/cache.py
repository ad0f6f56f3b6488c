"""Keep compiled kernels on disk. The cache only saves time, so no fault in it is an error."""

import contextlib
import hashlib
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_SOURCES = sorted(Path(__file__).parents[2].rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:16]


class KernelCache(FunctionCache):
    """Numba's cache, keyed on all kernel sources; its own misses an edit to another file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}-{_DIGEST}"
        self._cache_file = _CheckedFiles(self._cache_path, name, _DIGEST)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return a compiled kernel, or None if it has to be compiled."""
        # Numba's would first import all that it can compile, which doubles the time to start.
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store a compiled kernel, unless the disk is full or the folder has gone."""
        with contextlib.suppress(OSError):
            self._save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """An index and its numbered files. One that is damaged counts as absent, and is replaced.

    Each file has a checksum, since damaged machine code would crash the process. It also has its
    own key: after a lost index or a failed write, the index may name another variant's file.
    """

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((key, data))
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # a damaged pickle can raise nearly anything
            checksum, content = super().load(key)
            if checksum == zlib.crc32(content):
                stored_key, data = pickle.loads(content)
                return data if stored_key == key else None
        return None

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):
            return super()._load_index()
        return {}
