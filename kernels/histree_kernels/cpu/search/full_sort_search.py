"""Find each numeric feature's best cut by sorting a node's rows, for nodes of any size.

This serves the trees that histograms cannot: C4.5 must count every feature's cuts, surrogates need
every feature's best, and fractional rows make siblings overlap.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.criteria.classic import (
    add_any_cell,
    agreements,
    any_cut_score,
    fill_any_cell,
    least_side_weight,
    user_weight,
)
from histree_kernels.cpu.criteria.scores import log2, midpoint, xlogx
from histree_kernels.cpu.jit.compilation import helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import stay_scalar
from histree_kernels.cpu.jit.references import by_reference
from histree_kernels.cpu.search.best_threshold import Sweep, clear, id_of, sweep_workspace
from histree_kernels.cpu.search.bounds import PADDING
from histree_kernels.cpu.search.sorted_rows import (
    OrderWorkspace,
    build_order,
    offer_best_cut,
    order_workspace,
    rank_by_bin,
)
from histree_kernels.cpu.statistics.quantise import gain_of, weight_unit
from histree_kernels.records import (
    AGREEMENT,
    C45,
    C45_GAP,
    C45_TOLERANCE,
    HIST,
    LEARN,
    MISSING_UNSEEN,
    MOMENTS,
    NO_FEATURE,
    NO_SCORE,
    ROWS,
    SPLIT,
    WEIGHT,
    Array,
    Record,
    Sample,
    SplitParams,
)

_FEW_ROWS = 48  # up to here, scoring every cut costs less than bounds


class Limits(NamedTuple):
    """What a cut needs: a gap between its values, and on each side rows and two kinds of weight."""

    gap: float
    rows: int
    unit: float
    weight: float
    user_unit: float
    user_weight: float


@by_reference
class CutWorkspace(NamedTuple):
    """One thread's scratch arrays."""

    ids: Array  # 0, 1, 2 and so on
    order: Array
    labels: Array
    split: Array
    all_rows: Array  # the node's sums
    before: Array  # by class: its weight left of a block, and its terms of entropy there
    upper_bounds: Array  # by block
    leaders: Array  # (item, left weight) of cuts
    sweep: Sweep
    sorting: OrderWorkspace


