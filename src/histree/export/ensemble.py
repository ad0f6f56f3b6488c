"""Any model as a list of described trees, for the exports that also take ensembles."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from histree.export.description import Description, check_estimator, name_features, plain_labels
from histree.model.fitted import Model


@dataclass(frozen=True)
class Ensemble:
    """A Model of one tree or many, with the names that its features are to go by."""

    model: Model  # which tells how the trees' values become a prediction
    names: list[str]  # of the features

    @classmethod
    def of(cls, estimator: Any, feature_names: Any = None) -> Self:
        """Describe the Model of what a user passed, which may be any fitted estimator."""
        check_estimator(estimator, takes_ensembles=True)
        snapshot = copy.copy(estimator)  # which a fit in another thread cannot change
        return cls(snapshot._fitted_model(), name_features(snapshot, feature_names))

    @cached_property
    def classes(self) -> list[Any]:
        """The labels as Python's own objects; none for regression or for several outputs."""
        return plain_labels(self.model.classes)

    @cached_property
    def members(self) -> list[Description]:
        """Each tree alone. A gradient-boosted one is a regression tree, whatever the loss."""
        classes = self.model.classes if self.model.boosting is None else None
        alone = replace(self.model, trees=(), classes=classes, weights=None, boosting=None)
        return [Description(replace(alone, trees=(tree,)), self.names) for tree in self.model.trees]

    def refuse_oblique(self, what: str, advice: str) -> None:
        """Raise for an export that knows only tests of one feature."""
        if any(tree._is_oblique for tree in self.model.trees):
            raise ValueError(
                f"{what} is not supported for oblique trees, which split on sums of features. "
                f"{advice}"
            )

    def refuse_several_outputs(self, what: str) -> None:
        """Raise for an export that can give only one."""
        if self.model.n_outputs > 1:
            raise ValueError(
                f"{what} supports only a model with one output, but this one has "
                f"{self.model.n_outputs:,}."
            )
