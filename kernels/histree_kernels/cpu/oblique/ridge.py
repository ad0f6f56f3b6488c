"""Turn a node's products into weighted sums, by ridge regressions that add a feature at a time.

This is Cholesky's factorisation, in which each pivot is the feature that explains most of what is
left of the target. A sum of k features out of p takes about p k**2 / 2 steps.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.bits import log2
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.oblique.products import NO_TARGET, Regressions, weight_factor
from histree_kernels.cpu.oblique.walk import TERM
from histree_kernels.logarithm import LN_2
from histree_kernels.records import (
    Array,
    BoolMatrix,
    Float64Matrix,
    Float64s,
    Int64Cube,
    Int64Matrix,
    Int64s,
)

# Two features that tell nothing alone may do so together, so the first two need not earn a place.
_FREE_TERMS = 2
_LEAST_PRICE = 2.0  # of a term, as in Akaike's criterion
_COLLINEAR = 1e-9  # a feature of which the sum leaves less than this share has nothing to add

TermCube: TypeAlias = Annotated[Array, TERM, 3]


@by_reference
class RidgeWorkspace(NamedTuple):
    """One thread's scratch arrays. The first three are by feature."""

    squares: Float64s  # what the chosen features leave of its penalised sum of squares
    products: Float64s  # and of its product with the target
    weights: Float64s  # for each standard deviation; 0 if it is not in the sum
    chosen: Int64s  # the feature of each step
    solution: Float64s  # by step: the target's part along it, and in the end the coefficient
    factor: Float64Matrix  # (steps, features): Cholesky's


def ridge_workspace(n_features: int, most_terms: int) -> RidgeWorkspace:
    """Allocate a RidgeWorkspace."""
    squares, products, weights = np.empty((3, n_features))
    chosen = np.empty(most_terms, np.int64)
    factor = np.empty((most_terms, n_features))
    return RidgeWorkspace(squares, products, weights, chosen, np.empty(most_terms), factor)


@inline
def _price_of_a_term(n_features: int, n_rows: float) -> float:
    """Return how many rows' worth of the remaining variance a further term must explain.

    The luckiest of p idle features explains about 2 ln p. With far more rows than features, taking
    it does little harm, so half of that is asked.
    """
    log_features = LN_2 * log2(float(n_features))
    return max(_LEAST_PRICE, log_features * (1.0 + min(n_features / n_rows, 1.0)))


@inline
def _most_telling(totals: Array, workspace: RidgeWorkspace) -> tuple[int, float]:
    """Return the feature that would explain most, the first on a tie, and how much that is."""
    best = 0
    most = 0.0
    for j in range(len(workspace.squares)):
        if workspace.squares[j] > _COLLINEAR * totals[j, j]:
            explained = workspace.products[j] ** 2 / workspace.squares[j]
            if explained > most:
                best = j
                most = explained
    return best, most


@inline
def _add_feature(step: int, feature: int, totals: Array, workspace: RidgeWorkspace) -> None:
    """Take a feature's part out of the target, and out of the other features."""
    pivot = np.sqrt(workspace.squares[feature])
    row = workspace.factor[step]
    for j in range(len(row)):
        row[j] = totals[min(j, feature), max(j, feature)]
        # A copy is ruled out. The penalty would otherwise share the weight between the two.
        if row[j] ** 2 >= (1 - _COLLINEAR) * totals[j, j] * totals[feature, feature]:
            workspace.squares[j] = 0.0
    for earlier in workspace.factor[:step]:
        overlap = earlier[feature]
        for j in range(len(row)):
            row[j] -= overlap * earlier[j]
    part = workspace.products[feature] / pivot
    for j in range(len(row)):
        row[j] /= pivot
        workspace.products[j] -= part * row[j]
        workspace.squares[j] -= row[j] * row[j]
    row[feature] = pivot
    workspace.squares[feature] = 0.0
    workspace.chosen[step] = feature
    workspace.solution[step] = part


