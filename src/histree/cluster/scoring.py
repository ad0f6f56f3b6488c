"""Score a model from a few sums for each partition."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from histree.cluster import pieces
from histree.cluster.link import Link
from histree.cluster.reading import check_targets, common_classes, read_pieces
from histree.data.examples import Inputs
from histree.data.limits import check_shape
from histree.data.outputs import (
    Classes,
    check_output_count,
    class_width,
    count_class_outputs,
    count_labels,
)
from histree.data.targets import match_labels
from histree_kernels.records import Array


def score(
    predict: Callable[[Any], Array], inputs: Inputs, classes: Classes, n_outputs: int
) -> float:
    """Return the accuracy of predicted labels, or else the R²."""
    X, y, weights = inputs
    named: dict[str, tuple[pieces.Reader, Any]] = {
        "X": (partial(pieces.read_predictions, predict), X),
        "y": (partial(pieces.read_y, classes is not None, True), y),
    }
    if weights is not None:
        named["sample_weight"] = pieces.read_row_weights, weights
    with Link() as link:
        guesses, truth, *others = read_pieces(link, named)
        check_shape(int(guesses.bounds[-1]), 1)
        if classes is not None and truth.summaries:
            truth, found, _ = common_classes(truth)
            known = _known_labels(found, classes)
            truth = truth._replace(positions=[known[own] for own in truth.positions])
        elif truth.summaries:
            check_output_count(truth.summaries[0].facts[0].size, n_outputs)
        vectors = zip(named, [guesses, truth, *others], strict=True)
        runs = (vector.cut(link, guesses.bounds, name) for name, vector in vectors)
        sums = np.array(link.gather(link.map(_sums, *runs)))
    weights, correct, errors, means, spreads = sums.transpose(1, 0, 2)  # by partition and output
    weight = weights[:, 0]
    if not weight.any():
        raise ValueError("All weights are zero; at least one row needs a non-zero weight.")
    if classes is not None:
        return float(correct[:, 0].sum() / weight.sum())
    error = errors.sum(axis=0)
    spread = spreads.sum(axis=0) + weight @ (means - np.average(means, 0, weight)) ** 2
    # The partitions' means are rounded, which would leave a constant y some spread.
    varies = (spread > 0) & (np.ptp(check_targets(truth), axis=0) > 0)
    return float(np.where(varies, 1 - error / np.where(varies, spread, 1.0), error == 0).mean())


def _known_labels(found: Classes, classes: Classes) -> Array:
    """Return the model's label for each of those that were found."""
    check_output_count(count_class_outputs(found), count_class_outputs(classes))
    if not isinstance(classes, list):
        return match_labels(found, len(found), classes, needs_any=False)
    known = np.zeros((len(found), class_width(found)), np.int64)
    for k, (own, fitted) in enumerate(zip(found, classes, strict=True)):
        positions = match_labels(own, len(own), fitted, needs_any=False)
        labels = k * class_width(classes) + positions
        known[k, : len(own)] = np.where(positions < len(fitted), labels, count_labels(classes))
    return known.ravel()


def _sums(predicted: Array, y: Array, weights: Array | None = None) -> Array:
    """Return five sums, with a column for each output."""
    predicted, y = predicted.reshape(len(y), -1), y.reshape(len(y), -1)
    weights = np.ones(len(y)) if weights is None else weights
    mean = np.average(y, 0, weights) if weights.any() else np.zeros(y.shape[1])
    correct = weights @ (predicted == y).all(axis=1)
    errors, spread = weights @ (predicted - y) ** 2, weights @ (y - mean) ** 2
    return np.array(np.broadcast_arrays(weights.sum(), correct, errors, mean, spread))
