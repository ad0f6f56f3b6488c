"""Count a range of entries over a group of features, in scratch that stays in the cache.

The plain loop is: for each row, for each feature, add the row to the bin of its code. That is what
a run of neighbouring features gets. Scattered ones are counted up to six at a time, by a loop for
each number, which holds their addresses in registers and takes half the instructions.

For classes there is a plane of counters for each. For targets a bin's four counters lie together,
and take one vector addition. Unweighted targets in a long run are first counted in two: the sum,
and the squares with the number of rows in their lowest bits. That takes a tenth less time.
"""

from typing import Any, NamedTuple

import numpy as np

from histree_kernels.cpu.columns import LOOK_AHEAD
from histree_kernels.cpu.histograms.counters import Counters, counters_of
from histree_kernels.cpu.histograms.terms import bin_terms, fill_terms
from histree_kernels.cpu.jit import by_reference, helper, inline, specialised, subroutine
from histree_kernels.cpu.jit.intrinsics import add_vector, prefetch_address, stay_scalar
from histree_kernels.cpu.jit.memory import load
from histree_kernels.cpu.statistics.rows import BLOCK_ROWS, RowBlock, quantise_block, row_block
from histree_kernels.records import (
    Array,
    Bins,
    Int,
    Int64Matrix,
    Int64s,
    Node,
    Sample,
    SplitParams,
    Uint32s,
    bin_bytes,
    bin_layout,
)

GROUP_BYTES = 768 << 10  # of counters; about a core's second cache
MOST_FEATURES = 64  # in a group: a cache line of codes
FEATURE_STRIDE = 272  # bins from one feature to the next; with 256, they would evict each other
_LINE = 64  # bytes
_PACKED_FROM = 2048  # entries; fewer would not repay the unpacking
_PACKED_ROWS = 32 * BLOCK_ROWS  # between two unpackings
_ROWS_MASK = 2 * _PACKED_ROWS - 1  # the bits of a packed counter that count rows
# As NumPy integers, so that one helper serves them all.
_ONE, _TWO, _THREE, _FOUR, _FIVE, _SIX = np.arange(1, 7)


@by_reference
class CountWorkspace(NamedTuple):
    """One thread's scratch arrays. The feature at place p has the bins from p x FEATURE_STRIDE."""

    counters: Counters  # zeros; whoever reads counts must clear them
    packed: Int64s  # two counters a bin, which are zeros between calls; or none
    block: RowBlock  # the entries in hand
    terms: Int64Matrix  # for targets: what each of those adds to a bin
    offsets: Int64s  # of their codes, and of those of the next few entries
    places: Int64s  # for several outputs: of each feature's code, from a row's offset


class _Codes(NamedTuple):
    """The code of a row and a feature is at address + row x row_stride + feature x stride."""

    address: Int
    row_stride: Int
    feature_stride: Int
    is_run: Any  # the features to be counted are many, and a row's codes of them lie side by side


