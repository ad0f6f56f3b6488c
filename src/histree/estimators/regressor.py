"""CART for quantities."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from histree import parameters
from histree.data.arrays import look_up, to_host
from histree.data.targets import read_targets
from histree.estimators.base import BaseTree
from histree_kernels.records import Array


class DecisionTreeRegressor(RegressorMixin, BaseTree):
    """A CART regressor: the tree that a search of every threshold would grow.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse"}, default="squared_error"
        The impurity that splits reduce. The two are the same.
    splitter : {"best", "hist", "random"}, default="best"
        "best" finds the best of all thresholds. "hist" tries only the edges of the bins, and
        "random" one random threshold for each feature.
    max_depth : int, default=None
        The most splits on a path.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs to be split. A float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf. A float is a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features each node draws at random; a float is a fraction. If all that it drew
        are constant there, it draws on until one is not.
    random_state : int, RandomState or None, default=None
        Seeds `max_features` and the "random" splitter. Ties are never broken at random.
    max_leaf_nodes : int, default=None
        The most leaves. The splits that gain most are made first.
    min_impurity_decrease : float, default=0.0
        The least drop in impurity, times the node's share of the total weight, worth a split.
    ccp_alpha : float, default=0.0
        Not supported: any other value is refused.
    monotonic_cst : None
        Not supported: any other value is refused.
    max_bins : int, default=255
        Bins for each feature, from 2 to 255. With "best" it changes the speed, never the tree.
    n_jobs : int, default=None
        Threads. None means the cores that the process may use, up to ``OMP_NUM_THREADS``;
        -1 means all of them, -2 all but one, and so on. It never changes the tree.
    device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
        Where to fit; the tree is the same. "auto" uses a card if the data is on it or the fit
        would be faster there. Prediction runs, and leaves its result, where its input is.
    verbose : int or bool, default=0
        Whether to tell which device was chosen and why, and to show progress on long fits.

    Attributes
    ----------
    tree_ : Tree
        The nodes, as flat arrays under scikit-learn's names.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the drop in impurity.
    device_ : str
        The device that grew the tree: "cpu" or "cuda:N".
    max_features_ : int
        The number that `max_features` stood for.
    n_features_in_ : int
        The number of features at fit.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X was a frame whose column names are all text.
    n_outputs_ : int
        Always 1.

    Examples
    --------
    >>> from histree import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[0], [1], [4], [5]], [1, 2, 7, 9])
    >>> model.predict([[2], [3]]).tolist()
    [1.5, 8.0]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        max_bins: int = 255,
        n_jobs: int | None = None,
        device: str = "auto",
        verbose: int = 0,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.max_bins = max_bins
        self.n_jobs = n_jobs
        self.device = device
        self.verbose = verbose

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            Numbers, which are read in place. NaN and null are missing; infinity is a value.
        y : array-like of shape (n_samples,)
            Finite targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A row of weight 0 is left out.
        check_input : bool, default=True
            Accepted for scikit-learn's sake. Input is always checked.

        Returns
        -------
        self
        """
        criterion = parameters.option("criterion", self.criterion, parameters.TARGET_CRITERIA)
        self._fit((X, y, sample_weight), criterion)
        return self

    def _read_targets(
        self, y: Any, weights: Array | None, n_rows: int
    ) -> tuple[Array, Array | None, Array | None]:
        return read_targets(y, n_rows), weights, None

    def predict(self, X: ArrayLike, check_input: bool = True) -> Array:
        """Predict the mean target in each row's leaf.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows. A frame's columns are matched by name.
        check_input : bool, default=True
            Accepted for scikit-learn's sake. Input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,)
            Weighted means.
        """
        leaves = self.apply(X)
        return look_up(self.tree_.value[:, 0, 0], leaves)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of `predict` on X, on any device, against y."""
        predicted, weights = to_host(self.predict(X)), to_host(sample_weight)
        return float(r2_score(to_host(y), predicted, sample_weight=weights))
