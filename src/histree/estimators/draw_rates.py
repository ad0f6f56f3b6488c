"""Turn `max_samples` and the rows' weights into the rates at which a bootstrap draws the rows."""

from numbers import Integral
from typing import Any

import numpy as np

from histree import parameters
from histree.growing.bootstrap import MAX_RATE, Bootstrap
from histree.training.trainer import Trainer
from histree.user_warnings import warn
from histree_kernels.records import Array

_FEW_DRAWS = 10  # or the cube root of the rows, if that is more


def plan_bootstrap(trainer: Trainer, max_samples: Any, balancing: Array | None) -> Bootstrap:
    """Return how the trees draw their rows, with no seeds yet.

    `balancing` has the class weights that "balanced" put into the Sample. Those even out the
    classes' numbers of rows, and the rates go on to even out their weights.
    """
    task = trainer.task
    n_rows = task.n_entries
    weights = task.sample.weights
    unit = task.params.weight_unit
    is_even = len(weights) == 0 or float(weights.min()) == float(weights.max())
    if is_even and balancing is None:
        return Bootstrap((), _mean_rate(max_samples, n_rows, None if unit == 1 else unit * n_rows))

    totals = trainer.class_totals()
    if balancing is None:
        total = float(totals.sum())
        rate = _mean_rate(max_samples, n_rows, unit * total)
        return Bootstrap((), rate, scales=(rate * n_rows / total,))

    is_present = totals > 0
    if is_even and np.ptp(totals[is_present]) == 0:
        return plan_bootstrap(trainer, max_samples, None)
    own_total = float(np.sum(totals[is_present] / balancing[:-1][is_present]))
    rate = _mean_rate(max_samples, n_rows, unit * own_total)
    scales = np.zeros(len(totals))
    scales[is_present] = rate * n_rows / is_present.sum() / totals[is_present]
    return Bootstrap((), rate, scales=tuple(scales.tolist()))


def _mean_rate(max_samples: Any, n_rows: int, weight: float | None) -> float:
    """Return how often a row is drawn on average. `weight` is that of all, if rows have weights."""
    if max_samples is None:
        return 1.0
    if isinstance(max_samples, Integral):
        return parameters.integer("max_samples", max_samples, 1, MAX_RATE * n_rows) / n_rows
    if weight is None:
        return parameters.fraction("max_samples", max_samples, MAX_RATE)
    n_draws = max(parameters.positive("max_samples", max_samples) * weight, 1.0)
    if n_draws < max(_FEW_DRAWS, n_rows ** (1 / 3)):
        warn(
            f"max_samples={max_samples!r} is a fraction of the total sample weight, {weight:.3g}, "
            f"so each bootstrap sample has only about {n_draws:.0f} of the {n_rows:,} rows. Pass "
            "max_samples as an integer, or scale the weights up."
        )
    return min(n_draws / n_rows, float(MAX_RATE))
