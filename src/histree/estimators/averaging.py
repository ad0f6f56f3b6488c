"""What a fitted forest does with its trees."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, hstack

from histree.data.arrays import to_host, working_beside
from histree.data.lazy import is_collection, refuse_collections
from histree.estimators.fitted import Model
from histree.estimators.on_cluster import predict_lazily
from histree.estimators.single_tree import BaseTree
from histree.tree.paths import paths_to
from histree.tree.structure import Tree
from histree_kernels.records import Array


class Averaging(Model):
    """The methods that read many fitted trees."""

    if TYPE_CHECKING:
        estimators_: list[BaseTree]

    def apply(self, X: ArrayLike) -> Array:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
        """
        if is_collection(X):
            return predict_lazily(self, "apply", X)
        fitted = self._predictor()
        with working_beside(X):
            return np.stack(fitted.leaves(fitted.read(X)), axis=1)

    def decision_path(self, X: ArrayLike) -> tuple[csr_matrix, Array]:
        """Return the nodes that each row passes through, in every tree.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            1 where a row passes through a node.
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            Tree i has the columns from ``n_nodes_ptr[i]`` up to ``n_nodes_ptr[i + 1]``.
        """
        refuse_collections("decision_path", X)
        fitted = self._predictor()
        with working_beside(X):
            leaves = map(to_host, fitted.leaves(fitted.read(X)))
            paths = list(map(paths_to, fitted.trees, leaves))
        return hstack(paths, "csr"), np.cumsum([0, *(tree.node_count for tree in fitted.trees)])

    def __len__(self) -> int:
        return len(self._trees())

    def __bool__(self) -> bool:  # or `if model` would ask an unfitted one for its length
        return True

    def __getitem__(self, index: Any) -> Any:
        self._check_fitted()
        return self.estimators_[index]

    def __iter__(self) -> Iterator[BaseTree]:
        self._check_fitted()
        return iter(self.estimators_)

    @property
    def feature_importances_(self) -> Array:
        """The mean of the trees' importances, over those that have a split."""
        totals: Array = np.sum(
            [tree.compute_feature_importances() for tree in self._trees()], axis=0
        )
        return totals / totals.sum() if totals.any() else totals

    def _trees(self) -> list[Tree]:
        self._check_fitted()
        return self._trees_in(vars(self))

    def _trees_in(self, state: Mapping[str, Any]) -> list[Tree]:
        """Return the trees, checked, since users join and trim `estimators_`."""
        members = [vars(model) for model in state["estimators_"]]
        if not members:
            raise ValueError("estimators_ is empty, so the forest has no trees.")
        for i, member in enumerate(members):
            if not _suits(member, state, members[0]):
                raise ValueError(
                    f"estimators_[{i}] does not suit this forest. It must be a fitted histree tree "
                    "with the columns, categories and classes of the forest, and the `missing` "
                    "of its first tree."
                )
        return [member["tree_"] for member in members]


def _suits(member: Mapping[str, Any], forest: Mapping[str, Any], first: Mapping[str, Any]) -> bool:
    classes, own_classes = member.get("classes_", ()), forest.get("classes_", ())
    return (
        "tree_" in member
        and "_schema" in member
        and member["_schema"].agrees_with(forest["_schema"])
        and (classes is own_classes or np.array_equal(classes, own_classes))
        and member["tree_"].spreads_missing == first["tree_"].spreads_missing
    )
