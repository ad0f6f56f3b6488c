"""All that a prediction needs of a model, taken from it at one moment."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from histree.data.arrays import look_up
from histree.data.features import read_features
from histree.data.lazy import refuse_collections
from histree.data.schema import Schema
from histree.data.table import Table
from histree.data.unknown import UnknownPolicy
from histree.dispatch.devices import apply_tree, mean_values
from histree.tree.packed import cached_pack
from histree.tree.structure import Tree
from histree_kernels.records import Array


@dataclass(frozen=True)
class Predictor:
    """The columns, classes and trees of one fit. Another thread may refit the model meanwhile."""

    model: object  # only to name it, and to keep its packed trees for as long as it lives
    schema: Schema
    classes: Array | None
    trees: list[Tree]
    n_jobs: int | None
    unknown_policy: UnknownPolicy

    def __post_init__(self) -> None:
        """Refuse fitted attributes that were replaced by those of another fit."""
        wanted = len(self.schema.features), 1 if self.classes is None else len(self.classes)
        for tree in self.trees:
            if (tree.n_features, tree.max_n_classes) != wanted:
                raise ValueError(
                    f"This {type(self.model).__name__} has {wanted[0]:,} features and "
                    f"{wanted[1]:,} classes or outputs, but a tree of {tree.n_features:,} and "
                    f"{tree.max_n_classes:,}. Its fitted attributes were changed; fit it again."
                )

    def read(self, X: ArrayLike) -> Table:
        """Read rows as the fit did."""
        refuse_collections("This method", X)
        return read_features(X, self.schema, type(self.model).__name__, self.unknown_policy)

    def leaves(self, table: Table) -> list[Any]:
        """Return, for each tree, the node at which each row comes to rest."""
        return [apply_tree(tree, table, self.n_jobs) for tree in self.trees]

    def values(self, table: Table) -> Array:
        """Return each row's class shares, or a column of means."""
        if self._blends:
            return mean_values(cached_pack(self.model, self.trees), table, self.n_jobs)
        return look_up(self.trees[0].value[:, 0], *self.leaves(table))

    def positions(self, table: Table) -> Array:
        """Return the position of each row's class."""
        if self._blends:
            return self.trees[0]._first_best(self.values(table))
        return look_up(self.trees[0]._majority, *self.leaves(table))

    @property
    def _blends(self) -> bool:
        """Whether a row may reach more than one leaf."""
        return len(self.trees) > 1 or self.trees[0].spreads_missing
