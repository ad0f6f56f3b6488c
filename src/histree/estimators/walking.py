"""What a model of one tree does to walk rows down it."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix

from histree import parameters
from histree.cluster.collection import is_collection, refuse_collections
from histree.data.arrays import look_up, to_host, working_beside
from histree.data.table import Table
from histree.dispatch.devices import apply_tree, mean_values
from histree.estimators.fitted import Model
from histree.estimators.on_cluster import predict_lazily
from histree.tree.grove import cached_grove
from histree.tree.paths import paths_to
from histree.tree.structure import Tree
from histree_kernels.records import Array


class Walking(Model):
    """The methods that read one fitted tree."""

    if TYPE_CHECKING:
        tree_: Tree
        _criterion: int

    def apply(self, X: ArrayLike, check_input: bool = True) -> Array:
        """Return the leaf that each row reaches.

        Under ``missing="fractional"``, a row that lacks a value follows the heaviest branch. Under
        ``"surrogate"``, one that nothing decides stays at a split whose sides weigh the same.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Positions in the arrays of ``tree_``.
        """
        tree, n_jobs = self._fitted_tree(), parameters.job_count(self.n_jobs)
        if is_collection(X):
            return predict_lazily(self, "apply", X, np.intp)
        with working_beside(X):
            return apply_tree(tree, self._read_features(X, self._schema), n_jobs)

    def decision_path(self, X: ArrayLike, check_input: bool = True) -> csr_matrix:
        """Return the nodes that each row passes through, on its way to the leaf of `apply`.

        Parameters
        ----------
        X, check_input
            As for `predict`.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            1 where a row passes through a node. It is on the host, wherever X is.
        """
        refuse_collections("decision_path", X)
        return paths_to(self._fitted_tree(), to_host(self.apply(X)))

    def get_depth(self) -> int:
        """Return the number of splits on the longest path."""
        return self._fitted_tree().max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self._fitted_tree().n_leaves

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the drop in impurity that the splits bring."""
        return self._fitted_tree().compute_feature_importances()

    def _fitted_tree(self) -> Tree:
        self._check_fitted()
        return self.tree_

    def _predict_values(self, X: ArrayLike) -> Array:
        self._check_fitted()
        return self._values_of(self._read_features(X, self._schema))

    def _values_of(self, table: Table) -> Array:
        tree, n_jobs = self.tree_, parameters.job_count(self.n_jobs)
        if tree.spreads_missing:
            return mean_values(cached_grove(self, [tree]), table, n_jobs)
        return look_up(tree.value[:, 0], apply_tree(tree, table, n_jobs))

    def _predict_positions(self, X: ArrayLike) -> Array:
        tree = self._fitted_tree()
        if tree.spreads_missing:
            return tree._first_best(self._predict_values(X))
        return look_up(tree._majority, self.apply(X))