def cut_workspace(n_rows: int, params: SplitParams) -> CutWorkspace:
    """Allocate a CutWorkspace."""
    ids, sweep = np.arange(n_rows, dtype=np.uint32), sweep_workspace(n_rows, params)
    sums, leaders = np.empty_like(sweep.total), np.empty((n_rows, 2), np.int64)
    bounds = np.empty((len(sums), 2)), np.empty(n_rows // 2 + 1)
    order, split = np.empty(n_rows, np.int64), np.empty(1, SPLIT)
    return CutWorkspace(
        ids,
        order,
        np.empty(n_rows, np.uint16),
        split,
        sums,
        *bounds,
        leaders,
        sweep,
        order_workspace(n_rows),
    )


@inline
def _is_cut(
    i: int, left_rows: int, left_weight: int, limits: Limits, workspace: CutWorkspace
) -> bool:
    """Tell whether a cut may follow sorted item i. It has no branches."""
    values, total, at = workspace.sorting.values, workspace.sweep.total, np.uintp(i)
    lighter = float(min(left_weight, total[WEIGHT] - left_weight))
    return (
        (values[at] + limits.gap < values[at + np.uintp(1)])
        & (min(left_rows, total[ROWS] - left_rows) >= limits.rows)
        & (lighter * limits.unit >= limits.weight)
        & (lighter * limits.user_unit >= limits.user_weight)
    )


@helper
def _bound_entropy(
    n_cuts: int, block: int, limits: Limits, workspace: CutWorkspace
) -> tuple[float, int]:
    """Bound the scores in each block of cuts. Return one that is reached, and the count of cuts.

    The bound is that of a histogram's bin, which docs/exact-search.md proves.
    """
    left, total, weights, labels = (
        workspace.sweep.left,
        workspace.sweep.total,
        workspace.order,
        workspace.labels,
    )
    # In a loop of its own, the waits for these scattered cells overlap.
    for i in range(n_cuts):
        stay_scalar()
        cell = workspace.sweep.cells[workspace.sorting.ids[i]]
        weights[i], labels[i] = cell.weight, cell.label
    whole, classes, before = float(total[WEIGHT]), left[MOMENTS:], workspace.before
    base = xlogx(whole)
    padding, lower_bound, n_allowed, weight = PADDING * (base + whole), NO_SCORE, 0, 0
    for k in range(len(classes)):
        stay_scalar()
        classes[k], before[k, 0], before[k, 1] = 0, 0.0, xlogx(float(total[MOMENTS + k]))
        base -= before[k, 1]
    for start in range(0, n_cuts, block):
        weight_before, is_cut = weight, False
        for i in range(start, min(start + block, n_cuts)):
            classes[labels[np.uintp(i)]] += weights[np.uintp(i)]
            weight += weights[np.uintp(i)]
            is_cut = _is_cut(i, i + 1, weight, limits, workspace)
            n_allowed += is_cut
        middle = (weight_before + weight) / 2
        log_left, log_right = (
            log2(middle),
            log2(float(total[WEIGHT] - weight) + (weight - weight_before) / 2),
        )
        upper_bound = base - middle * log_left - (whole - middle) * log_right
        edge = base - xlogx(float(weight)) - xlogx(float(total[WEIGHT] - weight))
        for k in range(len(classes)):
            stay_scalar()
            terms = xlogx(float(classes[k])) + xlogx(float(total[MOMENTS + k] - classes[k]))
            tilt = (log_left - log_right) * (classes[k] - before[k, 0]) / 2
            upper_bound, edge = upper_bound + max(before[k, 1] + tilt, terms - tilt), edge + terms
            before[k, 0], before[k, 1] = classes[k], terms
        workspace.upper_bounds[start // block] = upper_bound + padding
        lower_bound = max(lower_bound, edge - padding) if is_cut else lower_bound
    return lower_bound, n_allowed


@inline
def _skip(start: int, stop: int, workspace: CutWorkspace) -> None:
    """Move some rows that _bound_entropy has seen to the left."""
    left, weight = workspace.sweep.left, 0
    for i in range(start, stop):
        left[MOMENTS + workspace.labels[np.uintp(i)]] += workspace.order[np.uintp(i)]
        weight += workspace.order[np.uintp(i)]
    left[ROWS] += stop - start
    left[WEIGHT] += weight


@helper
def _cut_known_rows(
    n_known: int,
    node: Record,
    params: SplitParams,
    logs: Array | None,
    found: Record,
    workspace: CutWorkspace,
) -> None:
    """Fill `found` with the first cut within the tolerance of the best, among the known rows."""
    left, total, cells, ids = (
        workspace.sweep.left,
        workspace.sweep.total,
        workspace.sweep.cells,
        workspace.sorting.ids,
    )
    is_c45 = params.algorithm == C45
    least = least_side_weight(total[WEIGHT], node, params) if is_c45 else 0.0
    if total[ROWS] < 2 * least - C45_TOLERANCE or n_known < 2:
        return
    limits = Limits(
        C45_GAP * is_c45,
        params.min_leaf_rows,
        weight_unit(node),
        params.min_leaf_weight,
        user_weight(1, node, params),
        least - C45_TOLERANCE,
    )
    tolerance = C45_TOLERANCE * node.weight * node.weight_factor / node.weight_divisor * is_c45
    block, stop, incumbent, n_cuts = n_known, n_known - 1, -np.inf, 0
    is_bounded = logs is not None and n_known > _FEW_ROWS
    workspace.upper_bounds[0] = np.inf
    if logs is not None and is_bounded:
        block = max(int(np.sqrt(n_known) / 2), 2 * len(total))
        lower_bound, found.n_cuts = _bound_entropy(stop, block, limits, workspace)
        incumbent = lower_bound - tolerance
        while stop > 0 and workspace.upper_bounds[(stop - 1) // block] < incumbent:
            stop = (stop - 1) // block * block

    # The cuts that have led so far. The sort's scratch is free by now.
    scores, leaders, best, n_leading = workspace.sorting.sort.values, workspace.leaders, NO_SCORE, 0
    clear(left)
    for start in range(0, stop, block):
        if workspace.upper_bounds[start // block] < incumbent:
            _skip(start, start + block, workspace)
            continue
        for i in range(start, min(start + block, stop)):
            add_any_cell(left, cells[ids[np.uintp(i)]], node, params)
            if not _is_cut(i, left[ROWS], left[WEIGHT], limits, workspace):
                continue
            score, n_cuts = any_cut_score(left, total, node, params, logs), n_cuts + 1
            if score > best:
                best = scores[n_leading] = score
                leaders[n_leading, 0], leaders[n_leading, 1] = i, left[WEIGHT]
                n_leading, found.missing = n_leading + 1, MISSING_UNSEEN
                if params.criterion == AGREEMENT:
                    straight, swapped = agreements(left, total)
                    found.missing = swapped > straight
    found.n_cuts = found.n_cuts if is_bounded else n_cuts
    if n_leading == 0:
        return
    while n_leading > 1 and scores[n_leading - 2] >= best - tolerance:
        n_leading -= 1
    i, weight = leaders[n_leading - 1, 0], leaders[n_leading - 1, 1]
    found.score, found.known_weight = scores[n_leading - 1], total[WEIGHT]
    found.threshold = midpoint(workspace.sorting.values[i], workspace.sorting.values[i + 1])
    found.branch_terms = xlogx(float(weight)) + xlogx(float(total[WEIGHT] - weight))


@inline
def _leave_out(items: Array, node: Record, params: SplitParams, workspace: CutWorkspace) -> None:
    """Make the sweep's total that of the node without some of its rows."""
    left, total = workspace.sweep.left, workspace.sweep.total
    clear(left)
    for item in items:
        add_any_cell(left, workspace.sweep.cells[id_of(item)], node, params)
    for k in range(len(total)):
        stay_scalar()
        total[k] = workspace.all_rows[k] - left[k]


@kernel
def find_cuts(
    jobs: Array,
    nodes: Array,
    is_drawn: Array,
    columns: Array,
    codes: Array,
    sample: Sample,
    branches: Array,
    params: SplitParams,
    candidates: Array,
    workspace: CutWorkspace,
) -> None:
    """Run SCAN_JOBs, and fill `candidates`, which is (jobs, features of a job) and starts as zeros.

    With LEARN only a job's best is needed, and the second axis has one place. Then, `missing` is
    left as a SPLIT has it.
    """
    sweep, split = workspace.sweep, workspace.split[0]
    for j in range(len(jobs)):
        job = jobs[j]
        node = nodes[job.node]
        rows = sample.rows[node.start : node.stop]
        order = workspace.order[: len(rows)]
        clear(workspace.all_rows)
        for i in range(len(rows)):
            fill_any_cell(sweep.cells[i], node, sample, branches, node.start + i, params)
            add_any_cell(workspace.all_rows, sweep.cells[i], node, params)
        for k in range(len(sweep.total)):
            stay_scalar()
            sweep.total[k] = workspace.all_rows[k]
        for found in candidates[j]:
            found.feature, found.score = NO_FEATURE, NO_SCORE
        split.feature, split.score = NO_FEATURE, NO_SCORE

        for feature in range(job.first_feature, job.stop_feature):
            if not is_drawn[job.node, feature]:
                continue
            column = columns[feature]
            n_known = build_order(column, rows, workspace.ids, order, workspace.sorting)
            if params.missing == LEARN:
                if params.splitter == HIST:
                    rank_by_bin(order, rows, codes[feature])
                offer_best_cut(order, feature, column, rows, sweep, node, params, split)
                found = candidates[j, 0]
                found.feature, found.score = split.feature, split.score
                found.threshold, found.missing = split.threshold, split.missing
            else:
                found = candidates[j, feature - job.first_feature]
                _leave_out(order[n_known:], node, params, workspace)
                _cut_known_rows(n_known, node, params, sweep.logs, found, workspace)
                found.feature = feature if found.n_cuts else NO_FEATURE
            found.node, found.gain = job.node, gain_of(found.score, node, params)