@helper
def _choose_features(
    target: int, n_rows: float, price: float, totals: Array, workspace: RidgeWorkspace
) -> int:
    """Add features for as long as each explains more than noise would, and return their number."""
    unexplained = float(totals[target, target])
    for step in range(len(workspace.chosen)):
        feature, explained = _most_telling(totals, workspace)
        unexplained -= explained
        is_telling = explained * (n_rows - step - 2) > price * unexplained
        if explained == 0.0 or not (is_telling or step < _FREE_TERMS):
            return step
        _add_feature(step, feature, totals, workspace)
    return len(workspace.chosen)


@helper
def _find_weights(n_terms: int, totals: Array, workspace: RidgeWorkspace) -> None:
    """Solve for the chosen features' coefficients, from the last to the first."""
    solution = workspace.solution
    for j in range(len(workspace.weights)):
        workspace.weights[j] = 0.0
    for step in range(n_terms - 1, -1, -1):
        row = workspace.factor[step]
        for later in range(step + 1, n_terms):
            solution[step] -= row[workspace.chosen[later]] * solution[later]
        feature = workspace.chosen[step]
        solution[step] /= row[feature]
        workspace.weights[feature] = solution[step] * np.sqrt(totals[feature, feature])


@helper
def _spread_of_sum(chosen: Array, totals: Array, weights: Array) -> float:
    """Return a sum's standard deviation, in the units of its `weights`."""
    apart = together = 0.0
    for a in chosen:
        apart += weights[a] ** 2
        for b in chosen:
            correlation = totals[min(a, b), max(a, b)] / np.sqrt(float(totals[a, a]) * totals[b, b])
            together += weights[a] * weights[b] * correlation
    return np.sqrt(max(together, _COLLINEAR * apart))


@helper
def _write_terms(
    batch: Regressions, node: int, totals: Array, weights: Array, spread: float, terms: Array
) -> int:
    """Write a sum in the features' own units, scaled so that its largest weight is 1."""
    largest = 0.0
    for weight in weights:
        largest = weight if abs(weight) > abs(largest) else largest
    node_weight = batch.nodes[node].weight * weight_factor(batch.nodes[node], batch.sample)
    n_terms = 0
    for j in range(len(weights)):
        if weights[j] == 0.0:
            continue
        feature = batch.shortlists[node, j]
        scale = batch.scales[feature]
        deviation = np.sqrt(totals[j, j] / node_weight) / scale.factor
        term = terms[n_terms]
        term.feature = scale.feature
        term.weight = weights[j] / largest / deviation
        term["mean"] = scale.middle + batch.means[node, feature] / scale.factor
        term["size"] = abs(weights[j]) / spread
        n_terms += 1
    return n_terms


@kernel
def fit_sums(
    nodes: Int64s,
    batch: Regressions,
    n_rows: Float64s,
    is_drawn: BoolMatrix,
    totals: Int64Cube,
    alpha: float,
    terms: TermCube,
    n_terms: Int64Matrix,
    workspace: RidgeWorkspace,
) -> None:
    """Fill `terms[node, regression]` and their number, for some positions in a batch.

    `totals` is what `sum_all_products` found. The penalty `alpha` is in rows, of which a node is
    worth `n_rows`, on features whose variance in the node is 1. A sum of one feature is left with
    no terms.
    """
    n_features = batch.shortlists.shape[1]
    for node in nodes:
        own = totals[node]
        inflation = 1.0 + alpha / n_rows[node]
        price = _price_of_a_term(len(batch.scales), n_rows[node])
        for k in range(batch.targets.shape[1]):
            if batch.targets[node, k].label == NO_TARGET:
                break
            for j in range(n_features):
                is_usable = is_drawn[node, batch.shortlists[node, j]]
                workspace.squares[j] = own[j, j] * inflation if is_usable else 0.0
                workspace.products[j] = own[j, n_features + k]
            n_chosen = _choose_features(n_features + k, n_rows[node], price, own, workspace)
            if n_chosen > 1:
                _find_weights(n_chosen, own, workspace)
                weights = workspace.weights
                spread = _spread_of_sum(workspace.chosen[:n_chosen], own, weights)
                n_terms[node, k] = _write_terms(batch, node, own, weights, spread, terms[node, k])
