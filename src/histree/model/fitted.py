"""All that a fit has learned."""

from dataclasses import dataclass
from functools import cached_property

from histree.data.schema import Schema
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion
from histree_kernels.records import Array


class MismatchError(ValueError):
    """The parts of a model do not belong together."""


@dataclass(frozen=True, eq=False)
class Model:
    """One tree or a weighted ensemble, with the columns that it reads and the classes it names.

    It never changes, so whoever holds it is safe from a refit in another thread.
    """

    schema: Schema  # the columns of X, and their categories
    classes: Array | None  # the sorted labels; None for regression
    criterion: Criterion  # what the trees' impurities measure
    trees: tuple[Tree, ...]  # all treat missing values alike
    # Of each tree in a sum; None for their mean. Prediction reads them. No estimator sets them, so
    # the file format and the exports have no place for them.
    weights: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        """Refuse trees of another fit, by which a kernel would read past the table."""
        n_features = len(self.schema.features)
        n_values = 1 if self.classes is None else len(self.classes)
        for tree in self.trees:
            if tree.n_features != n_features or tree.max_n_classes != n_values:
                raise MismatchError(
                    f"The model has {n_features:,} features and {n_values:,} classes or outputs, "
                    f"but a tree of {tree.n_features:,} and {tree.max_n_classes:,}. Its fitted "
                    "attributes were changed; fit it again."
                )
        if self.weights is not None and len(self.weights) != len(self.trees):
            raise MismatchError(f"{len(self.trees):,} trees have {len(self.weights):,} weights.")

    @property
    def tree(self) -> Tree:
        """The only tree."""
        (tree,) = self.trees
        return tree

    @property
    def blends_leaves(self) -> bool:
        """Whether a prediction may be anything but the value of one node."""
        return len(self.trees) > 1 or self.weights is not None or self.trees[0].spreads_missing

    @cached_property
    def packed(self) -> PackedTrees:
        """The trees as the kernels that blend leaves read them."""
        return PackedTrees(self.trees, self.weights)
