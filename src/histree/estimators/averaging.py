"""What a fitted forest does with its trees."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, hstack

from histree import parameters
from histree.cluster.collection import is_collection, refuse_collections
from histree.data.arrays import to_host, working_beside
from histree.dispatch.devices import apply_tree, mean_values
from histree.estimators.base import BaseTree
from histree.estimators.fitted import Model
from histree.estimators.on_cluster import predict_lazily
from histree.tree.grove import cached_grove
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
        trees, n_jobs = self._trees(), parameters.job_count(self.n_jobs)
        if is_collection(X):
            return predict_lazily(self, "apply", X, np.intp, np.arange(len(trees)))
        with working_beside(X):
            table = self._read_features(X, self._schema)
            return np.stack([apply_tree(tree, table, n_jobs) for tree in trees], axis=1)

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
        trees, leaves = self._trees(), to_host(self.apply(X))
        paths = [paths_to(tree, leaves[:, i].copy()) for i, tree in enumerate(trees)]
        return hstack(paths, "csr"), np.cumsum([0, *(tree.node_count for tree in trees)])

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
        """Return the trees. Users join and trim `estimators_`, and kernels check no index."""
        self._check_fitted()
        if len(self.estimators_) == 0:
            raise ValueError("estimators_ is empty, so the forest has no trees.")
        for i, model in enumerate(self.estimators_):
            if not self._suits(vars(model)):
                raise ValueError(
                    f"estimators_[{i}] does not suit this forest. It must be a fitted histree tree "
                    "with the columns, levels and classes of the forest, and the `missing` of its "
                    "first tree."
                )
        return [model.tree_ for model in self.estimators_]

    def _suits(self, member: Mapping[str, Any]) -> bool:
        schema = member.get("_schema")
        classes, own_classes = member.get("classes_", ()), vars(self).get("classes_", ())
        return (
            "tree_" in member
            and (schema is self._schema or schema == self._schema)
            and (classes is own_classes or np.array_equal(classes, own_classes))
            and member["tree_"].spreads_missing == self.estimators_[0].tree_.spreads_missing
        )

    def _predict_values(self, X: ArrayLike) -> Array:
        grove, n_jobs = cached_grove(self, self._trees()), parameters.job_count(self.n_jobs)
        return mean_values(grove, self._read_features(X, self._schema), n_jobs)

    def _predict_positions(self, X: ArrayLike) -> Array:
        shares = self._predict_values(X)
        return self.estimators_[0].tree_._first_best(shares)
