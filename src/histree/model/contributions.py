"""Share out any model's predictions among its features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from histree.backends.cpu.path_credits import path_credits
from histree.backends.cpu.shapley import shapley_values
from histree.data.table import Table
from histree.model.additive import TreeSum, sums_of
from histree.model.predictor import Predictor
from histree.model.rule_votes import RulePredictor
from histree.model.voting import VotingPredictor
from histree_kernels.records import Array

_ROUNDING = 1e-9  # of a sum of votes


class Shares(NamedTuple):
    """A baseline, and what leads from it to each row's result."""

    baseline: Array  # by column
    credits: Array  # (rows, features, columns)


Method = Callable[[TreeSum, Table, int | None], Shares]


def _by_path(trees: TreeSum, table: Table, n_jobs: int | None) -> Shares:
    return Shares(*path_credits(trees.packed.trees, trees.values, table, n_jobs))


def _by_shapley(trees: TreeSum, table: Table, n_jobs: int | None) -> Shares:
    if trees.values.shape[1] != 2:
        return Shares(*shapley_values(trees.packed, trees.covers, trees.values, table, n_jobs))
    # Two columns are always two probabilities, so one loses what the other gains.
    second = _by_shapley(trees._replace(values=trees.values[:, 1:]), table, n_jobs)
    baseline = np.append(1.0 - second.baseline, second.baseline)
    return Shares(baseline, np.concatenate([0.0 - second.credits, second.credits], axis=2))


METHODS: dict[str, Method] = {"path": _by_path, "shapley": _by_shapley}


def share_out(predictor: Predictor, table: Table, method: Method) -> Shares:
    """Return Shares that add up to the columns of `sums_of`, for rows on the host."""
    if isinstance(predictor, RulePredictor):
        if method is not _by_path:
            raise ValueError("method='shapley' is not supported for a rule set; use method='path'.")
        return Shares(predictor.rule_set.default.votes, predictor.credits(table))
    sums = sums_of(predictor.model)
    parts = [method(trees, table, predictor.n_jobs) for trees in sums]
    baseline = np.concatenate([part.baseline for part in parts]) + [s.constant for s in sums]
    credits = np.concatenate([p.credits for p in parts], axis=2) if parts[1:] else parts[0].credits
    shares = Shares(baseline, credits)
    if isinstance(predictor, VotingPredictor) and predictor.model.trees[0].spreads_missing:
        _refuse_spread_votes(predictor, table, shares)
    return shares


def _refuse_spread_votes(predictor: VotingPredictor, table: Table, shares: Shares) -> None:
    """Refuse a row that a tree spreads over leaves that disagree: it votes after blending them."""
    decisions = predictor.decisions_of(predictor.scores(table)).reshape(table.n_rows, -1)
    errors = abs(shares.baseline + shares.credits.sum(axis=1) - decisions).max(axis=1)
    if len(rows := np.flatnonzero(errors > _ROUNDING)):
        raise ValueError(
            f"Cannot explain row {rows[0]:,} ({len(rows):,} in all). It has a missing value or an "
            "unknown category that AdaBoost's trees send down several branches, and their votes "
            "then cannot be divided among the features. Leave such rows out, or boost CART or ID3 "
            "trees with missing='learn'."
        )
