"""All that a fit has learned."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from histree.data.outputs import Classes, class_width, count_class_outputs
from histree.data.schema import Schema
from histree.model.rules import RuleSet
from histree.tree.packed import PackedTrees
from histree.tree.structure import Tree
from histree_kernels.criteria import Criterion


class MismatchError(ValueError):
    """The parts of a model do not belong together."""


class Boosting(NamedTuple):
    """How boosted trees predict. Each round has a tree for each output, and they lie in turn."""

    loss: int  # SQUARED_LOSS or one of its kin, which tells what a score stands for
    baseline: tuple[float, ...]  # by output: the score before any tree


def count_outputs(n_classes: int) -> int:
    """Return the number of scores that boosting keeps for a row. A regression has 0 classes."""
    return n_classes if n_classes > 2 else 1


@dataclass(frozen=True, eq=False)
class Model:
    """One tree or an ensemble, with the columns that it reads and the classes it names.

    It never changes, so whoever holds it is safe from a refit in another thread.
    """

    schema: Schema  # the columns of X, and their categories
    classes: Classes  # the sorted labels; None for regression
    criterion: Criterion  # what the trees' impurities measure
    trees: tuple[Tree, ...]  # all treat missing values alike
    weights: tuple[float, ...] | None = None  # of each tree's vote, under AdaBoost
    boosting: Boosting | None = None  # if the trees' values add up to scores
    has_weights: bool = False  # whether the fit's rows weighed differently, by sample or by class
    rule_set: RuleSet | None = None  # if rules predict. The one tree is then a root, of all rows

    def __post_init__(self) -> None:
        """Refuse trees of another fit, by which a kernel would read past the table."""
        n_features = len(self.schema.features)
        n_values = 1 if self.classes is None else class_width(self.classes)
        n_outputs = count_class_outputs(self.classes)
        if self.classes is None and self.trees:
            n_outputs = self.n_outputs
        if self.boosting is not None:
            if count_outputs(n_values) != len(self.boosting.baseline):
                raise MismatchError(
                    f"The number of classes, {n_values:,}, does not match the model's trees. Its "
                    "fitted attributes were changed; fit it again."
                )
            n_values = 1
        for tree in self.trees:
            if (tree.n_features, *tree.value.shape[1:]) != (n_features, n_outputs, n_values):
                raise MismatchError(
                    f"The model has {n_features:,} features and {n_outputs * n_values:,} classes "
                    f"or outputs, but one of its trees has {tree.n_features:,} and "
                    f"{tree.value[0].size:,}. Its fitted attributes were changed; fit it again."
                )
        if self.weights is not None and len(self.weights) != len(self.trees):
            raise MismatchError(
                f"The model has {len(self.trees):,} trees but {len(self.weights):,} estimator "
                "weights; it needs one weight for each tree."
            )

    @property
    def tree(self) -> Tree:
        """The only tree."""
        (tree,) = self.trees
        return tree

    @property
    def n_outputs(self) -> int:
        """The number of columns of y."""
        return self.trees[0].n_outputs

    @property
    def blends_leaves(self) -> bool:
        """Whether a prediction may be anything but the value of one node."""
        return len(self.trees) > 1 or self.trees[0].spreads_missing

    @cached_property
    def packed(self) -> PackedTrees:
        """The trees as the kernels that blend leaves read them."""
        return PackedTrees(self.trees)

    @cached_property
    def packed_outputs(self) -> list[PackedTrees]:
        """The same for the boosted trees of each output."""
        assert self.boosting is not None
        step = len(self.boosting.baseline)
        return [PackedTrees(self.trees[k::step]) for k in range(step)]
