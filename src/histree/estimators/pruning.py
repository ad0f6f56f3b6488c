"""Get a pruner the rows that it needs: during a fit, or in a later call of `prune`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sklearn.base import is_regressor

from histree.data.examples import Examples, Inputs
from histree.data.lazy import refuse_collections, refuse_on_cluster
from histree.data.outputs import count_labels
from histree.estimators.settings import TreeSettings
from histree.estimators.training_set import TrainingSet, read_further_rows
from histree.estimators.trials import Fold, hold_out, make_folds, set_share_aside
from histree.growing.costs import weights_without
from histree.growing.task import Task, shifted_targets
from histree.model.fitted import Model
from histree.pruning import CostComplexity, ErrorBased, MinimumError, Pessimistic, ReducedError
from histree.pruning.base import Evidence, GrownFold, Needs, Pruner
from histree.pruning.held_out import HeldOut
from histree.pruning.recognition import Likeness, recognise
from histree.pruning.table import PruningTable
from histree.training.local import LocalTrainer
from histree.tree.structure import Tree
from histree.user_warnings import warn
from histree_kernels.records import Array

PRUNERS: dict[str, Callable[[], Pruner]] = {
    "cost_complexity": CostComplexity,
    "reduced_error": ReducedError,
    "pre_pruning": lambda: ReducedError(top_down=True),
    "pessimistic": Pessimistic,
    "error_based": ErrorBased,
    "minimum_error": MinimumError,
}
RAISING_BYTES = 1 << 30  # of a cluster's training rows, which subtree raising needs on one worker


class PruningPlan(NamedTuple):
    """The checked arguments of a fit that bear on pruning."""

    pruner: Pruner | None  # None for no pruning
    needs: Needs  # the rows that it can use
    validation: Inputs | None  # in memory, wherever the training rows are
    groups: Any  # for its folds
    training: Inputs | None  # as the user gave them, for a scorer; None in AdaBoost


class Trials(NamedTuple):
    """The trees that a fit is to grow, and the rows to judge them by."""

    task: Task  # of the tree that is kept
    held_out: HeldOut | None = None  # the rows that judge that tree
    folds: tuple[Fold, ...] = ()  # or else the trees that are judged in its place


def plan_pruning(
    settings: TreeSettings,
    pruner: Pruner | None,
    validation: Inputs,
    groups: Any,
    is_on_cluster: bool,
    training: Inputs | None = None,
) -> PruningPlan:
    """Refuse arguments of `fit` that would be ignored, before any rows are read."""
    needs = Needs() if pruner is None else pruner._needs(is_regressor(settings))
    has_validation = validation.X is not None
    has_stray_weights = validation.weights is not None and not has_validation
    if has_validation != (validation.y is not None) or has_stray_weights:
        raise ValueError("Validation rows need both X_val and y_val.")
    takes_rows = needs.held_out_share is not None or (
        needs.cv is not None and not needs.prefers_folds
    )
    if has_validation and not takes_rows:
        subject = repr(pruner) if isinstance(pruner, CostComplexity) else "the parameter pruning"
        raise ValueError(
            f"X_val and y_val were given, but {subject} is not set to a method that uses "
            f"validation rows. {_remedy_for_unused_rows(pruner)}"
        )
    if groups is not None and (needs.cv is None or has_validation):
        raise ValueError(
            "groups was given, but this fit does not cross-validate. Leave it out, or use a "
            "pruner such as CostComplexity(cv=GroupKFold()) without X_val."
        )
    if is_on_cluster:
        refuse_collections("X_val or y_val", *validation)
    if is_on_cluster and needs.judges_by_rows and not has_validation:
        refuse_on_cluster(
            f"pruning={settings.pruning!r}",
            "Pass validation rows as X_val and y_val, or prune with ccp_alpha instead.",
        )
    return PruningPlan(pruner, needs, validation if has_validation else None, groups, training)


def _remedy_for_unused_rows(pruner: Pruner | None) -> str:
    if not isinstance(pruner, CostComplexity):
        return "Leave them out, or set pruning='cost_complexity' or 'reduced_error'."
    if pruner.alpha is None and pruner.cv is None:
        return "Also set its validation_fraction, and it will use the rows that you give."
    return f"Leave them out, or leave out its {'alpha' if pruner.cv is None else 'cv'}."


def check_pruner_suits(
    settings: TreeSettings, pruner: Pruner, needs: Needs, n_outputs: int
) -> None:
    """Refuse a pruner that cannot serve several outputs, or monotonic constraints."""
    if n_outputs > 1 and needs.counts_rows:
        raise ValueError(
            f"{type(pruner).__name__} supports only one output, but y has {n_outputs:,}; use "
            "pruning='cost_complexity' or 'reduced_error'."
        )
    if needs.training_rows and getattr(settings, "monotonic_cst", None) is not None:
        raise ValueError(
            "Subtree raising could break monotonic_cst; use ErrorBased(subtree_raising=False)."
        )


def prepare_trials(settings: TreeSettings, plan: PruningPlan, data: TrainingSet) -> Trials:
    """Read the validation rows, or set some rows aside, or make folds."""
    needs = plan.needs
    if needs.training_rows and data.n_remote_bytes > RAISING_BYTES:
        refuse_on_cluster(
            f"Subtree raising on more than {RAISING_BYTES >> 20:,} MiB of rows",
            "Use pruning=ErrorBased(subtree_raising=False) or pruning=None.",
        )
    if plan.validation is not None:
        return Trials(data.task, _read_validation(settings, plan.validation, data))
    if not needs.judges_by_rows:
        return Trials(data.task)
    examples = data.examples.on_host()
    inputs = plan.training or Inputs(None, examples.classes[examples.y], None)
    if needs.held_out_share is not None:
        fold = set_share_aside(settings, inputs, examples, needs.held_out_share)
        return Trials(fold.task, fold.held_out)
    return Trials(data.task, folds=make_folds(settings, inputs, examples, needs.cv, plan.groups))


def _read_validation(settings: TreeSettings, validation: Inputs, data: TrainingSet) -> HeldOut:
    try:
        rows = read_further_rows(
            settings,
            validation,
            data.examples.schema,
            data.examples.classes,
            data.task.params.n_outputs,
        )
        return hold_out(settings, validation, rows, data.class_weights)
    except ValueError as error:
        raise ValueError(f"In the validation rows (X_val, y_val): {error}") from error


def prune_grown(
    pruner: Pruner,
    needs: Needs,
    data: TrainingSet,
    trials: Trials,
    tree: Tree,
    fold_trees: list[Tree],
) -> tuple[Tree, PruningTable | None]:
    """Prune the tree of some Trials."""
    if needs.training_rows:
        return data.call_beside_rows(partial(_prune_by_training_rows, pruner, tree), trials.task)
    criterion = trials.task.params.criterion
    folds = _grown_folds(trials.folds, fold_trees)
    return pruner._prune(tree, Evidence(criterion, held_out=trials.held_out, folds=folds))


def _prune_by_training_rows(
    pruner: Pruner, tree: Tree, task: Task
) -> tuple[Tree, PruningTable | None]:
    return pruner._prune(tree, Evidence(task.params.criterion, training=task))


def _grown_folds(folds: tuple[Fold, ...], trees: list[Tree]) -> list[GrownFold]:
    return [GrownFold(tree, fold.held_out) for tree, fold in zip(trees, folds, strict=True)]


def check_rows_to_prune_by(pruner: Pruner, needs: Needs, inputs: Inputs, groups: Any) -> None:
    """Refuse arguments of `prune` that are lacking, or would be ignored."""
    if (inputs.X is None) != (inputs.y is None):
        raise ValueError("prune needs both X and y, or neither.")
    if inputs.X is None and needs.judges_by_rows:
        raise ValueError(f"{pruner!r} needs rows to evaluate the tree on; pass X and y to prune.")
    if inputs.X is not None and not needs.judges_by_rows and getattr(pruner, "max_leaves", None):
        warn(
            f"{pruner!r} ignores X and y, and keeps the largest tree within the limit. To choose "
            "among those trees, also set validation_fraction to validate on X and y, or cv to "
            "cross-validate."
        )
    if groups is not None and needs.cv is None:
        raise ValueError(f"groups was given, but {pruner!r} does not cross-validate.")


def evidence_of(
    settings: TreeSettings,
    model: Model,
    inputs: Inputs,
    rows: Examples,
    class_weights: Array | None,
    needs: Needs,
    groups: Any,
) -> Evidence:
    """Use rows that were passed to `prune`: as the training rows if they are those."""
    held_out = hold_out(settings, inputs, rows, class_weights)
    has_only_known_labels = rows.classes is None or rows.y.max() < count_labels(rows.classes)
    task = settings._task(rows) if has_only_known_labels else None
    as_grown = held_out
    if task:
        sample = shifted_targets(task.sample, task.offsets)
        if task.weighing is not None:
            sample = sample._replace(weights=weights_without(sample, task.weighing.by_cost))
        as_grown = HeldOut(rows.table, sample, task.params.weight_unit)
    is_clipped = task is not None and task.directions is not None
    likeness = recognise(model.tree, model.criterion, as_grown, is_clipped)
    if task and likeness == Likeness.SAME and needs.held_out_share is None:
        if needs.training_rows:
            return Evidence(model.criterion, training=task)
        folds = make_folds(settings, inputs, rows, needs.cv, groups)
        with LocalTrainer(task, settings._resources()) as trainer:
            trees = trainer.grow_each([fold.task for fold in folds])
        trees = settings._cut_back(trees, task.params.criterion)
        return Evidence(model.criterion, folds=_grown_folds(folds, trees))
    if needs.training_rows or needs.prefers_folds or groups is not None:
        raise ValueError(
            "Cross-validation and subtree raising need the same X, y and sample_weight that were "
            f"passed to fit, but these {likeness.value}."
        )
    if likeness != Likeness.OTHER:
        warn(
            f"X and y are used for validation, but they {likeness.value}, so too little will be "
            "pruned. Pass rows that the tree has not seen. Or, to cross-validate, use "
            "CostComplexity() with exactly the X, y and sample_weight that were passed to fit."
        )
    return Evidence(model.criterion, held_out=held_out)


def warn_of_normalised_weights(tree: Tree) -> None:
    """Point out weights that add up to about 1, where they are taken as numbers of rows."""
    n_rows = tree.n_node_samples[0]
    weight = tree.weighted_n_node_samples[0]
    if weight < 1.5 < n_rows:
        warn(
            f"The weights of {n_rows:,} rows add up to {weight:.3g}, so the tree will have very "
            "few splits. CHAID, C4.5, and error-based, pessimistic and minimum-error pruning "
            "treat a weight as a number of rows. Scale sample_weight to a mean of 1."
        )
