"""Oblique trees: CART, with thresholds on weighted sums of features among the candidates."""

from dataclasses import dataclass

import numpy as np

from histree.growing.algorithms.cart import Cart
from histree_kernels.records import Array, n_rows_of

# On noise, a further term gains about one row's variance, and loses as much on new rows.
CHARGE = 2.0
_MOST_REPEATS = 16  # of the average row. Higher weights are more likely sizes than counts
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Oblique(Cart):
    """Chooses as CART does. Its settings are for the SummingBackend that finds the sums."""

    features: tuple[int, ...] = ()  # that may be in a sum, rising
    ridge_alpha: float = 0.0  # the penalty, in rows
    max_terms: int = 2  # the most features in a sum


def weight_of_a_count(weights: Array) -> float | None:
    """Return the lightest of a Sample's weights if all are small multiples of it, or else None."""
    if len(weights) == 0:
        return None
    lightest = float(weights.min())
    ratios = weights / lightest
    counts = np.rint(ratios)
    are_counts = counts.mean() <= _MOST_REPEATS and np.allclose(ratios, counts, _ROUNDING, 0.0)
    return lightest if are_counts else None


def rows_worth(nodes: Array, count_weight: float | None) -> Array:
    """Return how many rows each NODE is worth as evidence. Only counts stand for repeated rows."""
    if count_weight is None:
        return n_rows_of(nodes).astype(np.float64)
    return nodes["weight"] / count_weight


def charge_for_terms(
    cuts: Array, n_terms: Array, nodes: Array, n_rows: Array, heaviest_shares: Array | None
) -> Array:
    """Lower the scores of CANDIDATEs on sums, for each term after the first. Keep those above 0.

    The noise is what a cut leaves of its NODE's impurity, so a perfect cut is free. With many
    classes, the variance along any one sum is at most the share of the heaviest.
    """
    variances = nodes["impurity"]
    if heaviest_shares is not None:
        variances = np.minimum(variances, heaviest_shares)
    gains = cuts["gain"]
    with np.errstate(all="ignore"):  # a cut that gains nothing gets NaN, and is dropped
        unexplained = np.maximum(1 - gains / nodes["weight"] / nodes["impurity"], 0.0)
        charges = CHARGE * (n_terms - 1) * unexplained * variances * nodes["weight"] / n_rows
        cuts["score"] *= 1 - charges / gains
    return cuts.compress(cuts["score"] > 0)
