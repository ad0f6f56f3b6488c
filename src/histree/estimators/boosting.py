"""Gradient boosting on histograms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_random_state

from histree import parameters
from histree.boosting.fit import Request
from histree.boosting.partitions import Partition, check_targets, lowest_target, partition_of
from histree.boosting.plan import Boosted, Loss, Plan
from histree.cluster.shard import Shard
from histree.data.examples import Inputs
from histree.data.weights import make_sample, times_class_weights
from histree.estimators.base import Estimator, Fit
from histree.estimators.boosting_settings import BoostingSettings
from histree.estimators.docs import with_shared_docs
from histree.estimators.loading import built_in
from histree.estimators.predicting import Regressor
from histree.estimators.round_scoring import GivenRows, RoundScorer
from histree.estimators.settings import draw_seed
from histree.estimators.staged import StagedClassifier, each_stage
from histree.estimators.training_set import TrainingSet, read_further_rows
from histree.model.boosted import BoostedPredictor
from histree.model.fitted import count_outputs
from histree.model.predictor import Predictor
from histree.storage.models import Family
from histree.tree.structure import Tree
from histree_kernels import boosting
from histree_kernels.records import Array

_TARGET_LOSSES = {
    "squared_error": Loss("squared_error", boosting.SQUARED_LOSS),
    "absolute_error": Loss("absolute_error", boosting.PINBALL_LOSS, factor=2.0),
    "quantile": Loss("quantile", boosting.PINBALL_LOSS),
    "poisson": Loss("poisson", boosting.POISSON_LOSS),
    "gamma": Loss("gamma", boosting.GAMMA_LOSS),
}


@dataclass(kw_only=True, repr=False, eq=False)
class BaseBoosting(BoostingSettings, Estimator):
    """The base of the estimators that add trees up to scores."""

    _family: ClassVar[Family] = Family.BOOSTED
    _predictor_type: ClassVar[type[Predictor]] = BoostedPredictor

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Add rounds of trees until there are `max_iter` of them, or early stopping ends the fit.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training rows. Columns may hold numbers, text, categories, dates or times. NaN and
            null are missing values; infinity is an ordinary value. A Dask array or DataFrame is
            fitted on the current ``distributed.Client``.
        y : array-like of shape (n_samples,)
            Class labels of any hashable type, or finite numbers for regression.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Weights must not be negative, and a row of weight 0 is left
            out. None gives every row weight 1.
        X_val, y_val, sample_weight_val : array-like, default=None
            Validation rows for early stopping, with their targets and weights. If you pass them,
            `validation_fraction` is not used. They cannot be Dask collections.

        Returns
        -------
        self
            The fitted estimator.
        """
        validation = Inputs(X_val, y_val, sample_weight_val)
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("Validation rows need both X_val and y_val.")
        earlier: Mapping[str, Any] = vars(self)  # read once: another thread's fit would replace it
        if not (parameters.flag("warm_start", self.warm_start) and "_model" in earlier):
            earlier = {}
        learn = partial(self._learn, earlier, X, None if X_val is None else validation)
        return self._fit(self, Inputs(X, y, sample_weight), learn, earlier.get("_model"))

    @property
    def n_trees_per_iteration_(self) -> int:
        """The number of trees in a round, which is 1 unless there are more than two classes.

        With more, each round has one tree for each class.
        """
        classes = self._fitted_model().classes
        return count_outputs(0 if classes is None else len(classes))

    @property
    def n_iter_(self) -> int:
        """The number of boosting rounds in the fitted model."""
        return len(self._fitted_model().trees) // self.n_trees_per_iteration_

    @property
    def is_categorical_(self) -> Array | None:
        """A boolean mask of the categorical features, or None if there are none."""
        mask = np.array([f.has_categories for f in self._fitted_model().schema.features])
        return mask if mask.any() else None

    @property
    def feature_importances_(self) -> Array:
        """Each feature's fraction of the total reduction in the loss over all splits."""
        trees = self._fitted_model().trees
        gains = [t.compute_feature_importances(False) * t.weighted_n_node_samples[0] for t in trees]
        totals: Array = np.sum(gains, axis=0)
        return totals / totals.sum() if totals.any() else totals

    def _trees_in(self, state: Mapping[str, Any]) -> tuple[Tree, ...]:
        return state["_model"].trees

    def _learn(
        self, earlier: Mapping[str, Any], X: Any, validation: Inputs | None, data: TrainingSet
    ) -> Fit:
        """Go on from the attributes of a warm start, if there are any."""
        seed = (
            earlier["_random_seed"] if earlier else draw_seed(check_random_state(self.random_state))
        )
        # With fewer rows than before, a warm start must not run on to max_iter unchecked.
        was_stopping = earlier.get("do_early_stopping_", False)
        plan = self._plan(data.examples, data.task, validation is not None, was_stopping, seed)
        start = _warm_start(earlier, plan) if earlier else Boosted(data.model_of([]))
        given = part = scorer = None
        if validation is not None:
            given, part = self._read_validation(validation, data, plan)
        if plan.stopping is not None and self.scoring != "loss":
            examples = data.examples
            weights = times_class_weights(examples.weights, data.class_weights, examples.y)
            scorer = RoundScorer(self, self.scoring, GivenRows(X, examples, weights), given)
        resources = self._resources()
        request = Request(data.task, plan, start, part, scorer, resources.verbose)
        boosted, device = data.boost(request, resources)
        attributes = {
            "train_score_": np.array(boosted.train_scores),
            "validation_score_": np.array(boosted.validation_scores),
            "do_early_stopping_": plan.stopping is not None,
            "_random_seed": seed,
            "device_": device,
        }
        return Fit(boosted.model, attributes)

    def _read_validation(
        self, inputs: Inputs, data: TrainingSet, plan: Plan
    ) -> tuple[GivenRows, Partition]:
        classes = data.examples.classes
        if issparse(inputs.X):
            raise TypeError(
                "Gradient boosting does not support a sparse X_val; pass X_val.toarray()."
            )
        try:
            rows = read_further_rows(self, inputs, data.examples.schema, classes)
            if classes is not None and rows.y.max() == len(classes):
                raise ValueError("y has a label that is not in the training rows.")
            sample, _ = make_sample(rows.y, rows.weights)  # with no class weights, as scikit-learn
            part = partition_of(Shard(list(rows.table.blocks), sample, 0), boosting.VALIDATION)
            check_targets(plan.loss, lowest_target(part))
        except ValueError as error:
            raise ValueError(f"In the validation rows (X_val, y_val): {error}") from error
        return GivenRows(inputs.X, rows, rows.weights), part


