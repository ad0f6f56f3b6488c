"""The losses, a tile of rows at a time. Each has a loop of its own, so that it is vectorised.

A row's *score* is the sum of the trees, and its *mean* is the prediction that the score stands for.
As in scikit-learn, a loss leaves out the terms that do not depend on the score.
"""

import numpy as np

from histree_kernels.boosting import (
    BINOMIAL_LOSS,
    GAMMA_LOSS,
    MULTINOMIAL_LOSS,
    PINBALL_LOSS,
    POISSON_LOSS,
    SQUARED_LOSS,
)
from histree_kernels.cpu.bits import fill_exp, log2
from histree_kernels.cpu.boost.rows import TILE_ROWS, Rows, RowScratch
from histree_kernels.cpu.jit import helper, inline, kernel, subroutine
from histree_kernels.exponential import LOG2_E
from histree_kernels.records import Array, Float64Matrix


@inline
def _log(value: float) -> float:
    return log2(value) / LOG2_E


@helper
def _find_highest(scores: Array, start: int, highest: Array) -> None:
    for i in range(len(highest)):
        highest[i] = -np.inf
    for k in range(len(scores)):
        own = scores[k][start:]
        for i in range(len(highest)):
            highest[i] = max(highest[i], own[i])


@helper
def _softmax(scores: Array, start: int, stop: int, means: Array, scratch: RowScratch) -> None:
    highest = scratch.gradients[: stop - start]
    totals = scratch.hessians[: stop - start]
    _find_highest(scores, start, highest)
    for i in range(len(totals)):
        totals[i] = 0.0
    for k in range(len(scores)):
        own, shares = scores[k][start:], means[k][start:]
        for i in range(len(totals)):
            shares[i] = own[i] - highest[i]
        fill_exp(shares[: len(totals)], scratch.powers)
        for i in range(len(totals)):
            totals[i] += shares[i]
    for k in range(len(scores)):
        shares = means[k][start:]
        for i in range(len(totals)):
            shares[i] /= totals[i]


@subroutine
def find_tile_means(
    loss: int, scores: Float64Matrix, start: int, means: Float64Matrix, scratch: RowScratch
) -> None:
    """Fill `means` for the tile from `start` on. Where they are the scores, it does nothing."""
    stop = min(start + TILE_ROWS, scores.shape[1])
    own, found = scores[0][start:stop], means[0][start:stop]
    if loss == BINOMIAL_LOSS:
        for i in range(len(own)):
            found[i] = -own[i]
        fill_exp(found, scratch.powers)
        for i in range(len(own)):
            found[i] = 1.0 / (1.0 + found[i])
    elif loss == MULTINOMIAL_LOSS:
        _softmax(scores, start, stop, means, scratch)
    elif loss in (POISSON_LOSS, GAMMA_LOSS):
        for i in range(len(own)):
            found[i] = own[i]
        fill_exp(found, scratch.powers)


@kernel
def find_means(
    loss: int, scores: Float64Matrix, means: Float64Matrix, workspace: RowScratch
) -> None:
    """Do the same for all rows."""
    for start in range(0, scores.shape[1], TILE_ROWS):
        find_tile_means(loss, scores, start, means, workspace)


@helper
def _read_targets(rows: Rows, output: int, start: int, targets: Array) -> None:
    """Fill the targets of a tile. For classes, that is 1 in the output's own class."""
    if len(rows.targets):
        own = rows.targets[start:]
        for i in range(len(targets)):
            targets[i] = own[i]
        return
    labels = rows.labels[start:]
    label = np.uint16(1 if len(rows.scores) == 1 else output)
    for i in range(len(targets)):
        targets[i] = 1.0 if labels[i] == label else 0.0


@helper
def _weigh(rows: Rows, start: int, values: Array) -> None:
    if len(rows.weights):
        weights = rows.weights[start:]
        for i in range(len(values)):
            values[i] *= weights[i]


@subroutine
def find_derivatives(rows: Rows, output: int, start: int, scratch: RowScratch) -> int:
    """Fill the scratch's gradients and hessians for a tile, and return its number of rows."""
    loss = rows.setup[0].loss
    means = rows.means[output][start : start + TILE_ROWS]
    n = len(means)
    gradients, hessians, y = scratch.gradients[:n], scratch.hessians[:n], scratch.targets[:n]
    _read_targets(rows, output, start, y)
    if loss == SQUARED_LOSS:
        for i in range(n):
            gradients[i] = means[i] - y[i]
            hessians[i] = 1.0
    elif loss == PINBALL_LOSS:
        quantile = rows.setup[0].quantile
        for i in range(n):
            gradients[i] = -quantile if y[i] >= means[i] else 1.0 - quantile
            hessians[i] = 1.0
    elif loss == POISSON_LOSS:
        for i in range(n):
            gradients[i] = means[i] - y[i]
            hessians[i] = means[i]
    elif loss == GAMMA_LOSS:
        for i in range(n):
            hessians[i] = y[i] / means[i]
            gradients[i] = 1.0 - hessians[i]
    else:
        for i in range(n):
            gradients[i] = means[i] - y[i]
            hessians[i] = means[i] * (1.0 - means[i])
    _weigh(rows, start, gradients)
    _weigh(rows, start, hessians)
    return n


@helper
def _cross_entropies(rows: Rows, start: int, losses: Array, scratch: RowScratch) -> None:
    highest, terms = scratch.hessians[: len(losses)], scratch.targets[: len(losses)]
    _find_highest(rows.scores, start, highest)
    for i in range(len(losses)):
        losses[i] = 0.0
    for k in range(len(rows.scores)):
        own = rows.scores[k][start:]
        for i in range(len(losses)):
            terms[i] = own[i] - highest[i]
        fill_exp(terms, scratch.powers)
        for i in range(len(losses)):
            losses[i] += terms[i]
    for i in range(len(losses)):
        losses[i] = _log(losses[i]) + highest[i]
    for i in range(len(losses)):
        losses[i] -= rows.scores[rows.labels[start + i], start + i]


@helper
def find_losses(rows: Rows, start: int, scratch: RowScratch) -> int:
    """Put the weighted losses of a tile in place of its gradients. Return its number of rows."""
    loss = rows.setup[0].loss
    scores = rows.scores[0][start : start + TILE_ROWS]
    n = len(scores)
    losses, y = scratch.gradients[:n], scratch.targets[:n]
    _read_targets(rows, 0, start, y)
    if loss == SQUARED_LOSS:
        for i in range(n):
            losses[i] = 0.5 * (scores[i] - y[i]) * (scores[i] - y[i])
    elif loss == PINBALL_LOSS:
        quantile = rows.setup[0].quantile
        for i in range(n):
            losses[i] = (y[i] - scores[i]) * (quantile if y[i] >= scores[i] else quantile - 1.0)
    elif loss == POISSON_LOSS:
        for i in range(n):
            losses[i] = scores[i]
        fill_exp(losses, scratch.powers)
        for i in range(n):
            losses[i] -= y[i] * scores[i]
    elif loss == GAMMA_LOSS:
        for i in range(n):
            losses[i] = -scores[i]
        fill_exp(losses, scratch.powers)
        for i in range(n):
            losses[i] = scores[i] + y[i] * losses[i]
    elif loss == BINOMIAL_LOSS:
        for i in range(n):
            losses[i] = -abs(scores[i])
        fill_exp(losses, scratch.powers)
        for i in range(n):
            losses[i] = (max(scores[i], 0.0) - y[i] * scores[i]) + _log(1.0 + losses[i])
    else:
        _cross_entropies(rows, start, losses, scratch)
    _weigh(rows, start, losses)
    return n
