"""Find each numeric feature's best cut by sorting a node's rows, for nodes of any size.

This serves the trees that histograms cannot: C4.5 must count every feature's cuts, surrogates need
every feature's best, and fractional rows make siblings overlap.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.classic_criteria import (
    add_any_cell,
    agreements,
    any_cut_score,
    fill_any_cell,
    least_side_weight,
    user_weight,
)
from histree_kernels.cpu.compilation import helper, inline, kernel
from histree_kernels.cpu.criteria import imbalance, is_allowed, midpoint, xlogx
from histree_kernels.cpu.histogram import clear
from histree_kernels.cpu.intrinsics import stay_scalar
from histree_kernels.cpu.orders import (
    OrderSpace,
    build_order,
    offer_best_cut,
    order_space,
    rank_by_bin,
)
from histree_kernels.cpu.quantise import gain_of
from histree_kernels.cpu.sweep import Sweep, id_of, sweep_space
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
    Rules,
    Sample,
)

_LOG2_E = 1.4426950408889634
_PADDING = 1e-11


class CutSpace(NamedTuple):
    """One thread's scratch arrays."""

    ids: Array  # 0, 1, 2 and so on
    order: Array
    split: Array
    all_rows: Array  # the node's sums
    inverses: Array  # by class
    sweep: Sweep
    sorting: OrderSpace


def cut_space(n_rows: int, rules: Rules) -> CutSpace:
    """Allocate a CutSpace."""
    ids, sweep = np.arange(n_rows, dtype=np.uint32), sweep_space(n_rows, rules)
    sums, inverses = np.empty_like(sweep.total), np.empty(len(sweep.total))
    order, split = np.empty(n_rows, np.int64), np.empty(1, SPLIT)
    return CutSpace(ids, order, split, sums, inverses, sweep, order_space(n_rows))


@inline
def _cannot_reach(bar: float, left: Array, total: Array, inverses: Array) -> bool:
    """Screen a cut with no logarithm: in nats, its gain in entropy is at most Pearson's chi**2."""
    left_weight, right_weight = float(left[WEIGHT]), float(total[WEIGHT] - left[WEIGHT])
    squares = 0.0
    for k in range(MOMENTS, len(total)):
        stay_scalar()
        gap = imbalance(left[k], total[k], left_weight, right_weight)
        squares += gap * gap * inverses[k]
    return squares * _LOG2_E < bar * left_weight * right_weight


@helper
def _sweep_known(
    n_known: int, node: Record, rules: Rules, logs: Array | None, space: CutSpace
) -> tuple[int, float, int]:
    """Return the item that the best cut of the known rows follows, its score, and how many cuts."""
    left, total, cells = space.sweep.left, space.sweep.total, space.sweep.cells
    values, ids, is_c45 = space.sorting.values, space.sorting.ids, rules.algorithm == C45
    # The cuts that have led so far. The sort's scratch is free by now.
    leading_scores, leading_items = space.sorting.sort.values, space.sorting.sort.ids
    least = least_side_weight(total[WEIGHT], node, rules) if is_c45 else 0.0
    if total[ROWS] < 2 * least - C45_TOLERANCE:
        return 0, NO_SCORE, 0
    gap, unit = C45_GAP if is_c45 else 0.0, user_weight(1, node, rules)
    padding = _PADDING * xlogx(float(total[WEIGHT]))
    for k in range(MOMENTS, len(total)):
        stay_scalar()
        space.inverses[k] = 1.0 / max(total[k], 1)
    clear(left)
    best, n_cuts, n_leading = NO_SCORE, 0, 0
    for i in range(n_known - 1):
        add_any_cell(left, cells[ids[i]], node, rules)
        lighter = min(left[WEIGHT], total[WEIGHT] - left[WEIGHT])
        if not values[i] + gap < values[i + 1] or lighter * unit < least - C45_TOLERANCE:
            continue
        if not is_allowed(left[ROWS], left[WEIGHT], total, node, rules):
            continue
        n_cuts += 1
        if logs is not None and _cannot_reach(best - padding, left, total, space.inverses):
            continue
        score = any_cut_score(left, total, node, rules, logs)
        if score > best:
            best, leading_scores[n_leading], leading_items[n_leading] = score, score, i
            n_leading += 1
    if n_cuts == 0:
        return 0, NO_SCORE, 0
    tolerance = C45_TOLERANCE * node.weight * node.weight_factor / node.weight_divisor * is_c45
    while n_leading > 1 and leading_scores[n_leading - 2] >= best - tolerance:
        n_leading -= 1
    return leading_items[n_leading - 1], leading_scores[n_leading - 1], n_cuts


