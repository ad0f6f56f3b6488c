"""The areas under the ROC and precision-recall curves, at every step of a collapse."""

import numpy as np

from histree.pruning.scoring.collapse import Runs
from histree_kernels.records import Array

_BLOCK_STEPS = 64  # whose precision-recall curves are held at once


def roc_areas(runs: Runs, scores: Array, positive: Array, negative: Array) -> Array:
    """Return each step's AUC, given each group's score and its weights of both classes.

    2 AUC - 1 is the weight of the (positive, negative) pairs that are in the right order, less
    that of those in the wrong order. Two different ranks agree down to some bit, where one is high
    and the other low. So for each bit, and each *block* of ranks that agree above it, it is enough
    to know the weights on both sides as groups enter and leave. That takes a few passes for each
    bit, where a sort for each step would take time in proportion to the steps times the leaves.
    """
    levels, ranks = np.unique(scores, return_inverse=True)
    keys, events = np.unique(
        np.concatenate([runs.starts, runs.stops]) * len(levels) + np.tile(ranks, 2),
        return_inverse=True,
    )
    steps, ranks = np.divmod(keys, len(levels))
    ranks = ranks.astype(np.min_scalar_type(len(levels)))  # NumPy sorts short integers by radix
    changes = np.array([np.bincount(events, np.append(w, -w)) for w in (positive, negative)])
    gains = np.zeros(runs.n_steps + 1)
    for bit in range((len(levels) - 1).bit_length()):
        order = np.argsort(ranks >> (bit + 1), kind="stable")  # by block, and in it by step
        is_high = (ranks[order] >> bit) & 1
        ordered = changes.take(order, axis=1)
        # Every group leaves in the end, so these sums are back at 0 when the next block starts.
        high_positive, high_negative = np.cumsum(ordered * is_high, axis=1)
        low_positive, low_negative = np.cumsum(ordered * (1 - is_high), axis=1)
        lead = high_positive * low_negative - low_positive * high_negative
        gains += np.bincount(steps[order], np.diff(lead, prepend=0.0), len(gains))
    is_first = runs.starts == 0
    n_pairs = positive[is_first].sum() * negative[is_first].sum()
    return 0.5 + 0.5 * np.cumsum(gains[:-1]) / n_pairs


def average_precisions(runs: Runs, scores: Array, positive: Array, weights: Array) -> Array:
    """Return each step's average precision, given each group's positive and total weight."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    areas = []
    for first in range(0, runs.n_steps, _BLOCK_STEPS):
        n_steps = min(_BLOCK_STEPS, runs.n_steps - first)
        groups = np.flatnonzero((runs.starts < first + n_steps) & (runs.stops > first))
        starts = np.maximum(runs.starts[groups] - first, 0)
        block = Runs(starts, np.minimum(runs.stops[groups] - first, n_steps), n_steps)
        is_used = np.bincount(ranks[groups]) > 0
        columns = (np.cumsum(is_used) - 1)[ranks[groups]]
        width = int(is_used.sum())
        hits = block.sums(positive[groups], columns, width)
        selected = np.cumsum(block.sums(weights[groups], columns, width), axis=1)
        found = np.cumsum(hits, axis=1)
        precision = np.divide(found, selected, out=np.zeros_like(found), where=selected > 0)
        areas.append((hits * precision).sum(axis=1) / found[:, -1])
    return np.concatenate(areas)
