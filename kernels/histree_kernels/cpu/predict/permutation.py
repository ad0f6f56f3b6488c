"""How much a tree's loss rises when a row takes one feature's value from another row, its *donor*.

Only a feature that turns the row off its own path can change its prediction. So a row costs one
walk to find those, and one more for each: about depth**2 steps, however wide the table is.
"""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.cpu.predict.routing import blend_row
from histree_kernels.cpu.prune.losses import MISTAKES, target_loss
from histree_kernels.records import (
    NO_BRANCH,
    STAYS,
    Array,
    Bools,
    Columns,
    Float64s,
    Int,
    Int64s,
    PackedTests,
    Record,
    Sample,
    Uint32s,
    copy_records,
)


class BlendJudge(NamedTuple):
    """What the loss of a prediction depends on, where it may be a blend of leaves."""

    kind: int  # of loss: MISTAKES, or one for targets
    sample: Sample  # has every row's labels or targets
    tie_order: Int64s  # all of an output's classes, in the order in which they win a tie
    tie_margin: float  # shares that are this close tie


class PermutationWorkspace(NamedTuple):
    """The scratch of one thread."""

    columns: Columns  # a copy of the table's, since an address is moved to reach a donor's value
    features: Int64s  # that turn the row off its path
    is_listed: Bools  # by feature: whether it is among those; all false between rows
    stack: Int64s  # the nodes that the row has yet to visit
    prediction: Float64s  # class shares, or a mean, for one output after another


def permutation_workspace(columns: Array, n_nodes: int, n_values: int) -> PermutationWorkspace:
    """Allocate for trees of up to so many nodes."""
    return PermutationWorkspace(
        columns=copy_records(columns, padded_zeros(len(columns), columns.dtype)),
        features=padded_zeros(len(columns), np.int64),
        is_listed=padded_zeros(len(columns), np.bool_),
        stack=padded_zeros(n_nodes, np.int64),
        prediction=padded_zeros(n_values, np.float64),
    )


@inline
def _winner(shares: Array, judge: BlendJudge) -> Int:
    highest = 0.0
    for share in shares:
        highest = max(highest, share)
    for position in judge.tie_order:
        if shares[position] >= highest - judge.tie_margin:
            return position
    return 0


@inline
def _row_loss(prediction: Array, judge: BlendJudge, row: Int) -> float:
    """Return the mean loss of the outputs."""
    sample = judge.sample
    width = len(judge.tie_order)
    n_outputs = len(prediction) // width
    n_rows = (len(sample.labels) + len(sample.targets)) // n_outputs
    loss = 0.0
    for output in range(n_outputs):
        cell = output * n_rows + row
        first = output * width
        if judge.kind == MISTAKES:
            loss += first + _winner(prediction[first : first + width], judge) != sample.labels[cell]
        else:
            loss += target_loss(judge.kind, sample.targets[cell], prediction[output])
    return loss / n_outputs


@helper
def _loss_in(
    tree: PackedTests, judge: BlendJudge, row: Int, workspace: PermutationWorkspace
) -> float:
    for k in range(len(workspace.prediction)):
        workspace.prediction[k] = 0.0
    blend_row(tree, 0, workspace.columns, row, workspace.prediction)
    return _row_loss(workspace.prediction, judge, row)


@inline
def _shift(column: Record, n_rows: Int) -> None:
    """Make each row read the value of the one that is `n_rows` further on."""
    column.address += n_rows * column.stride


@helper
def _list_turning_features(
    tree: PackedTests, row: Int, to_donor: Int, workspace: PermutationWorkspace
) -> int:
    """List the features whose donated value changes a branch that the row takes, and count them."""
    routing = tree.routing
    columns = workspace.columns
    n_listed = 0
    workspace.stack[0] = 0
    n_waiting = 1
    while n_waiting:
        n_waiting -= 1
        route = routing.routes[workspace.stack[n_waiting]]
        if route.n_children == 0:
            continue
        branch = branch_of(route, routing, columns, row)
        for i in range(route.first_test, route.stop_test):
            feature = routing.tests[i].feature
            if workspace.is_listed[feature]:
                continue
            _shift(columns[feature], to_donor)
            if branch_of(route, routing, columns, row) != branch:
                workspace.is_listed[feature] = True
                workspace.features[n_listed] = feature
                n_listed += 1
            _shift(columns[feature], -to_donor)
        if branch == NO_BRANCH and not tree.spreads_missing:
            branch = route.missing_branch
        if branch == STAYS:
            continue
        first = route.first_child + max(branch, 0)
        for child in range(first, first + (route.n_children if branch == NO_BRANCH else 1)):
            workspace.stack[n_waiting] = tree.paths.children[child]
            n_waiting += 1
    return n_listed


@kernel
def add_permuted_losses(
    tree: PackedTests,
    judge: BlendJudge,
    rows: Uint32s,
    donors: Uint32s,
    rises: Float64s,
    workspace: PermutationWorkspace,
) -> None:
    """Add to each feature's `rises` what the rows lose by taking its value from their donors."""
    for i in range(len(rows)):
        row = np.int64(rows[i])
        to_donor = np.int64(donors[i]) - row
        n_listed = _list_turning_features(tree, row, to_donor, workspace)
        own_loss = _loss_in(tree, judge, row, workspace)
        for feature in workspace.features[:n_listed]:
            _shift(workspace.columns[feature], to_donor)
            rises[feature] += _loss_in(tree, judge, row, workspace) - own_loss
            _shift(workspace.columns[feature], -to_donor)
            workspace.is_listed[feature] = False