@helper
def _cut_known_rows(
    order: Array, n_known: int, node: Record, rules: Rules, found: Record, space: CutSpace
) -> None:
    """Fill `found` with the best cut, leaving out the rows that lack the value."""
    left, total, cells = space.sweep.left, space.sweep.total, space.sweep.cells
    clear(left)
    for item in order[n_known:]:
        add_any_cell(left, cells[id_of(item)], node, rules)
    for k in range(len(total)):
        stay_scalar()
        total[k] = space.all_rows[k] - left[k]
    i, found.score, found.n_cuts = _sweep_known(n_known, node, rules, space.sweep.logs, space)
    if found.n_cuts == 0:
        return
    clear(left)
    for item in order[: i + 1]:
        add_any_cell(left, cells[id_of(item)], node, rules)
    found.threshold = midpoint(space.sorting.values[i], space.sorting.values[i + 1])
    found.known_weight, found.missing = total[WEIGHT], MISSING_UNSEEN
    found.branch_terms = xlogx(float(left[WEIGHT])) + xlogx(float(total[WEIGHT] - left[WEIGHT]))
    if rules.criterion == AGREEMENT:
        straight, swapped = agreements(left, total)
        found.missing = swapped > straight


@kernel
def find_cuts(
    jobs: Array,
    nodes: Array,
    is_drawn: Array,
    columns: Array,
    codes: Array,
    sample: Sample,
    branches: Array,
    rules: Rules,
    candidates: Array,
    space: CutSpace,
) -> None:
    """Run SCAN_JOBs, and fill `candidates`, which is (jobs, features of a job) and starts as zeros.

    With LEARN only a job's best is needed, and the second axis has one place. Then, `missing` is
    left as a SPLIT has it.
    """
    sweep, split = space.sweep, space.split[0]
    for j in range(len(jobs)):
        job = jobs[j]
        node = nodes[job.node]
        rows = sample.rows[node.start : node.stop]
        order = space.order[: len(rows)]
        clear(space.all_rows)
        for i in range(len(rows)):
            fill_any_cell(sweep.cells[i], node, sample, branches, node.start + i, rules)
            add_any_cell(space.all_rows, sweep.cells[i], node, rules)
        for k in range(len(sweep.total)):
            stay_scalar()
            sweep.total[k] = space.all_rows[k]
        for found in candidates[j]:
            found.feature, found.score = NO_FEATURE, NO_SCORE
        split.feature, split.score = NO_FEATURE, NO_SCORE

        for feature in range(job.first_feature, job.stop_feature):
            if not is_drawn[job.node, feature]:
                continue
            column = columns[feature]
            n_known = build_order(column, rows, space.ids, order, space.sorting)
            if rules.missing == LEARN:
                if rules.splitter == HIST:
                    rank_by_bin(order, rows, codes[feature])
                offer_best_cut(order, feature, column, rows, sweep, node, rules, split)
                found = candidates[j, 0]
                found.feature, found.score = split.feature, split.score
                found.threshold, found.missing = split.threshold, split.missing
            else:
                found = candidates[j, feature - job.first_feature]
                _cut_known_rows(order, n_known, node, rules, found, space)
                found.feature = feature if found.n_cuts else NO_FEATURE
            found.node, found.gain = job.node, gain_of(found.score, node, rules)
