"""Read a fit's rows, in memory or on a cluster. After that, a fit need not know where they are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from scipy.sparse import issparse
from sklearn.base import ClassifierMixin

from histree.boosting.fit import Request, boost
from histree.boosting.places import OnCluster
from histree.boosting.plan import Boosted
from histree.boosting.trainer import BoostingTrainer
from histree.cluster.link import Link
from histree.cluster.reading import Reading, SpreadExamples, read_spread
from histree.cluster.resampling import with_altered_weights, with_shifted_targets
from histree.cluster.trainer import ClusterTrainer, call_on_one_worker, class_totals
from histree.cluster.workers import on_a_worker
from histree.data.arrays import working_beside
from histree.data.examples import Examples, Inputs
from histree.data.features import read_features, read_sparse_features, read_training_features
from histree.data.lazy import is_collection, refuse_collections
from histree.data.outputs import (
    Classes,
    check_output_count,
    count_columns,
    count_labels,
    match_label_outputs,
    read_label_outputs,
    read_target_outputs,
)
from histree.data.schema import Schema
from histree.data.targets import declared_classes, read_labels, read_targets
from histree.data.weights import read_weights
from histree.dispatch.devices import on_host
from histree.estimators.costs import with_weighing
from histree.estimators.settings import TaskSettings
from histree.growing.task import Task
from histree.model.fitted import Model
from histree.training.fallback import read_input
from histree.training.local import LocalTrainer
from histree.training.progress import announce
from histree.training.trainer import Resources, Trainer
from histree.tree.structure import Tree
from histree_kernels.records import Array

Result = TypeVar("Result")


@dataclass(frozen=True)
class TrainingSet(ABC):
    """The rows of one fit."""

    examples: Examples  # on a cluster, only the columns and the classes
    task: Task  # of a tree on all the rows
    class_weights: Array | None  # what `weigh_classes` gave, if `class_weight` is set

    @property
    def n_remote_bytes(self) -> int:
        """The size of the rows that are not in this process."""
        return 0

    @abstractmethod
    def trainer(self, resources: Resources) -> Trainer:
        """Return a trainer on the rows. The caller must close it."""

    @abstractmethod
    def call_beside_rows(self, function: Callable[[Task], Result], task: Task) -> Result:
        """Call a function on a task, in a process that has all its rows in host memory."""

    @abstractmethod
    def boost(self, request: Request, resources: Resources) -> tuple[Boosted, str]:
        """Do a gradient-boosted fit on the rows. Return it, and the name of its device."""

    def model_of(self, trees: list[Tree]) -> Model:
        """Return the Model of trees that grew from the rows."""
        return Model(
            self.examples.schema,
            self.examples.classes,
            self.task.params.criterion,
            tuple(trees),
            has_weights=self.task.has_weights,
        )


class _InMemory(TrainingSet):
    def trainer(self, resources: Resources) -> Trainer:
        return LocalTrainer(self.task, resources)

    def call_beside_rows(self, function: Callable[[Task], Result], task: Task) -> Result:
        return function(on_host(task))

    def boost(self, request: Request, resources: Resources) -> tuple[Boosted, str]:
        with BoostingTrainer(request, resources) as trainer:
            return trainer.boost(), trainer.device


@dataclass(frozen=True)
class _OnCluster(TrainingSet):
    link: Link  # open for as long as the fit lasts
    spread: SpreadExamples  # the partitions

    @property
    def n_remote_bytes(self) -> int:
        return self.task.n_entries * self.spread.row_bytes

    def trainer(self, resources: Resources) -> Trainer:
        return ClusterTrainer(self.link, self.spread, self.task, resources)

    def call_beside_rows(self, function: Callable[[Task], Result], task: Task) -> Result:
        return call_on_one_worker(self.link, self.spread, task, function)

    def boost(self, request: Request, resources: Resources) -> tuple[Boosted, str]:
        announce(resources.verbose, ClusterTrainer.device, "X is a Dask collection")
        place = OnCluster(self.link, self.spread.shards, on_a_worker(resources).n_jobs)
        return boost(place, request), ClusterTrainer.device


@contextmanager
def read_training_set(
    settings: TaskSettings, inputs: Inputs, earlier: Model | None = None
) -> Iterator[TrainingSet]:
    """Yield the rows. With `earlier`, those in memory are read by its columns and classes."""
    if is_collection(inputs.X):
        settings._check_for_cluster()
        with Link() as link:
            yield _read_on_cluster(settings, link, inputs)
    else:
        yield read_input(partial(_read_in_memory, settings, earlier), inputs, settings.device)


def read_further_rows(
    settings: TaskSettings,
    inputs: Inputs,
    schema: Schema,
    classes: Classes,
    n_outputs: int | None = 1,
) -> Examples:
    """Read rows, to the host, by the columns and classes of a fit.

    With `n_outputs` of None, a regression's y may have any number.
    """
    refuse_collections("Validation data, prune or a warm start", *inputs)
    X, y, weights = inputs
    with working_beside(*inputs):
        table = read_features(X, schema, type(settings).__name__, settings._unknown_policy(weights))
        weights = None if weights is None else read_weights(weights, table.n_rows)
        if classes is None:
            read = read_target_outputs if settings._takes_several_outputs else read_targets
            targets = read(y, table.n_rows)
            check_output_count(count_columns(targets), n_outputs or count_columns(targets))
            return Examples(table, schema, targets, weights).on_host()
        labels = match_label_outputs(y, table.n_rows, classes)
        return Examples(table, schema, labels, weights, classes, declared_classes(y)).on_host()


def _read_in_memory(settings: TaskSettings, earlier: Model | None, inputs: Inputs) -> TrainingSet:
    if earlier is None or (issparse(inputs.X) and not settings._takes_sparse):  # which is refused
        examples = _read_first_rows(settings, inputs)
    else:
        examples = read_further_rows(settings, inputs, earlier.schema, earlier.classes, None)
        if earlier.classes is not None and examples.y.max() == count_labels(earlier.classes):
            raise ValueError(
                "With warm_start, y cannot have classes that the first fit did not see. Set "
                "warm_start=False to fit a new model."
            )
    return _InMemory(examples, settings._task(examples), settings._class_weights(examples))


def _read_first_rows(settings: TaskSettings, inputs: Inputs) -> Examples:
    X, y, weights = inputs
    refuse_collections("When X is in memory, y or sample_weight", y, weights)
    n_jobs = settings._resources().n_jobs
    if settings._takes_sparse and issparse(X):
        table, schema = read_sparse_features(X, settings.categorical_features)
    else:
        table, schema = read_training_features(X, settings.categorical_features, n_jobs=n_jobs)
    has_outputs = settings._takes_several_outputs
    weights = None if weights is None else read_weights(weights, table.n_rows)
    if isinstance(settings, ClassifierMixin):
        classes, labels = (read_label_outputs if has_outputs else read_labels)(y, table.n_rows)
        examples = Examples(table, schema, labels, weights, classes, declared_classes(y))
    else:
        targets = (read_target_outputs if has_outputs else read_targets)(y, table.n_rows)
        examples = Examples(table, schema, targets, weights)
    return examples.without_weightless_categories()


def _read_on_cluster(settings: TaskSettings, link: Link, inputs: Inputs) -> TrainingSet:
    reading = Reading(
        categorical_features=settings.categorical_features,
        has_classes=isinstance(settings, ClassifierMixin),
        has_outputs=settings._takes_several_outputs,
        class_weight=settings._class_weight(),
        drops_blank_rows=settings._drops_blank_rows,
        needs_weights=getattr(settings, "missing", None) == "fractional",
    )
    spread = read_spread(link, inputs, reading)
    task = settings._task_of(spread.examples, spread.outline, spread.weight_unit)
    totals = partial(class_totals, link, spread, task.params.n_classes)
    task = with_weighing(settings, spread.examples, task, totals)
    if task.weighing is not None:
        spread = with_altered_weights(link, spread, task.weighing)
    if task.offsets is not None:
        spread = with_shifted_targets(link, spread, -task.offsets)
    return _OnCluster(spread.examples, task, spread.class_weights, link, spread)
