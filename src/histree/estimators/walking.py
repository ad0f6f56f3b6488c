"""What a model of one tree does to walk rows down it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix

from histree.data.arrays import to_host, working_beside
from histree.data.lazy import is_collection, refuse_collections
from histree.estimators.fitted import Model
from histree.estimators.on_cluster import predict_lazily
from histree.tree.paths import paths_to
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array


class Walking(Model):
    """The methods that read one fitted tree."""

    if TYPE_CHECKING:
        tree_: Tree
        _criterion: Criterion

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
        if is_collection(X):
            return predict_lazily(self, "apply", X)
        fitted = self._predictor()
        with working_beside(X):
            return fitted.leaves(fitted.read(X))[0]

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
        fitted = self._predictor()
        with working_beside(X):
            return paths_to(fitted.trees[0], to_host(fitted.leaves(fitted.read(X))[0]))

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

    def _trees_in(self, state: Mapping[str, Any]) -> list[Tree]:
        return [state["tree_"]]
