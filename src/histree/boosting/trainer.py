"""The trainer of a boosted fit whose rows are in this process."""

from collections.abc import Sequence

import numpy as np

from histree.boosting.fit import Request, boost
from histree.boosting.places import place_on
from histree.boosting.plan import Boosted, Constraints
from histree.data.schema import NUMBER, Schema
from histree.dispatch import trust
from histree.dispatch.costs import BoostingCosts
from histree.dispatch.devices import Device
from histree.growing.bootstrap import Bootstrap
from histree.growing.task import Task
from histree.model.fitted import Model, count_outputs
from histree.training.local import LocalTrainer
from histree.training.trainer import Resources
from histree.tree.structure import Tree
from histree_kernels.records import UNLIMITED, SplitParams

_TRIAL_ROUNDS = 2
_TRIAL_DEPTH = 4


class BoostingTrainer(LocalTrainer):
    """Runs all the rounds on one device. If a GPU fails under "auto", the CPU starts them again."""

    _costs = BoostingCosts()

    def __init__(self, request: Request, resources: Resources) -> None:
        super().__init__(request.task, resources)
        self._request = request

    def boost(self) -> Boosted:
        """Do the fit."""
        request = self._request
        n_trees = request.plan.n_rounds * count_outputs(self.task.params.n_classes)

        def work(device: Device) -> Boosted:
            return boost(place_on(device, self.task, self._resources.n_jobs), request)

        return self._run(work, self.task, n_trees - len(request.start.model.trees))

    def _check_gpu(self, gpu: int, task: Task, bootstrap: Bootstrap | None) -> None:
        """Compare two rounds of the same loss on made-up rows."""
        params, plan = task.params, self._request.plan
        kind = SplitParams(
            params.criterion,
            min(params.n_classes, 3),
            params.is_weighted,
            splitter=params.splitter,
            max_depth=_TRIAL_DEPTH,
        )

        def make_trial() -> Task:
            trial = trust.trial_task(kind, has_categories=True)
            return trial._replace(sample=trial.sample._replace(targets=abs(trial.sample.targets)))

        def grow_on(device: Device, trial: Task) -> Sequence[Tree]:
            n_columns = trial.table.n_features
            free = Constraints(
                np.zeros(n_columns, np.int64), np.zeros((0, n_columns), np.bool_), UNLIMITED
            )
            short = plan._replace(
                n_rounds=_TRIAL_ROUNDS, learning_rate=0.1, constraints=free, stopping=None
            )
            classes = np.arange(kind.n_classes) if kind.n_classes else None
            empty = Model(Schema((NUMBER,) * n_columns), classes, params.criterion, ())
            return boost(
                place_on(device, trial, 1), Request(trial, short, Boosted(empty))
            ).model.trees

        trust.compare_once(gpu, (kind, plan.loss.kind, plan.row_share < 1), make_trial, grow_on)
