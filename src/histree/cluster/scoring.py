"""Score lazy predictions from a few sums for each partition."""

from functools import partial
from typing import Any

import numpy as np

from histree.cluster import pieces
from histree.cluster.link import Link
from histree.cluster.reading import common_classes, start_reading
from histree.data.limits import check_shape
from histree.data.targets import match_labels
from histree_kernels.records import Array


def score(predicted: Any, y: Any, weights: Any, classes: Array | None) -> float:
    """Return the accuracy of positions among the classes, or else the R² of quantities."""
    with Link() as link:
        guesses = start_reading(link, partial(pieces.read_y, False), predicted, "predictions")()
        bounds = np.cumsum([0, *(summary.n_rows for summary in guesses.summaries)])
        check_shape(int(bounds[-1]), 1)
        truth = start_reading(link, partial(pieces.read_y, classes is not None), y, "y")()
        if classes is not None and truth.summaries:
            truth, found, _, _ = common_classes(truth)
            known = match_labels(found, len(found), classes, needs_any=False)
            truth = truth._replace(positions=[known[own] for own in truth.positions])
        vectors = {"predictions": guesses, "y": truth}
        if weights is not None:
            read = pieces.read_row_weights
            vectors["sample_weight"] = start_reading(link, read, weights, "sample_weight")()
        runs = (vector.cut(link, bounds, name) for name, vector in vectors.items())
        sums = np.array(link.gather(link.map(_sums, *runs)))
    weight, correct, errors, means, spreads = sums.T
    if not weight.any():
        raise ValueError("All weights are zero; at least one row needs a non-zero weight.")
    if classes is not None:
        return float(correct.sum() / weight.sum())
    spread = spreads.sum() + weight @ (means - np.average(means, weights=weight)) ** 2
    return float(1 - errors.sum() / spread) if spread else float(not errors.any())


def _sums(predicted: Array, y: Array, weights: Array | None = None) -> Array:
    weights = np.ones(len(y)) if weights is None else weights
    mean = np.average(y, weights=weights) if weights.any() else 0.0
    terms = predicted == y, (predicted - y) ** 2, (y - mean) ** 2
    correct, errors, spread = (weights @ term for term in terms)
    return np.array([weights.sum(), correct, errors, mean, spread])
