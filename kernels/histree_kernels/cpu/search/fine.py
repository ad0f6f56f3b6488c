"""Count a node again in finer bins, where the usual ones leave too much open.

On noise, a bin of m rows can hide about m / 2 standard deviations, while the best of all cuts has
only about 2 sqrt(n). So with a million rows no bin closes. Here each bin becomes 2**bits, by the
parts of its values, and those are bounded and refined as any bins are.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.parts import PART_BITS, fine_code, part_shift
from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.criteria.interface import gain_of
from histree_kernels.cpu.histograms.counters import Counters
from histree_kernels.cpu.histograms.cumulative import accumulate, rows_in
from histree_kernels.cpu.histograms.groups import MOST_BINS
from histree_kernels.cpu.histograms.terms import add_terms, bin_terms, fill_terms
from histree_kernels.cpu.jit import (
    by_reference,
    helper,
    inline,
    kernel,
    optional_subroutine,
    require,
    specialised,
)
from histree_kernels.cpu.jit.intrinsics import add_vector, prefetch, stay_scalar
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.best_threshold import reset_candidate
from histree_kernels.cpu.search.bins import BoundWorkspace
from histree_kernels.cpu.search.bounds import bound_feature
from histree_kernels.cpu.search.monotonic import direction_of
from histree_kernels.cpu.search.refine import RefineWorkspace, refine_feature
from histree_kernels.cpu.statistics.rows import BLOCK_ROWS, RowBlock, quantise_block, row_block
from histree_kernels.records import (
    REFINE_JOB,
    Array,
    Bools,
    Candidate,
    Candidates,
    Float64s,
    Int,
    Int64Matrix,
    Node,
    Nodes,
    RefineJobs,
    SplitParams,
    Uint32s,
)

_LINE = 64  # bytes
_FEWEST_BITS = 2
_ROWS_FOR_MORE = 1 << 16  # past this, each fourfold of the rows needs one more bit
# Rough costs in nanoseconds, by which a second count is weighed against sorting.
SORTED_VALUE_COST = 60.0
FINE_CELL_COST = 3.0  # for one row of one feature
FINE_BIN_COST = 2.0  # for one channel of one fine bin


@by_reference
class FineWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    run_values: int  # about the most that are refined at once
    block: RowBlock  # the entries in hand
    terms: Int64Matrix  # for targets: what each of those adds to a bin
    is_mixed: Bools  # by fine bin
    is_open: Bools  # by fine bin
    job: RefineJobs  # one REFINE_JOB
    bounds: BoundWorkspace
    refine: RefineWorkspace


def fine_workspace(
    run_values: int, bounds: BoundWorkspace, refine: RefineWorkspace, params: SplitParams
) -> FineWorkspace:
    """Allocate the rest of a FineWorkspace. One for no values only stands in for an argument."""
    if run_values:
        require("count_finely", params)
        require("refine_finely", params)
    n_bins = len(bounds.upper_bounds)
    return FineWorkspace(
        run_values=run_values,
        block=row_block(params),
        terms=bin_terms(params),
        is_mixed=np.empty(n_bins, np.bool_),
        is_open=np.empty(n_bins, np.bool_),
        job=padded_zeros(1, REFINE_JOB),
        bounds=bounds,
        refine=refine,
    )


def bits_for(n_rows: int) -> int:
    """Return the bits that keep the slack of a node's bounds below a standard deviation."""
    bits = _FEWEST_BITS
    while bits < PART_BITS and n_rows > _ROWS_FOR_MORE << 2 * (bits - _FEWEST_BITS):
        bits += 1
    return bits


@inline
def _prepare_terms(n_rows: int, sign: int, params: SplitParams, workspace: FineWorkspace) -> None:
    block = workspace.block
    if not params.criterion.is_regression:
        for i in range(n_rows):
            block.weights[i] *= sign
        return
    fill_terms(n_rows, sign, block, params, workspace.terms)


