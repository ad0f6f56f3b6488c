"""Predict by a Model. A walk costs less than a copy, so it runs where the rows are."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from histree.backends.cpu import predict as cpu_predict
from histree.backends.cuda import predict as cuda_predict
from histree.data.arrays import beside, look_up, to_host
from histree.data.features import read_features
from histree.data.lazy import refuse_collections
from histree.data.table import Table
from histree.data.unknown import UnknownPolicy
from histree.model.fitted import Model
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree_kernels.records import Array


@dataclass(frozen=True)
class Predictor:
    """A Model, and the parameters that bear on its predictions."""

    model: Model  # of one fit
    name: str  # the estimator's, for messages
    n_jobs: int | None  # threads
    unknown_policy: UnknownPolicy  # for categories that the fit did not see

    def read(self, X: ArrayLike) -> Table:
        """Read rows as the fit did."""
        refuse_collections("This method", X)
        return read_features(X, self.model.schema, self.name, self.unknown_policy, self.n_jobs)

    def leaves(self, table: Table) -> list[Any]:
        """Return, for each tree, the node at which each row comes to rest."""
        return [apply_tree(tree, table, self.n_jobs) for tree in self.model.trees]

    def values(self, table: Table) -> Array:
        """Return each row's class shares or means, for one output after another."""
        if self.model.blends_leaves:
            return mean_values(self.model.packed, table, self.n_jobs)
        tree = self.model.tree
        return look_up(tree._flat_values, apply_tree(tree, table, self.n_jobs))

    def class_positions(self, table: Table) -> Array:
        """Return the position of each row's class, with a column for each of several outputs."""
        first = self.model.trees[0]
        if self.model.blends_leaves:
            return first._first_best(self.values(table))
        return look_up(first._majority, apply_tree(first, table, self.n_jobs))


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Any:
    """Return the node at which each row comes to rest."""
    if table.is_on_device and tree._is_oblique:  # only the CPU has the kernel
        return beside(cpu_predict.apply_tree(tree, table.moved(to_host), n_jobs), table.blocks[0])
    if table.is_on_device:
        return cuda_predict.apply_tree(tree, table)
    return cpu_predict.apply_tree(tree, table, n_jobs)


def mean_values(packed: PackedTrees, table: Table, n_jobs: int | None) -> Any:
    """Return the mean of the values that some trees give each row."""
    return sum_values(packed, table, 0.0, packed.n_trees, n_jobs)


def sum_values(
    packed: PackedTrees, table: Table, first: float, divisor: int, n_jobs: int | None
) -> Any:
    """Add those values to `first`, in order, and divide the sum."""
    if table.is_on_device:
        return cuda_predict.sum_values(packed, table, first, divisor)
    return cpu_predict.sum_values(packed, table, first, divisor, n_jobs)
