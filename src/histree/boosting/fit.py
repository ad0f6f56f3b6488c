"""A boosted fit, from its rows to its Model."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from histree.boosting.backend import GrowingTree
from histree.boosting.exact_sums import total_of
from histree.boosting.features import lay_out_features
from histree.boosting.partitions import (
    Partition,
    assign_roles,
    find_baseline,
    weigh_roles,
)
from histree.boosting.places import Inputs, Opened, Place
from histree.boosting.plan import Boosted, Plan, Scorer
from histree.boosting.quantiles import leaf_quantiles
from histree.boosting.rounds import Booster, plain_setup
from histree.boosting.stopping import ScorerRows, Scores, WeighedRows, has_stalled, negative_losses
from histree.boosting.trees import Finished, build_trees
from histree.cluster.rows import by
from histree.data.table import Table
from histree.data.unknown import UnknownPolicy
from histree.growing.task import Task
from histree.model.boosted import BoostedPredictor
from histree.model.fitted import Boosting, Model, count_outputs
from histree.training.progress import round_bar
from histree_kernels.boosting import BOOST_NODE, N_CODES, PINBALL_LOSS, TRAINING


class Request(NamedTuple):
    """All that a boosted fit is asked for."""

    task: Task  # the rows, and the limits of a tree
    plan: Plan
    start: Boosted  # what a warm start goes on from; or else a Model with no trees
    given: Partition | None = None  # rows for validation, on the host
    scorer: Scorer | None = None  # that early stopping uses in place of the loss
    verbose: int = 0


def boost(place: Place, request: Request) -> Boosted:
    """Add rounds of trees, until there are enough or early stopping ends them."""
    task, plan, model = request.task, request.plan, request.start.model
    rows = assign_roles(place.mapper, place.shards, plan, task.params.n_classes)
    weights = list(map(total_of, rows.total(weigh_roles, by(np.add))))
    layout = lay_out_features(rows, task, place.n_jobs)
    needs_quantile = model.boosting is None and plan.loss.kind == PINBALL_LOSS
    if model.boosting is None:
        baseline: tuple[float, ...] = (0.0,)
        if not needs_quantile:
            baseline = find_baseline(rows, plan.loss, task.params.n_classes, weights[TRAINING])
        model = replace(model, boosting=Boosting(plan.loss.kind, baseline))
    inputs = Inputs(task, plan, layout, rows, request.given, partial(_scores, model, place.n_jobs))
    with place.open(inputs) as opened:
        if needs_quantile:
            model = replace(
                model, boosting=Boosting(PINBALL_LOSS, (_add_quantile(opened, request),))
            )
        return _Rounds(opened, inputs, request, model, weights).run()


def _scores(model: Model, n_jobs: int | None, table: Table) -> Any:
    return BoostedPredictor(model, "", n_jobs, UnknownPolicy("missing")).scores(table)


def _add_quantile(opened: Opened, request: Request) -> float:
    """Add the quantile of the targets to scores of 0, and return it."""
    setup = plain_setup(request.plan)
    opened.rows.find_extremes(setup)
    opened.rows.make_root(setup)  # which draws the rows
    root = GrowingTree(np.zeros(1, BOOST_NODE), np.zeros((1, N_CODES), np.uint8))
    root.nodes["parent"] = -1
    is_weighted = request.task.params.is_weighted
    (quantile,) = leaf_quantiles(opened.rows, setup, root, is_weighted).tolist()
    opened.rows.add_constant(quantile)
    if opened.given is not None:
        opened.given.add_constant(quantile)
    return quantile


class _Rounds:
    """The trees and the scores of the rounds so far."""

    def __init__(
        self, opened: Opened, inputs: Inputs, request: Request, model: Model, weights: list[float]
    ) -> None:
        self._opened = opened
        self._layout = inputs.layout
        self._request = request
        self._model = model
        self._unbuilt: list[Finished] = []  # it costs less to build many Trees at once
        self._train_scores = list(request.start.train_scores)
        self._validation_scores = list(request.start.validation_scores)
        self._own = WeighedRows(opened.rows, weights)
        self._given = self._scorer = None
        if request.given is not None and opened.given is not None:
            self._given = WeighedRows(opened.given, list(map(total_of, weigh_roles(request.given))))
        if request.scorer is not None:
            n_given = 0 if request.given is None else len(request.given.roles)
            self._scorer = ScorerRows(
                request.scorer, inputs.rows.parts[0], n_given, request.plan.seed
            )

    def run(self) -> Boosted:
        task, plan = self._request.task, self._request.plan
        booster = Booster(*self._opened, task, plan)
        n_done = len(self._model.trees) // count_outputs(task.params.n_classes)
        judged = [] if plan.stopping is None else self._first_scores()
        with round_bar(self._request.verbose, n_done, plan.n_rounds) as on_round:
            for number in range(n_done, plan.n_rounds):
                self._unbuilt += booster.add_round(number)
                if plan.stopping is None:
                    on_round("")
                    continue
                scores = self._record(self._score())
                judged.append(scores.judged)
                on_round(self._remark(scores))
                if has_stalled(judged, plan.stopping):
                    break
        return Boosted(self._built(), tuple(self._train_scores), tuple(self._validation_scores))

    def _built(self) -> Model:
        if self._unbuilt:
            trees = build_trees(self._unbuilt, self._layout, self._request.task)
            self._model = replace(self._model, trees=(*self._model.trees, *trees))
            self._unbuilt = []
        return self._model

    def _first_scores(self) -> list[float]:
        """Return the scores so far that the new rounds must beat."""
        now = self._score()
        if not self._train_scores:
            self._record(now)
        earlier = self._train_scores if now.validation is None else self._validation_scores
        # If a warm start has other rows, the earlier scores say nothing about its progress.
        return list(earlier) if earlier[-1:] == [now.judged] else [now.judged]

    def _score(self) -> Scores:
        """Score the model as it stands."""
        if self._scorer is None:
            return negative_losses(self._request.plan, self._own, self._given)
        return self._scorer.scores(self._built(), self._opened.rows, self._opened.given)

    def _record(self, scores: Scores) -> Scores:
        self._train_scores.append(scores.train)
        if scores.validation is not None:
            self._validation_scores.append(scores.validation)
        return scores

    def _remark(self, scores: Scores) -> str:
        rows = "training" if scores.validation is None else "validation"
        if self._scorer is None:
            return f"{rows} loss {-scores.judged:.5g}"
        return f"{rows} score {scores.judged:.5g}"