def _warm_start(earlier: Mapping[str, Any], plan: Plan) -> Boosted:
    model = earlier["_model"]
    n_done = len(model.trees) // len(model.boosting.baseline)
    if plan.n_rounds < n_done:
        raise ValueError(
            f"With warm_start, max_iter={plan.n_rounds} must be at least n_iter_={n_done}. "
            "It is the total number of rounds, including those that the model already has."
        )
    if plan.loss.kind != model.boosting.loss:
        raise ValueError("With warm_start, loss must stay the same as in the first fit.")
    return Boosted(
        model, tuple(earlier["train_score_"].tolist()), tuple(earlier["validation_score_"].tolist())
    )


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class HistGradientBoostingClassifier(BaseBoosting, StagedClassifier):
    """Gradient-boosted decision trees for classification.

    Small trees are added in rounds, and each round corrects the errors that are left by those
    before it. On large data this is usually the most accurate model in histree. It accepts the
    parameters of scikit-learn's class of the same name. A given `random_state` produces exactly the
    same model on any device, with any number of threads and with any Dask partitioning.

    Parameters
    ----------
    loss : {"log_loss"}, default="log_loss"
        The loss to minimise. With two classes each round adds one tree; with more, it adds one for
        each class.
    {class_weight}
    {boosting}
    {reading}
    {resources}

    Attributes
    ----------
    {classes}
    {rounds}
    {attributes}

    See Also
    --------
    HistGradientBoostingRegressor : The same model for a numeric target.
    RandomForestClassifier : An average of independent trees, which needs less tuning.

    Examples
    --------
    >>> from histree import HistGradientBoostingClassifier
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> HistGradientBoostingClassifier().fit(X, y).score(X, y)
    1.0
    """

    loss: str = field(default="log_loss", kw_only=False)
    class_weight: Mapping[Any, float] | str | None = None

    def _loss(self, n_classes: int) -> Loss:
        kind = boosting.MULTINOMIAL_LOSS if n_classes > 2 else boosting.BINOMIAL_LOSS
        return parameters.option("loss", self.loss, {"log_loss": Loss("log_loss", kind)})


@built_in
@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class HistGradientBoostingRegressor(BaseBoosting, Regressor):
    """Gradient-boosted decision trees for regression.

    Small trees are added in rounds, and each round corrects the errors that are left by those
    before it. On large data this is usually the most accurate model in histree. It accepts the
    parameters of scikit-learn's class of the same name. A given `random_state` produces exactly the
    same model on any device, with any number of threads and with any Dask partitioning.

    Parameters
    ----------
    loss : str, default="squared_error"
        The loss to minimise, which decides what the model predicts.

        - "squared_error": the mean.
        - "absolute_error": the median, which resists outliers.
        - "quantile": the quantile that `quantile` sets.
        - "poisson": the mean of counts. Targets must not be negative.
        - "gamma": the mean of skewed amounts. Targets must be above 0.

        With "poisson" and "gamma", the trees add up to the logarithm of the prediction.
    quantile : float, default=None
        The quantile to predict with ``loss="quantile"``, between 0 and 1. For example, 0.9 predicts
        a value that 90% of targets fall below.
    {boosting}
    {reading}
    {resources}

    Attributes
    ----------
    {rounds}
    {attributes}

    See Also
    --------
    HistGradientBoostingClassifier : The same model for class labels.
    RandomForestRegressor : An average of independent trees, which needs less tuning.

    Examples
    --------
    >>> from histree import HistGradientBoostingRegressor
    >>> X, y = [[0], [1], [4], [5]] * 20, [1, 1, 8, 8] * 20
    >>> model = HistGradientBoostingRegressor().fit(X, y)
    >>> model.predict([[0], [5]]).round(1).tolist()
    [1.0, 8.0]
    """

    loss: str = field(default="squared_error", kw_only=False)
    quantile: float | None = None

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """Yield the predictions after each boosting round, to see how they improve.

        Parameters
        ----------
        X
            As for `predict`, except that Dask collections are not supported.
        """
        return each_stage(self, X, lambda predictor, scores: predictor.values_of(scores).ravel())

    def _loss(self, n_classes: int) -> Loss:
        loss = parameters.option("loss", self.loss, _TARGET_LOSSES)
        if self.loss == "quantile":
            return loss._replace(quantile=parameters.fraction("quantile", self.quantile))
        return loss
