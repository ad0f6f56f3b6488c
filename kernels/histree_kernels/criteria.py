"""The registry of split criteria.

A criterion is a row of CRITERIA, the module ``cpu/criteria/<name>.py`` and the header
``cuda/criteria/<name>.cuh``. Each kernel is compiled for one criterion, and holds no code of the
others. docs/internals/extending.md has the steps to add one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any


class Statistics(Enum):
    """What a criterion sums over the rows on one side of a cut, beside their number and weight."""

    CLASS_WEIGHTS = auto()
    TARGET_SUM = auto()  # of weight x target
    TARGET_SUM_AND_SQUARES = auto()  # and of weight x target**2
    EVENT_SUM = auto()  # of weight x target, measured from 0: an exposure times a rate
    SORTED_TARGETS = auto()  # no sum will do, so neither histograms nor a GPU can serve it
    BRANCH_WEIGHTS = auto()  # like classes, but a row's label is the branch that a split gave it


@dataclass(frozen=True, eq=False)
class Criterion:
    """What the Python code must know of a criterion. Kernels can read its FLAGS."""

    name: str  # of its module and its header
    statistics: Statistics
    options: tuple[str, ...] = ()  # the values of CART's parameter `criterion` that pick it
    # For classes: the impurity of each row of a matrix of class shares. Subtree raising moves rows
    # between finished nodes, and needs it outside any kernel.
    impurity_of_shares: Callable[[Any], Any] | None = None
    # For targets: whether a node's impurity is their standard deviation, and not their variance.
    is_deviation: bool = False
    takes_logarithms: bool = False  # which makes a score cost several times as much
    label: str | None = None  # of the impurity in pictures, if that is not the name
    stored_as: str | None = None  # in saved models, if that is not the name; it never changes

    @cached_property
    def is_regression(self) -> bool:
        """Whether it judges targets."""
        return self.statistics not in (Statistics.CLASS_WEIGHTS, Statistics.BRANCH_WEIGHTS)

    @cached_property
    def sums_squares(self) -> bool:
        """Whether a sums vector ends with the sum of the targets' squares."""
        return self.statistics is Statistics.TARGET_SUM_AND_SQUARES

    @cached_property
    def is_rate(self) -> bool:
        """Whether targets are rates, and a node's impurity is half their mean Poisson deviance."""
        return self.statistics is Statistics.EVENT_SUM

    @cached_property
    def is_median(self) -> bool:
        """Whether a node's value is the median, and its impurity the mean distance from that."""
        return self.statistics is Statistics.SORTED_TARGETS

    @cached_property
    def counts_branches(self) -> bool:
        """Whether it judges how well a test mimics a split."""
        return self.statistics is Statistics.BRANCH_WEIGHTS

    def __reduce__(self) -> tuple[Any, ...]:
        return criterion_named, (self.name,)


FLAGS = "is_regression", "is_deviation", "sums_squares", "is_rate", "is_median", "counts_branches"


def _entropy(shares: Any) -> Any:
    from scipy.special import entr  # here, so that a process that only compiles need not load it

    return (entr(shares) / math.log(2)).sum(axis=1)


CRITERIA = (
    Criterion(
        "gini",
        Statistics.CLASS_WEIGHTS,
        options=("gini",),
        impurity_of_shares=lambda shares: (shares * (1 - shares)).sum(axis=1),
    ),
    Criterion(
        "entropy",
        Statistics.CLASS_WEIGHTS,
        options=("entropy", "log_loss"),
        impurity_of_shares=_entropy,
        takes_logarithms=True,
    ),
    Criterion(
        "squared_error",
        Statistics.TARGET_SUM,
        options=("squared_error", "friedman_mse"),
        stored_as="variance",
    ),
    Criterion("poisson", Statistics.EVENT_SUM, options=("poisson",), takes_logarithms=True),
    Criterion("absolute_error", Statistics.SORTED_TARGETS, options=("absolute_error",)),
    Criterion(
        "standard_deviation", Statistics.TARGET_SUM_AND_SQUARES, is_deviation=True, label="std"
    ),
    Criterion("agreement", Statistics.BRANCH_WEIGHTS),
)


def criterion_named(name: str) -> Criterion:
    """Return a row of the registry."""
    for criterion in CRITERIA:
        if criterion.name == name:
            return criterion
    raise ValueError(f"There is no criterion {name!r}; there are {[c.name for c in CRITERIA]}.")


# Those that an algorithm or a function of `ops` always uses.
GINI = criterion_named("gini")
ENTROPY = criterion_named("entropy")
SQUARED_ERROR = criterion_named("squared_error")
STANDARD_DEVIATION = criterion_named("standard_deviation")
AGREEMENT = criterion_named("agreement")
