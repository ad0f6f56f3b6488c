"""Records of what boosting leaves in an estimator, beside its columns and classes."""

from typing import Any

import numpy as np

from histree.data.schema import Schema
from histree.model.fitted import Boosting, Model, count_outputs
from histree.storage.fields import (
    Fields,
    require,
    take,
    take_array,
    take_meaning,
    take_optional,
    word_for,
)
from histree.storage.tree_checks import Bounds
from histree.storage.trees import decode_tree, encode_tree
from histree_kernels import boosting
from histree_kernels.criteria import SQUARED_ERROR
from histree_kernels.records import Array

BOOSTED_ATTRIBUTES = "train_score_", "validation_score_", "do_early_stopping_", "_random_seed"
VOTE_ATTRIBUTES = "estimator_weights_", "estimator_errors_"

_TARGET_LOSSES = {
    "squared": boosting.SQUARED_LOSS,
    "pinball": boosting.PINBALL_LOSS,
    "poisson": boosting.POISSON_LOSS,
    "gamma": boosting.GAMMA_LOSS,
}
_OF_TWO_CLASSES = {"binomial": boosting.BINOMIAL_LOSS}
_OF_MORE_CLASSES = {"multinomial": boosting.MULTINOMIAL_LOSS}


def encode_boosted(model: Model, attributes: dict[str, Any]) -> Fields:
    """Return the record of a gradient-boosted Model, and of its estimator's BOOSTED_ATTRIBUTES."""
    assert model.boosting is not None
    return {
        "loss": word_for(model.boosting.loss, _TARGET_LOSSES | _OF_TWO_CLASSES | _OF_MORE_CLASSES),
        "baseline": np.array(model.boosting.baseline),
        "trees": [encode_tree(tree) for tree in model.trees],
        "has_weights": model.has_weights,
        "train_scores": np.asarray(attributes["train_score_"], np.float64),
        "validation_scores": np.asarray(attributes["validation_score_"], np.float64),
        "stops_early": bool(attributes["do_early_stopping_"]),
        "seed": attributes["_random_seed"],
    }


def decode_boosted(
    record: Fields, schema: Schema, classes: Array | None, bounds: Bounds
) -> tuple[Model, dict[str, Any]]:
    """Return those two."""
    n_outputs = count_outputs(bounds.n_classes)
    losses = _OF_MORE_CLASSES if n_outputs > 1 else _OF_TWO_CLASSES
    loss = take_meaning(record, "loss", losses if bounds.n_classes else _TARGET_LOSSES)
    baseline = take_array(record, "baseline", "f8", n_outputs)
    require(np.isfinite(baseline), "the baseline is not finite")
    of_scores = bounds._replace(n_classes=0)
    trees = tuple(decode_tree(tree, of_scores) for tree in take(record, "trees", list))
    require(trees and len(trees) % n_outputs == 0, "the trees are not those of whole rounds")
    require(
        not any(tree.spreads_missing for tree in trees), "a boosted tree spreads missing values"
    )
    seed = take(record, "seed", int)
    require(0 <= seed < 2**63, "the seed is out of range")
    model = Model(
        schema,
        classes,
        SQUARED_ERROR,
        trees,
        boosting=Boosting(loss, tuple(baseline.tolist())),
        has_weights=bool(take_optional(record, "has_weights", bool)),
    )
    return model, {
        "train_score_": take_array(record, "train_scores", "f8", None),
        "validation_score_": take_array(record, "validation_scores", "f8", None),
        "do_early_stopping_": take(record, "stops_early", bool),
        "_random_seed": seed,
    }


def encode_votes(attributes: dict[str, Any]) -> Fields:
    """Return the record of AdaBoost's VOTE_ATTRIBUTES."""
    return {
        "weights": np.asarray(attributes["estimator_weights_"], np.float64),
        "errors": np.asarray(attributes["estimator_errors_"], np.float64),
    }


def decode_votes(record: Fields, n_trees: int) -> dict[str, Any]:
    """Return those. They have an element for each round that was asked for."""
    weights = take_array(record, "weights", "f8", None)
    require(len(weights) >= n_trees, "a tree has no weight")
    require(np.isfinite(weights) & (weights >= 0), "a tree's weight is out of range")
    require(weights[0] > 0, "the first tree has no weight")
    return {
        "estimator_weights_": weights,
        "estimator_errors_": take_array(record, "errors", "f8", None),
    }
