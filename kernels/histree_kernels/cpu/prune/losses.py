"""The losses of a finished tree's nodes on some rows."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.cpu.partition.routing import branch_of
from histree_kernels.records import (
    LIGHTEST,
    NO_BRANCH,
    STAYS,
    Columns,
    Float64Cube,
    Float64Matrix,
    Float64s,
    Int,
    Int64s,
    Paths,
    Routing,
    Sample,
)

AS_LEAF, AT_REST = range(2)  # a node's losses: of all rows that reach it, and of those that stop
SQUARED, ABSOLUTE, DEVIANCE, MISTAKES, BRIER, BY_LABEL = range(6)  # the kinds of loss


class Judge(NamedTuple):
    """A tree's predictions, and the loss by which they are judged."""

    kind: int
    values: Float64Matrix  # by node, for one output after another; for BY_LABEL, each label's loss
    # (nodes, outputs): for MISTAKES the label that is predicted, for BRIER the sum of the squares
    # of the shares, and for BY_LABEL the loss of any other label.
    extras: Float64Matrix


@inline
def target_loss(kind: int, target: float, value: float) -> float:
    """Return the loss of one prediction. DEVIANCE is half the Poisson deviance."""
    if kind == SQUARED:
        return (target - value) ** 2
    if kind == ABSOLUTE:
        return abs(target - value)
    return value - target + (target * np.log(target / max(value, LIGHTEST)) if target else 0.0)


@helper
def row_loss(node: Int, row: Int, sample: Sample, judge: Judge) -> float:
    """Return a row's loss at a node. Of several outputs, it is the mean."""
    kind, values, extras = judge
    n_outputs = extras.shape[1]
    n_rows = (len(sample.labels) + len(sample.targets)) // n_outputs if n_outputs > 1 else 0
    loss = 0.0
    for output in range(n_outputs):
        cell = output * n_rows + np.int64(row)
        if len(sample.targets):
            loss += target_loss(kind, sample.targets[cell], values[node, output])
            continue
        label = sample.labels[cell]
        if kind == MISTAKES:
            loss += label != extras[node, output]
        elif kind == BY_LABEL:
            loss += values[node, label] if label < values.shape[1] else extras[node, output]
        else:
            share = values[node, label] if label < values.shape[1] else 0.0
            loss += extras[node, output] + 1 - 2 * share
    return loss / n_outputs


@kernel
def add_losses(
    routing: Routing,
    paths: Paths,
    judge: Judge,
    spreads_missing: bool,
    columns: Columns,
    sample: Sample,
    losses: Float64Cube,
    nodes: Int64s,
    weights: Float64s,
) -> None:
    """Add each row's weight x (1, loss, loss**2) to `losses`, which is (nodes, 2, 3).

    `nodes` and `weights` are scratch, for a stack of the parts of a row.
    """
    for entry in range(len(sample.rows)):
        row = sample.rows[entry]
        height = 1
        nodes[0] = 0
        weights[0] = sample.weights[entry] if len(sample.weights) else 1.0
        while height:
            height -= 1
            node, weight = nodes[height], weights[height]
            route = routing.routes[node]
            loss = row_loss(node, row, sample, judge)
            branch = branch_of(route, routing, columns, row)
            if branch == NO_BRANCH and not (spreads_missing and route.n_children):
                branch = route.missing_branch
            for kind in range(1 + (branch == STAYS)):
                losses[node, kind, 0] += weight
                losses[node, kind, 1] += weight * loss
                losses[node, kind, 2] += weight * loss * loss
            first = route.first_child + max(branch, 0)
            count = route.n_children if branch == NO_BRANCH else np.int32(branch != STAYS)
            for child in paths.children[first : first + count]:
                nodes[height] = child
                weights[height] = weight * paths.shares[child] if branch == NO_BRANCH else weight
                height += weights[height] > 0
