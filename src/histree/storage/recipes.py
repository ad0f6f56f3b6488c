"""The pruners and splitters that parameters may hold, as a name and a constructor's arguments."""

import inspect
from typing import Any

from sklearn import model_selection

from histree import pruning
from histree.user_warnings import warn

PRUNERS: dict[str, type] = {
    "CostComplexity": pruning.CostComplexity,
    "ErrorBased": pruning.ErrorBased,
    "Manual": pruning.Manual,
    "MergeLeaves": pruning.MergeLeaves,
    "MinimumError": pruning.MinimumError,
    "Pessimistic": pruning.Pessimistic,
    "ReducedError": pruning.ReducedError,
}
SPLITTERS: dict[str, type] = {
    name: getattr(model_selection, name)
    for name in (
        *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold"),
        *("RepeatedKFold", "RepeatedStratifiedKFold"),
        *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"),
        *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
        *("PredefinedSplit", "TimeSeriesSplit"),
    )
}


def arguments_of(value: Any) -> dict[str, Any]:
    """Return the arguments that would make a pruner or a splitter again."""
    held = vars(value) | getattr(value, "cvargs", {})  # where repeated splitters keep n_splits
    # A pruner that an earlier release pickled by itself lacks the parameters that came later.
    parameters = inspect.signature(type(value)).parameters
    return {name: held.get(name, parameter.default) for name, parameter in parameters.items()}


def known_arguments(kind: type, arguments: dict[str, Any], names: Any) -> dict[str, Any]:
    """Leave out, with a warning, the arguments that only a later release takes."""
    if unknown := [name for name in arguments if name not in names]:
        warn(
            f"In this release {kind.__name__} has no parameters {unknown}, so their saved values "
            "are ignored. This does not affect predictions."
        )
    return {name: value for name, value in arguments.items() if name in names}


def construct(kind: type, arguments: dict[str, Any]) -> Any:
    """Make a pruner or a splitter. Parameters that were not stored take their defaults."""
    return kind(**known_arguments(kind, arguments, inspect.signature(kind).parameters))
