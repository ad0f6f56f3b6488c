"""What every single-tree estimator does: fit through the grower, and walk rows down the tree."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from histree import parameters
from histree.data.arrays import to_host, working_beside
from histree.data.features import read_features, read_training_features
from histree.data.table import Table
from histree.data.weights import make_sample, read_weights
from histree.dispatch.devices import apply_tree
from histree.dispatch.fitting import fit_tree, read_input
from histree.estimators.progress import report_progress
from histree.growing.task import Task
from histree.tree import Tree
from histree_kernels.cpu.predict import trace_paths
from histree_kernels.records import RANDOM, UNLIMITED, Array, Rules, Sample


class BaseTree(BaseEstimator):
    """The base of the estimators that hold one tree."""

    splitter: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: float | str | None
    random_state: int | np.random.RandomState | None
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    monotonic_cst: None
    max_bins: int
    n_jobs: int | None
    device: str
    verbose: int

    tree_: Tree
    n_features_in_: int

    def apply(self, X: ArrayLike, check_input: bool = True) -> Array:
        """Return the leaf that each row reaches.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows. A frame's columns are matched by name.
        check_input : bool, default=True
            Accepted for scikit-learn's sake. Input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,)
            Positions in the arrays of ``tree_``.
        """
        tree = self._fitted_tree()
        with working_beside(X):
            return apply_tree(tree, self._read_like_fit(X), parameters.job_count(self.n_jobs))

    def decision_path(self, X: ArrayLike, check_input: bool = True) -> csr_matrix:
        """Return the nodes that each row passes through.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows. A frame's columns are matched by name.
        check_input : bool, default=True
            Accepted for scikit-learn's sake. Input is always checked.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            1 where a row passes through a node. It is on the host, wherever X is.
        """
        leaves, tree = to_host(self.apply(X)), self.tree_
        row_starts = np.concatenate([[0], np.cumsum(tree._depths[leaves] + 1)])
        paths = np.empty(row_starts[-1], np.intp)
        trace_paths(tree.parent, leaves, row_starts, paths)
        return csr_matrix((np.ones_like(paths), paths, row_starts), (len(leaves), tree.node_count))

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read_targets(
        self, y: Any, weights: Array | None, n_rows: int
    ) -> tuple[Array, Array | None, Array | None]:
        """Return what a Sample predicts, the rows' final weights, and the classes if any."""
        raise NotImplementedError

    def _read(self, X: Any, y: Any, weights: Any) -> tuple[Table, Sample, float, Array | None]:
        table = read_training_features(X)
        weights = None if weights is None else read_weights(weights, table.n_rows)
        y, weights, classes = self._read_targets(y, weights, table.n_rows)
        return table, *make_sample(y, weights), classes

    def _fit(self, inputs: tuple[Any, Any, Any], criterion: int) -> None:
        table, sample, weight_unit, classes = read_input(self._read, inputs, self.device)
        rules = self._rules(table, sample, criterion, 0 if classes is None else len(classes))
        task = self._task(table, sample, rules)._replace(weight_unit=weight_unit)
        verbose = parameters.integer("verbose", self.verbose, 0)
        report = partial(report_progress, verbose, len(sample.rows))
        tree, device = fit_tree(task, self.device, parameters.job_count(self.n_jobs), report)

        state = {name: value for name, value in vars(self).items() if name != "feature_names_in_"}
        state |= {"tree_": tree, "device_": device, "max_features_": rules.max_features}
        state |= {"n_features_in_": table.n_features, "n_outputs_": 1}
        if table.names is not None:
            state["feature_names_in_"] = np.array(table.names, dtype=object)
        if classes is not None:
            state |= {"classes_": classes, "n_classes_": len(classes)}
        self.__dict__ = state  # in one step, so that Ctrl-C cannot leave half a model

    def _rules(self, table: Table, sample: Sample, criterion: int, n_classes: int) -> Rules:
        if self.monotonic_cst is not None:
            raise ValueError("monotonic_cst is not supported; leave it at None.")
        if parameters.real("ccp_alpha", self.ccp_alpha) != 0:
            raise ValueError("ccp_alpha is not supported; leave it at 0.")
        n_rows = len(sample.rows)
        max_depth = UNLIMITED if self.max_depth is None else self.max_depth
        leaf_rows = parameters.row_count("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        split_rows = parameters.row_count("min_samples_split", self.min_samples_split, 2, n_rows)
        return Rules(
            criterion=criterion,
            n_classes=n_classes,
            is_weighted=len(sample.weights) > 0,
            splitter=parameters.option("splitter", self.splitter, parameters.SPLITTERS),
            max_features=parameters.feature_count(self.max_features, table.n_features),
            max_depth=parameters.integer("max_depth", max_depth, 1),
            min_split_rows=max(split_rows, 2 * leaf_rows),
            min_leaf_rows=leaf_rows,
        )

    def _task(self, table: Table, sample: Sample, rules: Rules) -> Task:
        n_leaves, share = self.max_leaf_nodes, self.min_weight_fraction_leaf
        return Task(
            table,
            sample,
            rules,
            key=self._key(rules, table),
            max_bins=parameters.integer("max_bins", self.max_bins, 2, 255),
            min_weight_fraction_leaf=parameters.real("min_weight_fraction_leaf", share, 0.5),
            min_impurity_decrease=parameters.real(
                "min_impurity_decrease", self.min_impurity_decrease
            ),
            max_leaf_nodes=None
            if n_leaves is None
            else parameters.integer("max_leaf_nodes", n_leaves, 2),
        )

    def _key(self, rules: Rules, table: Table) -> int:
        """Return the seed of the random draws. A tree that makes none consumes no randomness."""
        draws = rules.splitter == RANDOM or rules.max_features < table.n_features
        if not draws and isinstance(self.random_state, int | None):
            return 0
        generator = check_random_state(self.random_state)
        return int(generator.randint(2**63, dtype=np.int64)) if draws else 0

    def _fitted_tree(self) -> Tree:
        if "tree_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self.tree_

    def _read_like_fit(self, X: ArrayLike) -> Table:
        names, model = vars(self).get("feature_names_in_"), type(self).__name__
        table = read_features(X, names)
        if table.n_features != self.n_features_in_:
            raise ValueError(
                f"X has {table.n_features} features, but {model} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if names is not None and table.names is None:
            problem = f"X does not have valid feature names, but {model} was fitted with"
            warnings.warn(f"{problem} feature names", stacklevel=4)
        if names is None and table.names is not None:
            problem = f"X has feature names, but {model} was fitted without"
            warnings.warn(f"{problem} feature names", stacklevel=4)
        return table
