"""The base of the estimators that hold their trees as `estimators_`."""

from collections.abc import Iterator, Mapping
from typing import Any

from histree.data.outputs import same_classes
from histree.estimators.base import Estimator
from histree.estimators.single_tree import BaseTree
from histree.tree.structure import Tree


class TreeEnsemble(Estimator):
    """A sequence of fitted trees."""

    estimators_: list[BaseTree]

    def __len__(self) -> int:
        return len(self._fitted_model().trees)

    def __bool__(self) -> bool:  # or `if model` would ask an unfitted one for its length
        return True

    def __getitem__(self, index: Any) -> Any:
        self._check_fitted()
        return self.estimators_[index]

    def __iter__(self) -> Iterator[BaseTree]:
        self._check_fitted()
        return iter(self.estimators_)

    def _trees_in(self, state: Mapping[str, Any]) -> tuple[Tree, ...]:
        """Return the trees, checked, since users join and trim `estimators_`."""
        members = [vars(member) for member in state["estimators_"]]
        if not members:
            raise ValueError("estimators_ is empty, so the forest has no trees.")
        for i, member in enumerate(members):
            if not _suits(member, state, members[0]):
                raise ValueError(
                    f"estimators_[{i}] is not compatible with this forest. It must be a fitted "
                    "histree tree with the same columns, categories, classes and outputs as the "
                    "forest, and the same value of the parameter missing as the first tree."
                )
        return tuple([member["tree_"] for member in members])


def _suits(member: Mapping[str, Any], forest: Mapping[str, Any], first: Mapping[str, Any]) -> bool:
    """Tell, from their attributes, whether a tree can predict together with a forest's first."""
    return (
        "tree_" in member
        and "_model" in member
        and member["_model"].schema.agrees_with(forest["_model"].schema)
        and same_classes(member.get("classes_", ()), forest.get("classes_", ()))
        and member["tree_"].n_outputs == forest["n_outputs_"]
        and member["tree_"].spreads_missing == first["tree_"].spreads_missing
    )
