"""What the estimators do with Dask collections, and what they refuse."""

import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import is_classifier

from histree import parameters
from histree.cluster import scoring, trainer
from histree.cluster.collection import map_rows
from histree.cluster.link import Link
from histree.cluster.reading import Reading, SpreadExamples, read_spread
from histree.cluster.rows import Devices
from histree.cluster.trainer import Draws
from histree.data.arrays import to_host
from histree.data.lazy import refuse_collections
from histree.dispatch.choice import Choice, check_request
from histree.growing.task import Task
from histree.pruning.base import Evidence, Needs, Pruner
from histree.training.progress import report_progress
from histree.tree.structure import Tree
from histree_kernels.records import Array

if TYPE_CHECKING:
    from histree.estimators.fitted import Model
    from histree.estimators.forest import BaseForest
    from histree.estimators.single_tree import BaseTree

_DEVICE = "dask"
_Inputs = tuple[Any, Any, Any]  # X, y and the weights


class _OnCluster(Choice):
    @property
    def device(self) -> str:
        return _DEVICE


def fit_tree(
    model: "BaseTree",
    inputs: _Inputs,
    pruner: Pruner | None,
    needs: Needs,
    validation: _Inputs | None,
) -> None:
    """Fit one tree. Validation rows, if there are any, are in memory."""
    refuse_collections("X_val or y_val", *validation or ())
    if validation is None and (needs.cv is not None or needs.held_out_share is not None):
        _refuse(
            f"pruning={model.pruning!r}",
            "It cannot fold or set aside their rows; use ccp_alpha, or pass X_val and y_val.",
        )
    with Link() as link:
        data, task = _read(link, model, inputs)
        held_out, table, examples = None, None, data.examples
        if validation is not None:
            held_out = model._read_validation(validation, examples, data.by_class)
        if needs.training_rows and task.n_entries * data.row_bytes > trainer.RAISING_BYTES:
            _refuse(
                f"Subtree raising on more than {trainer.RAISING_BYTES >> 20:,} MiB of rows",
                "Use pruning=ErrorBased(subtree_raising=False) or pruning=None.",
            )
        (tree,) = _grow(link, model, data, task, Draws([task.key]))
        if pruner is not None and needs.training_rows:
            tree = trainer.prune_beside_rows(link, data, task, pruner, tree)
        elif pruner is not None:
            tree, table = pruner._prune(tree, Evidence(task.params.criterion, held_out=held_out))
    model._hold(tree, examples, task, _DEVICE, data.by_class, table)


def fit_forest(model: "BaseForest", inputs: _Inputs, n_trees: int) -> None:
    """Fit a forest."""
    if model.oob_score:
        _refuse("oob_score", "It keeps a prediction for each row; score on other rows.")
    if model.warm_start:
        _refuse("warm_start", "Fit all the trees at once.")
    with Link() as link:
        data, task = _read(link, model, inputs)
        rate, members = model._bootstrap_rate(task.n_entries), model._new_trees(0, n_trees)
        keys = [member._key(draws=True) for member in members]
        trees = _grow(link, model, data, task, Draws(keys, rate, model._balances_bootstraps()))
    examples = data.examples
    for member, tree in zip(members, trees, strict=True):
        member._hold(tree, examples, task, _DEVICE, data.by_class)
    model._set_fitted(examples.schema, examples.classes, estimators_=members, device_=_DEVICE)


def predict_lazily(model: "Model", method: str, X: Any) -> Any:
    """Return the Dask collection of what a method gives for each partition."""
    model = _for_workers(model)
    dtype, columns = _form_of_result(model, method)
    nothing = np.empty(0 if columns is None else (0, len(columns)), dtype)
    like = vars(model)["classes_"] if nothing.dtype == object else nothing
    return map_rows(partial(_predict, method, nothing), model, X, like, columns)


def score_on_cluster(model: "Model", X: Any, y: Any, weights: Any) -> float:
    """Return the accuracy or the R² of a model."""
    model = _for_workers(model)
    predict = partial(_positions, model) if is_classifier(model) else model.predict
    return scoring.score(predict, (X, y, weights), vars(model).get("classes_"))


def _form_of_result(model: "Model", method: str) -> tuple[DTypeLike, Array | None]:
    """Return the type of a method's values, and its columns if it gives a matrix."""
    fitted = model._predictor()
    if method == "apply":
        return np.intp, np.arange(len(fitted.trees)) if hasattr(model, "estimators_") else None
    if method == "predict" and fitted.classes is not None:
        return fitted.classes.dtype, None
    return np.float64, fitted.classes


def _positions(model: "Model", X: Any) -> Array:
    fitted = model._predictor()
    return fitted.positions(fitted.read(X))


def _for_workers(model: "Model") -> "Model":
    model._check_fitted()
    snapshot = copy.copy(model)  # a later fit must not reach it
    snapshot.n_jobs = _devices(model).n_jobs
    return snapshot


def _predict(method: str, nothing: Array, X: Any, model: "Model") -> Array:
    return to_host(getattr(model, method)(X)) if len(X) else nothing


def _refuse(what: str, advice: str) -> None:
    raise ValueError(f"{what} is not supported for Dask collections. {advice}")


def _devices(model: "Model") -> Devices:
    # Dask already gives each of a worker's threads a task.
    return Devices(check_request(model.device), parameters.job_count(model.n_jobs) or 1)


def _read(link: Link, model: "Model", inputs: _Inputs) -> tuple[SpreadExamples, Task]:
    splitter, missing = getattr(model, "splitter", None), getattr(model, "missing", None)
    if splitter in ("hist", "random"):
        _refuse(f"splitter={splitter!r}", "Use splitter='best'.")
    reading = Reading(
        model.categorical_features,
        is_classifier(model),
        model._class_weight(),
        drops_blank_rows=missing == "surrogate",
        needs_weights=missing == "fractional",
    )
    data = read_spread(link, inputs, reading)
    return data, model._task_of(data.examples, data.outline, data.weight_unit)


def _grow(link: Link, model: "Model", data: SpreadExamples, task: Task, draws: Draws) -> list[Tree]:
    verbose = parameters.integer("verbose", model.verbose, 0)
    share = 1.0 if draws.rate is None else -np.expm1(-draws.rate)  # of the rows, that a tree draws
    choice = _OnCluster(None, "X is a Dask collection")
    with report_progress(verbose, int(share * task.n_entries * len(draws.keys)), choice) as report:
        trees = trainer.grow_trees(link, data, task, draws, _devices(model), report)
    return model._cut_back(trees, task.params.criterion)
