"""Pruners, which cut a grown tree back so that it is smaller and overfits less.

Pass a pruner, or its name, as a tree's ``pruning`` parameter, or to the ``prune`` method of a
fitted tree. If you are unsure which to use, start with `CostComplexity`.
"""

from histree.pruning.cost_complexity import CostComplexity
from histree.pruning.error_based import ErrorBased
from histree.pruning.estimates import MinimumError, Pessimistic
from histree.pruning.reduced_error import ReducedError
from histree.pruning.simplifying import Manual, MergeLeaves
from histree.pruning.table import PruningTable

__all__ = [
    "CostComplexity",
    "ErrorBased",
    "Manual",
    "MergeLeaves",
    "MinimumError",
    "Pessimistic",
    "PruningTable",
    "ReducedError",
]


def __dir__() -> list[str]:
    return __all__
