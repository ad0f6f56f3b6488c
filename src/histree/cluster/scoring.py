"""Score a model from a few sums for each partition."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from histree.cluster import pieces
from histree.cluster.link import Link
from histree.cluster.reading import common_classes, read_pieces
from histree.data.examples import Inputs
from histree.data.limits import check_shape
from histree.data.targets import match_labels
from histree_kernels.records import Array


def score(predict: Callable[[Any], Array], inputs: Inputs, classes: Array | None) -> float:
    """Return the accuracy of predicted positions among the classes, or else the R²."""
    X, y, weights = inputs
    named: dict[str, tuple[pieces.Reader, Any]] = {
        "X": (partial(pieces.read_predictions, predict), X),
        "y": (partial(pieces.read_y, classes is not None), y),
    }
    if weights is not None:
        named["sample_weight"] = pieces.read_row_weights, weights
    with Link() as link:
        guesses, truth, *others = read_pieces(link, named)
        check_shape(int(guesses.bounds[-1]), 1)
        if classes is not None and truth.summaries:
            truth, found, _ = common_classes(truth)
            known = match_labels(found, len(found), classes, needs_any=False)
            truth = truth._replace(positions=[known[own] for own in truth.positions])
        vectors = zip(named, [guesses, truth, *others], strict=True)
        runs = (vector.cut(link, guesses.bounds, name) for name, vector in vectors)
        sums = np.array(link.gather(link.map(_sums, *runs)))
    weight, correct, errors, means, spreads = sums.T
    if not weight.any():
        raise ValueError("All weights are zero; at least one row needs a non-zero weight.")
    if classes is not None:
        return float(correct.sum() / weight.sum())
    spread = spreads.sum() + weight @ (means - np.average(means, weights=weight)) ** 2
    # The partitions' means are rounded, which would leave a constant y some spread.
    varies = spread and np.ptp([summary.facts for summary in truth.summaries])
    return float(1 - errors.sum() / spread) if varies else float(not errors.any())


def _sums(predicted: Array, y: Array, weights: Array | None = None) -> Array:
    weights = np.ones(len(y)) if weights is None else weights
    mean = np.average(y, weights=weights) if weights.any() else 0.0
    terms = predicted == y, (predicted - y) ** 2, (y - mean) ** 2
    correct, errors, spread = (weights @ term for term in terms)
    return np.array([weights.sum(), correct, errors, mean, spread])
