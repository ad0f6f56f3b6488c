"""The boosting loop."""

from typing import NamedTuple

import numpy as np

from histree.boosting.backend import BoostRows, GrowingTree
from histree.boosting.partitions import mixed_bits
from histree.boosting.plan import Plan
from histree.boosting.quantiles import held_in_order, leaf_quantiles, with_inner_means
from histree.boosting.trees import Finished
from histree.data.bad_rows import UnfitDataError
from histree.growing.task import Task
from histree_kernels.boosting import (
    DRAW_ALL,
    GRADIENT_BITS,
    HESSIAN_SUM,
    MOST_EXPONENT_OF_TWO,
    PINBALL_LOSS,
    SQUARE_SUM,
    SQUARED_BITS,
    SQUARED_LOSS,
    TREE_SETUP,
    VALUE_BITS,
    factor_for,
)
from histree_kernels.cpu.boost.best_first import start_tree
from histree_kernels.cpu.boost.growth import Growth
from histree_kernels.records import Array

_MOST_GRADIENT_BITS = 32  # where every hessian is 1, and needs no bits to speak of
_EXACT_BITS = 53  # histograms hold whole numbers as doubles
MIN_HESSIAN = 1e-3  # of a leaf, as in scikit-learn
SMOOTHING = 10.0  # of a category's value, as in scikit-learn
_MOST_LIMIT = 1e60  # in integer units: far above any sum, and far from overflow in a gain


class Scale(NamedTuple):
    """The powers of two by which one tree's derivatives become integers."""

    gradient_factor: float
    hessian_factor: float


def overflow_error(plan: Plan) -> UnfitDataError:
    """Return the error of a fit whose numbers have left the doubles."""
    return UnfitDataError(
        f"The fit overflowed with loss={plan.loss.name!r}: its values became too large. Lower "
        "learning_rate, raise l2_regularization or min_samples_leaf, or rescale y."
    )


def plain_setup(plan: Plan, gradient_bits: int = GRADIENT_BITS) -> Array:
    """Return a TREE_SETUP that draws every training row."""
    setup = np.zeros(1, TREE_SETUP)
    setup["loss"] = plan.loss.kind
    setup["quantile"] = plan.loss.quantile
    setup["gradient_bits"] = gradient_bits
    setup["draw_limit"] = DRAW_ALL
    return setup


class Booster:
    """Adds rounds of trees to the scores of the training rows, and of any given for validation."""

    def __init__(
        self, rows: BoostRows, given: BoostRows | None, growth: Growth, task: Task, plan: Plan
    ) -> None:
        self._rows = rows
        self._given = given
        self._growth = growth
        self._task = task
        self._plan = plan
        self._gradient_bits = GRADIENT_BITS
        if plan.loss.kind in (SQUARED_LOSS, PINBALL_LOSS) and not task.params.is_weighted:
            self._gradient_bits = min(
                _EXACT_BITS - task.n_entries.bit_length(), _MOST_GRADIENT_BITS
            )
        self._setup = plain_setup(plan, self._gradient_bits)
        self._setup["draw_limit"] = int(plan.row_share * DRAW_ALL)
        self._extremes = self._find_extremes()

    def add_round(self, number: int) -> list[Finished]:
        """Grow a tree for each output. Its random draws depend only on the round's number."""
        n_seeds = len(self._extremes) + 1
        row_seed, *seeds = mixed_bits(self._plan.seed, np.arange(n_seeds) + number * n_seeds)
        self._setup["seed"] = row_seed
        trees = [self._add_tree(output, seed) for output, seed in enumerate(seeds)]
        self._extremes = self._find_extremes()
        return trees

    def _find_extremes(self) -> list[list[float]]:
        extremes = self._rows.find_extremes(self._setup)
        if not extremes.max() < 2.0**MOST_EXPONENT_OF_TWO:
            raise overflow_error(self._plan)
        return extremes.tolist()

    def _add_tree(self, output: int, seed: np.uint64) -> Finished:
        setup, growth = self._setup, self._growth
        largest_gradient, largest_hessian = self._extremes[output]
        scale = Scale(
            factor_for(largest_gradient, self._gradient_bits - 1),
            factor_for(largest_hessian, VALUE_BITS - self._gradient_bits),
        )
        setup["output"] = output
        setup["gradient_factor"], setup["hessian_factor"] = scale
        totals = self._rows.make_root(setup)
        self._set_limits(scale, totals)
        start_tree(totals, seed, growth)
        self._rows.grow(growth)
        tree = GrowingTree.of(growth)
        self._set_outputs(tree, scale)
        self._rows.add_tree(setup, tree)
        if self._given is not None:
            self._given.add_tree(setup, tree)
        return Finished.of(tree, 1 / scale.gradient_factor, 1 / scale.hessian_factor)

    def _set_limits(self, scale: Scale, totals: Array) -> None:
        """Put the limits in the tree's units. The fixed ones shrink with tiny weights."""
        unit = self._task.params.weight_unit
        own_unit = scale.hessian_factor / max(unit, 1.0)
        squares = int(totals[SQUARE_SUM]) * 4 ** (self._gradient_bits - SQUARED_BITS)
        limits = self._growth.limits[0]
        limits["l2"] = min(self._plan.l2 / unit * scale.hessian_factor, _MOST_LIMIT)
        limits["min_hessian"] = min(max(MIN_HESSIAN * own_unit, 1.0), _MOST_LIMIT)
        limits["smoothing"] = min(max(SMOOTHING * own_unit, 1.0), _MOST_LIMIT)
        limits["noise_gain"] = squares / max(int(totals[HESSIAN_SUM]), 1)
        limits["gradient_bits"] = self._gradient_bits

    def _set_outputs(self, tree: GrowingTree, scale: Scale) -> None:
        nodes = tree.nodes
        root = nodes[0]
        if root["is_split"]:  # it is no leaf, so this serves only its gain and explanations
            root["value"] = -root["gradient"] / (root["hessian"] + self._growth.limits["l2"][0])
        if self._plan.loss.kind == PINBALL_LOSS:
            values = leaf_quantiles(self._rows, self._setup, tree, self._task.params.is_weighted)
            directions = self._growth.features.directions
            if directions.any():
                values = held_in_order(nodes, values, directions)
            values, unit = with_inner_means(nodes, values), 1.0
        else:
            values, unit = nodes["value"], scale.hessian_factor / scale.gradient_factor
        factor = unit * self._plan.learning_rate
        if not float(abs(values).max()) * factor < 2.0**MOST_EXPONENT_OF_TWO:
            raise overflow_error(self._plan)
        nodes["output"] = values * factor
