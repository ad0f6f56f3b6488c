"""Read the parameter `scoring`."""

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

from sklearn.metrics import check_scoring, get_scorer

_MADE = type(get_scorer("accuracy"))  # what `make_scorer` returns


class Recipe(NamedTuple):
    """The arguments that `make_scorer` was given."""

    metric: Callable[..., Any]  # of the true and the predicted values
    method: str  # the first of its response methods that a tree has
    options: dict[str, Any]  # for the metric
    sign: int  # -1 if the metric is a loss


class Scorer(NamedTuple):
    """A scorer, and what is known of it."""

    name: str  # for messages
    call: Callable[..., Any]  # with an estimator, X and y
    recipe: Recipe | None  # None for a plain callable, which may do anything with its arguments

    @property
    def takes_weights(self) -> bool:
        """Whether it has the parameter `sample_weight`, which is what a grid search goes by."""
        function = self.call if self.recipe is None else self.recipe.metric
        return "sample_weight" in signature(function).parameters


def read_scorer(scoring: Any) -> Scorer:
    """Return the scorer that a name, an object of `make_scorer` or a callable stands for."""
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            "scoring must be the name of one scorer, or a callable that takes an estimator, X and "
            f"y, not {scoring!r}."
        )
    scorer = get_scorer(scoring) if isinstance(scoring, str) else check_scoring(scoring=scoring)
    if type(scorer) is not _MADE:
        return Scorer(repr(scoring), scorer, None)
    # scikit-learn has no public way to ask a scorer what it computes.
    methods = scorer._response_method
    methods = [methods] if isinstance(methods, str) else methods
    method = next((name for name in methods if name != "decision_function"), methods[0])
    recipe = Recipe(scorer._score_func, method, scorer._kwargs, scorer._sign)
    return Scorer(repr(scoring), scorer, recipe)
