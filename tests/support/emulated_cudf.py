"""A stand-in for the part of cuDF that histree uses, or must not use.

Each behaviour was read in the source of cuDF 26.10, at the place that its comment names under
``cudf/``. A column's values are kept in pandas, out of the product's reach, and what cuDF would
hand out as a CuPy array is put on the emulated GPU. As after ``from_pandas``, a NaN is a null.
"""

import sys
from collections import Counter
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd

downloads = Counter()  # the values that each column, by name, has sent to the host


def _on_gpu(array):
    return sys.modules["cupy"].copy_of(np.asarray(array))


class CategoricalDtype:
    kind = "O"  # core/dtypes.py: that of its base, pandas' ExtensionDtype


class _Frame:
    def __init__(self, held):
        self._held = held

    def __len__(self):
        return len(self._held)

    def __array__(self, dtype=None, copy=None):  # core/frame.py
        raise TypeError("Implicit conversion to a host NumPy array is not allowed.")


class _SingleColumn(_Frame):
    ndim = 1

    def __iter__(self):  # core/mixins/notiterable.py
        raise TypeError(f"{type(self).__name__} object is not iterable.")

    def tolist(self):  # core/single_column_frame.py
        raise TypeError("cuDF does not support conversion to host memory via `tolist()`.")

    def to_pandas(self):  # core/series.py and core/index.py
        downloads[self._held.name] += len(self)
        return self._held.copy()


class Index(_SingleColumn):
    pass


class Series(_SingleColumn):
    @property
    def dtype(self):
        is_categorical = isinstance(self._held.dtype, pd.CategoricalDtype)
        return CategoricalDtype() if is_categorical else self._held.dtype

    @property
    def null_count(self):  # core/series.py: a property, where narwhals has a method
        return int(self._held.isna().sum())

    @property
    def values(self):  # core/single_column_frame.py, and `values` in core/column/
        dtype = self.dtype
        if dtype.kind not in "biuf":
            raise TypeError(f"cupy does not support {dtype}")
        if self.null_count and (dtype.kind == "b" or not isinstance(dtype, np.dtype)):
            raise ValueError("cannot convert to an array with missing values")
        return _on_gpu(self._held.to_numpy(getattr(dtype, "numpy_dtype", dtype)))

    @property
    def __cuda_array_interface__(self):
        if isinstance(self.dtype, CategoricalDtype):  # core/column/categorical.py
            raise TypeError("Categorical does not support `__cuda_array_interface__`.")
        if self.dtype.kind not in "biufmM":  # core/single_column_frame.py
            raise AttributeError("__cuda_array_interface__")
        raise NotImplementedError("It may have a mask, which CuPy refuses, so it must not be used.")

    @property
    def cat(self):  # core/accessors/categorical.py: the codes are signed, and a null stays one
        codes = self._held.cat.codes
        return SimpleNamespace(
            codes=Series(codes.astype(codes.dtype.name.title()).mask(codes < 0)),
            categories=Index(self._held.cat.categories.rename(self._held.name)),
            ordered=self._held.cat.ordered,
        )

    def dropna(self):  # core/indexed_frame.py
        return Series(self._held.dropna())

    def isna(self):  # core/frame.py
        return Series(self._held.isna())

    def fillna(self, value):  # core/column/column.py
        return Series(self._held.fillna(value))

    def factorize(self):
        # core/column/column.py: CuPy's int64 with -1 for a null, and an Index in no set order
        codes, distinct = self._held[::-1].factorize()
        return _on_gpu(codes[::-1].astype(np.int64)), Index(distinct.rename(self._held.name))


class DataFrame(_Frame):
    @property
    def columns(self):  # core/dataframe.py: a pandas index
        return self._held.columns

    def __getitem__(self, key):  # core/dataframe.py
        return Series(self._held[key])

    def to_pandas(self):  # core/dataframe.py
        downloads.update(dict.fromkeys(self.columns, len(self)))
        return self._held.copy()


def _is_string_dtype(dtype):  # api/types.py
    return not isinstance(dtype, CategoricalDtype) and pd.api.types.is_string_dtype(dtype)


def _rmm_allocator(n_bytes):
    raise NotImplementedError("The emulator has only one allocator, whatever CuPy is told.")


_rmm_allocator.__module__ = "rmm.allocators.cupy"


def imported(cupy):
    """Return a module to put in ``sys.modules``, and do to CuPy what importing cuDF does."""
    cupy.cuda.set_allocator(_rmm_allocator)  # __init__.py
    cudf = ModuleType("cudf")
    vars(cudf).update(CategoricalDtype=CategoricalDtype, DataFrame=DataFrame, Series=Series)
    cudf.api = SimpleNamespace(types=SimpleNamespace(is_string_dtype=_is_string_dtype))
    cudf.from_pandas = lambda held: (Series if held.ndim == 1 else DataFrame)(held)
    return cudf