@inline
def _fetch(rows: Array, feature: Int, data: Dataset) -> None:
    """Start to load some rows' codes and parts, with about one request for each cache line."""
    if len(rows) == 0:
        return
    span: Int = abs(np.int64(rows[-1]) - np.int64(rows[0])) + 1
    step = max(_LINE * len(rows) // span, 1)
    for i in range(0, len(rows), step):
        stay_scalar()
        prefetch(data.bins.by_column[feature], np.int64(rows[i]))
        prefetch(data.parts[feature >> 1], np.int64(rows[i]))


@inline
def _add_target(
    counters: Array, code: Int, i: int, sign: int, params: SplitParams, workspace: FineWorkspace
) -> None:
    terms = workspace.terms
    add_vector(counters, 4 * code, (terms[i, 0], terms[i, 1], terms[i, 2], terms[i, 3]))


@inline
def _add_label(
    counters: Array, code: Int, i: int, sign: int, params: SplitParams, workspace: FineWorkspace
) -> None:
    start = code * (params.n_classes + params.is_weighted)
    counters[np.uintp(start + workspace.block.labels[i])] += workspace.block.weights[i]
    if params.is_weighted:
        counters[np.uintp(start + params.n_classes)] += sign


@inline
def _add_targets(
    counters: Array, code: Int, i: int, sign: int, params: SplitParams, workspace: FineWorkspace
) -> None:
    add_terms(counters, code * workspace.terms.shape[1], workspace.terms[i])


@inline
def _add_labels(
    counters: Array, code: Int, i: int, sign: int, params: SplitParams, workspace: FineWorkspace
) -> None:
    _add_label(counters, code, i, sign, params, workspace)
    start = code * (params.n_classes + params.is_weighted)
    for output in range(1, params.n_outputs):
        stay_scalar()
        label = workspace.block.labels[np.uintp(output * BLOCK_ROWS + i)]
        counters[np.uintp(start + label)] += workspace.block.weights[i]


# Add entry i of the block in hand to a fine bin: for one output, and for several.
_add = specialised(lambda criterion: _add_target if criterion.is_regression else _add_label)
_add_all = specialised(lambda criterion: _add_targets if criterion.is_regression else _add_labels)


@helper
def _count_feature(
    counters: Array,
    rows: Array,
    feature: Int,
    bits: int,
    sign: int,
    data: Dataset,
    params: SplitParams,
    workspace: FineWorkspace,
) -> None:
    """Find four rows' bins before any is added to, which takes a third less time."""
    codes = data.bins.by_column[feature]
    parts = data.parts[feature >> 1]
    shift = part_shift(feature, bits)
    if params.n_outputs > 1:
        for i in range(len(rows)):
            code = fine_code(codes, parts, rows[i], shift, bits)
            _add_all(counters, code, i, sign, params, workspace)
        return
    n_in_fours = len(rows) & -4
    for quarter in range(n_in_fours >> 2):
        stay_scalar()
        i = 4 * quarter
        first = fine_code(codes, parts, rows[i], shift, bits)
        second = fine_code(codes, parts, rows[i + 1], shift, bits)
        third = fine_code(codes, parts, rows[i + 2], shift, bits)
        fourth = fine_code(codes, parts, rows[i + 3], shift, bits)
        _add(counters, first, i, sign, params, workspace)
        _add(counters, second, i + 1, sign, params, workspace)
        _add(counters, third, i + 2, sign, params, workspace)
        _add(counters, fourth, i + 3, sign, params, workspace)
    for i in range(n_in_fours, len(rows)):
        stay_scalar()
        _add(counters, fine_code(codes, parts, rows[i], shift, bits), i, sign, params, workspace)


@inline
def _count_wide(
    counters: Counters,
    first: int,
    rows: Array,
    feature: Int,
    bits: int,
    sign: int,
    data: Dataset,
    params: SplitParams,
    workspace: FineWorkspace,
) -> None:
    _count_feature(counters.wide[first:], rows, feature, bits, sign, data, params, workspace)


@inline
def _count_either(
    counters: Counters,
    first: int,
    rows: Array,
    feature: Int,
    bits: int,
    sign: int,
    data: Dataset,
    params: SplitParams,
    workspace: FineWorkspace,
) -> None:
    if params.is_weighted:
        _count_feature(counters.wide[first:], rows, feature, bits, sign, data, params, workspace)
    else:
        _count_feature(counters.narrow[first:], rows, feature, bits, sign, data, params, workspace)


_count = specialised(lambda criterion: _count_wide if criterion.is_regression else _count_either)


@optional_subroutine
def count_finely(
    node: Node,
    entries: tuple[int, int],
    sign: int,
    bits: int,
    features: Uint32s,
    data: Dataset,
    params: SplitParams,
    counters: Counters,
    workspace: FineWorkspace,
) -> None:
    """Add a range of entries, times a sign, to counters of the shape (features, bins, channels)."""
    for start in range(entries[0], entries[1], BLOCK_ROWS):
        rows = data.sample.rows[start : min(start + BLOCK_ROWS, entries[1])]
        later = data.sample.rows[start + len(rows) : entries[1]][:BLOCK_ROWS]
        quantise_block(node, start, len(rows), data.sample, params, workspace.block)
        _prepare_terms(len(rows), sign, params, workspace)
        for j in range(len(features)):
            first = (j * MOST_BINS << bits) * counters.bin_stride
            feature = np.int64(features[j])
            _fetch(later, feature, data)
            _count(counters, first, rows, feature, bits, sign, data, params, workspace)


@optional_subroutine
def refine_finely(
    node: Node,
    feature: int,
    place: int,
    bits: int,
    incumbent: float,
    data: Dataset,
    params: SplitParams,
    counters: Counters,
    split: Candidate,
    workspace: FineWorkspace,
) -> None:
    """Offer the cuts that may reach the incumbent, of the feature that was counted at a place."""
    is_mixed = data.bins.is_mixed[data.bins.offsets[feature] : data.bins.offsets[feature + 1] - 1]
    n_bins = len(is_mixed) << bits
    for code in range(n_bins):
        stay_scalar()
        workspace.is_mixed[code] = is_mixed[np.uintp(code >> bits)]
    bounds = workspace.bounds
    accumulate(counters, place * MOST_BINS << bits, n_bins, True, params, bounds.cumulative)
    direction = direction_of(data.directions, feature)
    lower_bound, upper_bound = bound_feature(
        workspace.is_mixed[: n_bins + 1], direction, node, params, bounds
    )
    incumbent = max(incumbent, lower_bound, split.score)
    if upper_bound < incumbent:
        return
    is_open = workspace.is_open
    for code in range(n_bins):
        is_open[code] = bounds.upper_bounds[code] >= incumbent

    job = workspace.job[0]
    job.feature = feature
    job.first_bin = -1
    n_values = 0
    for code in range(n_bins):
        if is_open[code]:
            job.first_bin = code if job.first_bin < 0 else job.first_bin
            job.stop_bin = code + 1
            n_values += rows_in(code, bounds.cumulative) * workspace.is_mixed[code]
        if job.first_bin >= 0 and (n_values >= workspace.run_values or code == n_bins - 1):
            refine_feature(job, node, bits, is_open, data, params, split, workspace.refine)
            job.first_bin = -1
            n_values = 0


@kernel
def search_finely(
    nodes: Nodes,
    entries: tuple[int, int],
    sign: int,
    bits: int,
    features: Uint32s,
    contends: Bools,
    incumbents: Float64s,
    data: Dataset,
    params: SplitParams,
    counters: Counters,
    splits: Candidates,
    workspace: FineWorkspace,
) -> None:
    """Count some features for `nodes[0]`, and put the best cut of the contenders in `splits[0]`.

    Threads race to raise `incumbents[0]`. Whichever wins, some cut reaches it.
    """
    node = nodes[0]
    split = splits[0]
    count_finely(node, entries, sign, bits, features, data, params, counters, workspace)
    reset_candidate(split)
    for j in range(len(features)):
        feature: Int = np.int64(features[j])
        if contends[feature]:
            refine_finely(
                node, feature, j, bits, incumbents[0], data, params, counters, split, workspace
            )
            incumbents[0] = max(incumbents[0], split.score)
    split.gain = gain_of(split.score, node, params)
