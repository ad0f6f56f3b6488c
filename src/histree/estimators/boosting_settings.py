"""The parameters of gradient boosting, and the Task and the Plan that they make of some rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from histree import parameters
from histree.boosting.plan import Loss, Plan, Stopping
from histree.data.examples import Examples
from histree.data.lazy import refuse_on_cluster
from histree.estimators.constraints import read_constraints
from histree.estimators.settings import TaskSettings
from histree.growing.task import Task
from histree_kernels.criteria import SQUARED_ERROR
from histree_kernels.records import BEST, HIST, UNLIMITED, Sample, SplitParams

AUTO_STOPPING_ROWS = 10_000  # with more, early_stopping="auto" is on


@dataclass(kw_only=True, repr=False, eq=False)
class BoostingSettings(TaskSettings):
    """Those that classifiers and regressors share. A subclass says what `loss` means."""

    loss: str = field(default="", kw_only=False)
    learning_rate: float = 0.1
    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    subsample: float = 1.0
    splitter: str = "hist"
    pool_rare_levels: bool = True
    monotonic_cst: Any = None
    interaction_cst: Any = None
    warm_start: bool = False
    early_stopping: bool | str = "auto"
    scoring: str | Callable[..., float] | None = "loss"
    validation_fraction: float | None = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7

    def _loss(self, n_classes: int) -> Loss:
        raise NotImplementedError

    def _check_for_cluster(self) -> None:
        if self.scoring != "loss" and self.early_stopping is not False:
            refuse_on_cluster(f"scoring={self.scoring!r}", "Use scoring='loss'.")
        if self.warm_start:
            refuse_on_cluster("warm_start", "Set warm_start=False, and fit all the rounds at once.")
        if str(self.device).startswith("cuda"):
            refuse_on_cluster(
                "Boosting on GPUs", "Use device='auto', which fits on the workers' CPUs."
            )

    def _task_of(self, examples: Examples, sample: Sample, weight_unit: float) -> Task:
        self._unknown_policy()  # so that the fit refuses a bad value, and not the first prediction
        n_leaves = self.max_leaf_nodes
        max_depth = UNLIMITED if self.max_depth is None else self.max_depth
        params = SplitParams(
            criterion=SQUARED_ERROR,  # which a Newton step minimises, with the hessians as weights
            n_classes=0 if examples.classes is None else len(examples.classes),
            is_weighted=len(sample.weights) > 0,
            splitter=parameters.option("splitter", self.splitter, {"hist": HIST, "best": BEST}),
            max_depth=parameters.integer("max_depth", max_depth, 1),
            min_leaf_rows=parameters.integer("min_samples_leaf", self.min_samples_leaf, 1),
            charges_subsets=parameters.flag("pool_rare_levels", self.pool_rare_levels),
            weight_unit=weight_unit,
        )
        return Task(
            examples.table,
            sample,
            params,
            has_weights=params.is_weighted,
            n_categories=examples.schema.count_categories(cuts_ordered=True),
            max_bins=parameters.integer("max_bins", self.max_bins, 2, 255),
            max_leaf_nodes=None
            if n_leaves is None
            else parameters.integer("max_leaf_nodes", n_leaves, 2),
        )

    def _plan(
        self, examples: Examples, task: Task, has_validation: bool, was_stopping: bool, seed: int
    ) -> Plan:
        n_classes = task.params.n_classes
        if isinstance(self.max_features, Integral):  # a tree would take 1 for one feature
            raise ValueError(
                "max_features must be a float, the fraction of the features to use, not the "
                f"integer {self.max_features}. For all of them, pass 1.0."
            )
        return Plan(
            loss=self._loss(n_classes),
            n_rounds=parameters.integer("max_iter", self.max_iter, 1),
            learning_rate=parameters.positive("learning_rate", self.learning_rate),
            l2=parameters.real("l2_regularization", self.l2_regularization),
            feature_share=parameters.fraction("max_features", self.max_features, 1),
            row_share=parameters.fraction("subsample", self.subsample, 1),
            constraints=read_constraints(
                self.monotonic_cst, self.interaction_cst, examples.schema, n_classes
            ),
            seed=seed,
            stopping=self._stopping(task.n_entries, has_validation, was_stopping),
        )

    def _stopping(self, n_rows: int, has_validation: bool, was_stopping: bool) -> Stopping | None:
        held_out = self.validation_fraction
        if isinstance(held_out, Integral):
            held_out = parameters.integer("validation_fraction", held_out, 1)
        elif held_out is not None:
            held_out = parameters.fraction("validation_fraction", held_out)
        stopping = Stopping(
            held_out=None if has_validation else held_out,
            patience=parameters.integer("n_iter_no_change", self.n_iter_no_change, 1),
            tolerance=parameters.real("tol", self.tol),
        )
        if isinstance(self.early_stopping, str):
            parameters.option("early_stopping", self.early_stopping, {"auto": None})
            is_on = has_validation or was_stopping or n_rows > AUTO_STOPPING_ROWS
            return stopping if is_on else None
        if parameters.flag("early_stopping", self.early_stopping):
            return stopping
        if has_validation:
            raise ValueError(
                "X_val and y_val were given, but early_stopping is False, so they would not be "
                "used. Set early_stopping=True, or leave them out."
            )
        return None