def group_size(n_features: int, params: SplitParams) -> int:
    """Return how many features one pass over the rows counts. The groups are about equal."""
    most = min(max(GROUP_BYTES // (FEATURE_STRIDE * bin_bytes(params)), 1), MOST_FEATURES)
    n_groups = -(-n_features // most)
    return -(-n_features // n_groups)


def count_workspace(n_features: int, params: SplitParams, may_pack: bool = False) -> CountWorkspace:
    """Allocate a CountWorkspace from the start of a cache line, so that no bin straddles two.

    `may_pack` lets each row's square be rounded up by 15 bits more, which only loosens bounds.
    """
    criterion = params.criterion
    may_pack &= criterion.is_regression and not (criterion.sums_squares or params.is_weighted)
    may_pack &= params.n_outputs == 1
    n_channels, counter = bin_layout(params)
    n_bins = (n_features | 1) * FEATURE_STRIDE  # odd, so that the planes spread over the cache
    buffer = np.zeros(n_bins * bin_bytes(params) + _LINE, np.uint8)
    aligned = buffer[-buffer.ctypes.data % _LINE :][: len(buffer) - _LINE].view(counter)
    if params.criterion.is_regression:
        counters = counters_of(aligned.reshape(n_bins, n_channels))
    else:
        counters = counters_of(aligned.reshape(n_channels, n_bins), is_by_channel=True)
    return CountWorkspace(
        counters,
        np.zeros(2 * n_bins * may_pack, np.int64),
        row_block(params),
        bin_terms(params),
        np.zeros(BLOCK_ROWS + LOOK_AHEAD, np.int64),
        np.zeros(n_features, np.int64),
    )


@inline
def _class_terms(i: int, params: SplitParams, workspace: CountWorkspace) -> Any:
    block = workspace.block
    return block.labels[i], (block.weights[i],)


@inline
def _target_terms(i: int, params: SplitParams, workspace: CountWorkspace) -> Any:
    terms = workspace.terms
    return 0, (terms[i, 0], terms[i, 1], terms[i, 2], terms[i, 3])


# Return where a row's counters of bin 0 begin, and what it adds to them.
_terms = specialised(lambda criterion: _target_terms if criterion.is_regression else _class_terms)


@inline
def _add(counters: Array, start: Int, place: Int, address: Int, terms: Any) -> None:
    """Add a row to the feature at a place, given the address of its code."""
    own_bin = place * FEATURE_STRIDE + np.int64(load(address, np.uint8))
    add_vector(counters, start + own_bin * len(terms), terms)


@inline
def _add_run(
    counters: Array, start: Int, i: int, first: int, width: int, offsets: Array, terms: Any
) -> None:
    """Add row i of the block to features whose codes lie side by side, and fetch a later row's."""
    later = first + offsets[i + LOOK_AHEAD]
    prefetch_address(later)
    prefetch_address(later + width - 1)
    address = first + offsets[i]
    for quarter in range(width >> 2):
        stay_scalar()
        j = 4 * quarter
        _add(counters, start, j, address + j, terms)
        _add(counters, start, j + 1, address + j + 1, terms)
        _add(counters, start, j + 2, address + j + 2, terms)
        _add(counters, start, j + 3, address + j + 3, terms)
    if width & 2:
        j = width & -4
        _add(counters, start, j, address + j, terms)
        _add(counters, start, j + 1, address + j + 1, terms)
    if width & 1:
        _add(counters, start, width - 1, address + width - 1, terms)


@inline
def _count_scattered(
    counters: Array,
    n_rows: int,
    features: Array,
    width: Int,
    codes: _Codes,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    """Count the first few features. Their number, `width`, must be a constant."""
    a = codes.address + np.int64(features[0]) * codes.feature_stride
    b = codes.address + np.int64(features[min(1, width - 1)]) * codes.feature_stride
    c = codes.address + np.int64(features[min(2, width - 1)]) * codes.feature_stride
    d = codes.address + np.int64(features[min(3, width - 1)]) * codes.feature_stride
    e = codes.address + np.int64(features[min(4, width - 1)]) * codes.feature_stride
    last = codes.address + np.int64(features[width - 1]) * codes.feature_stride
    offsets = workspace.offsets
    for i in range(n_rows):
        stay_scalar()
        later = offsets[i + LOOK_AHEAD]
        prefetch_address(a + later)
        prefetch_address(last + later)
        offset = offsets[i]
        plane, terms = _terms(i, params, workspace)
        _add(counters, plane, width - 1, last + offset, terms)
        if width > 1:
            _add(counters, plane, 0, a + offset, terms)
        if width > 2:
            _add(counters, plane, 1, b + offset, terms)
        if width > 3:
            _add(counters, plane, 2, c + offset, terms)
        if width > 4:
            _add(counters, plane, 3, d + offset, terms)
        if width > 5:
            _add(counters, plane, 4, e + offset, terms)


@inline
def _count_run(
    counters: Array,
    n_rows: int,
    first: int,
    width: int,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    """Count features whose codes lie side by side, from the address `first` on."""
    offsets = workspace.offsets
    for i in range(n_rows):
        plane, terms = _terms(i, params, workspace)
        _add_run(counters, plane, i, first, width, offsets, terms)


@helper
def _count_block(
    counters: Array,
    n_rows: int,
    features: Array,
    codes: _Codes,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    """Count the block in hand."""
    if codes.is_run:
        first = codes.address + np.int64(features[0])
        _count_run(counters, n_rows, first, len(features), params, workspace)
        return
    for j in range(0, len(features), _SIX):
        own = counters[j * FEATURE_STRIDE * workspace.counters.bin_stride :]
        rest = features[j:]
        if len(rest) == 1:
            _count_scattered(own, n_rows, rest, _ONE, codes, params, workspace)
        elif len(rest) == 2:
            _count_scattered(own, n_rows, rest, _TWO, codes, params, workspace)
        elif len(rest) == 3:
            _count_scattered(own, n_rows, rest, _THREE, codes, params, workspace)
        elif len(rest) == 4:
            _count_scattered(own, n_rows, rest, _FOUR, codes, params, workspace)
        elif len(rest) == 5:
            _count_scattered(own, n_rows, rest, _FIVE, codes, params, workspace)
        else:
            _count_scattered(own, n_rows, rest, _SIX, codes, params, workspace)


@helper
def _count_packed(n_rows: int, n_features: int, first: int, workspace: CountWorkspace) -> None:
    """Do as `_count_run`, in the packed counters."""
    counters = workspace.packed
    offsets = workspace.offsets
    for i in range(n_rows):
        terms = workspace.block.moments[i], workspace.block.squares[i] + 1
        _add_run(counters, 0, i, first, n_features, offsets, terms)


@helper
def _unpack(n_features: int, first: int, workspace: CountWorkspace) -> None:
    """Move the packed counts to the usual bins, from `first` on."""
    packed = workspace.packed
    for place in range(n_features * FEATURE_STRIDE):
        stay_scalar()
        total, both = packed[2 * place], packed[2 * place + 1]
        n_rows = both & _ROWS_MASK
        add_vector(
            workspace.counters.wide, 4 * (first + place), (n_rows, n_rows, both - n_rows, total)
        )
        packed[2 * place] = packed[2 * place + 1] = 0


@inline
def _add_wide(counters: Array, width: int, row: Int, places: Array, terms: Any) -> None:
    """Add some of a row's terms to bins of a width. Its codes lie at `places` from `row` on."""
    for place in range(len(places)):
        stay_scalar()
        code = np.int64(load(row + places[place], np.uint8))
        add_vector(counters, (place * FEATURE_STRIDE + code) * width, terms)


@helper
def _count_outputs(
    counters: Array, n_rows: int, features: Array, codes: _Codes, workspace: CountWorkspace
) -> None:
    """Count the block in hand into bins that have the sums of several outputs, eight at a time."""
    offsets = workspace.offsets
    width = workspace.terms.shape[1]
    places = workspace.places[: len(features)]
    for j in range(len(features)):
        stay_scalar()
        places[j] = np.int64(features[j]) * codes.feature_stride
    for k in range(0, width, 8):
        own = counters[k:]
        for i in range(n_rows):
            later = codes.address + offsets[i + LOOK_AHEAD]
            prefetch_address(later + places[0])
            prefetch_address(later + places[-1])
            row = codes.address + offsets[i]
            t = workspace.terms[i, k:]
            if k + 8 <= width:
                _add_wide(own, width, row, places, (t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7]))
            else:
                _add_wide(own, width, row, places, (t[0], t[1], t[2], t[3]))


@inline
def _count_targets(
    n_rows: int,
    features: Array,
    first: int,
    codes: _Codes,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    fill_terms(n_rows, 1, workspace.block, params, workspace.terms)
    counters = workspace.counters.wide[first * workspace.counters.bin_stride :]
    if params.n_outputs > 1:
        _count_outputs(counters, n_rows, features, codes, workspace)
    else:
        _count_block(counters, n_rows, features, codes, params, workspace)


@inline
def _count_classes(
    n_rows: int,
    features: Array,
    first: int,
    codes: _Codes,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    counters = workspace.counters
    labels = workspace.block.labels
    plane_size = np.uint32(counters.channel_stride)
    for output in range(params.n_outputs):
        if output:
            for i in range(n_rows):
                labels[i] = labels[np.uintp(output * BLOCK_ROWS + i)]
        for i in range(n_rows):
            labels[i] = np.uint32(labels[i]) * plane_size  # where its class's plane begins
        if params.is_weighted:
            _count_block(counters.wide[first:], n_rows, features, codes, params, workspace)
        else:
            _count_block(counters.narrow[first:], n_rows, features, codes, params, workspace)
    if not params.is_weighted:
        return
    # The rows themselves go in one more plane, as a last class in which each weighs 1.
    for i in range(n_rows):
        workspace.block.weights[i] = workspace.block.weights[i] > 0
        labels[i] = params.n_classes * counters.channel_stride
    _count_block(counters.wide[first:], n_rows, features, codes, params, workspace)


_count = specialised(
    lambda criterion: _count_targets if criterion.is_regression else _count_classes
)


@helper
def clear_bins(place: int, n_bins: int, params: SplitParams, counters: Counters) -> None:
    """Clear the counts of the feature at a place."""
    first = place * FEATURE_STRIDE
    if params.criterion.is_regression:
        wide = counters.wide[first * counters.bin_stride :]
        for i in range(n_bins * counters.bin_stride):
            wide[i] = 0
        return
    for channel in range(params.n_classes + params.is_weighted):
        start = first + channel * counters.channel_stride
        if params.is_weighted:
            wide = counters.wide[start:]
            for code in range(n_bins):
                wide[code] = 0
        else:
            narrow = counters.narrow[start:]
            for code in range(n_bins):
                narrow[code] = 0


@inline
def _nearest_codes(n_entries: int, features: Array, bins: Bins) -> _Codes:
    """Choose the copy of the codes in which some entries' features span the fewest cache lines."""
    n_rows, width = bins.by_row.shape
    by_row_bytes = min(n_entries * (width + _LINE), n_rows * width)
    if len(bins.by_column) and 2 * len(features) * n_rows < by_row_bytes:
        return _Codes(np.int64(bins.by_column.ctypes.data), _ONE, n_rows, np.bool_(False))
    is_run = len(features) > _SIX
    for j in range(len(features)):
        stay_scalar()
        is_run &= features[j] == features[0] + j
    return _Codes(np.int64(bins.by_row.ctypes.data), width, _ONE, is_run)


@subroutine
def count_group(
    node: Node,
    start: int,
    stop: int,
    features: Uint32s,
    place: int,
    sample: Sample,
    bins: Bins,
    params: SplitParams,
    workspace: CountWorkspace,
) -> None:
    """Count entries start:stop, with the scale of `node`, over features from `place` on.

    If the parameters are unweighted but the Sample is not, a row counts as often as its weight.
    """
    codes = _nearest_codes(stop - start, features, bins)
    may_pack = params.criterion.is_regression and len(workspace.packed) > 0
    packs = may_pack and codes.is_run and stop - start >= _PACKED_FROM
    for block_start in range(start, stop, BLOCK_ROWS):
        rows = sample.rows[block_start:stop]
        n_rows = min(BLOCK_ROWS, len(rows))
        for i in range(min(BLOCK_ROWS + LOOK_AHEAD, len(rows))):
            workspace.offsets[i] = rows[i] * np.uint32(codes.row_stride)
        quantise_block(node, block_start, n_rows, sample, params, workspace.block)
        if may_pack:  # whether this range is packed or not, so that subtraction stays exact
            for i in range(n_rows):
                workspace.block.squares[i] = (workspace.block.squares[i] | _ROWS_MASK) + 1
        if not packs:
            _count(n_rows, features, place * FEATURE_STRIDE, codes, params, workspace)
            continue
        _count_packed(n_rows, len(features), codes.address + np.int64(features[0]), workspace)
        if n_rows == len(rows) or (block_start + n_rows - start) % _PACKED_ROWS == 0:
            _unpack(len(features), place * FEATURE_STRIDE, workspace)
