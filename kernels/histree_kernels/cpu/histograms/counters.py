"""The counters of histograms, in one type for both widths and both layouts.

Unweighted classes are counted in 32 bits, which halves the memory to be kept in the cache. The
rest need 64. Kernels choose at run time, so that weights do not call for kernels of their own.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import by_reference
from histree_kernels.records import Array, Int32s, Int64s

_NO_NARROW = np.empty(0, np.int32)
_NO_WIDE = np.empty(0, np.int64)


@by_reference
class Counters(NamedTuple):
    """Channel c of bin b is at b x bin_stride + c x channel_stride."""

    narrow: Int32s  # empty if the counters are wide
    wide: Int64s  # empty if they are narrow
    bin_stride: int  # in counters
    channel_stride: int  # in counters


def counters_of(array: Array, is_by_channel: bool = False) -> Counters:
    """Describe a contiguous array whose last axis is the channels or, by channel, the bins."""
    flat = array.reshape(-1)
    narrow, wide = (flat, _NO_WIDE) if array.dtype == np.int32 else (_NO_NARROW, flat)
    if is_by_channel:
        return Counters(narrow, wide, bin_stride=1, channel_stride=array.shape[-1])
    return Counters(narrow, wide, bin_stride=array.shape[-1], channel_stride=1)
