"""What the grower asks of an algorithm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from histree.growing.category_tables import SumRows
from histree.growing.found_splits import FoundSplits
from histree.growing.shortlist import BoundedBatch, reaching
from histree.tree.structure import Tree
from histree_kernels.records import Array, SplitParams

REJECTED = -math.inf  # the merit of a split that must not be made

HighestValues = Callable[[Array, Array], Array]  # a Backend's `highest_values`
# Takes some NODEs and what sums their rows by category. Returns their candidates.
GroupCategories = Callable[[Array, SumRows, SplitParams], FoundSplits]


class CandidateBatch(NamedTuple):
    """The candidates of some nodes, and what else may bear on their merit."""

    splits: Array  # CANDIDATE
    nodes: Array  # NODE, of which a candidate's `node` is a position
    params: SplitParams  # of the search that found them
    n_categories: Array | None  # as in the Task
    n_entries: int  # at the root


class Merits(NamedTuple):
    """How good each candidate is, beside the others of its node."""

    values: Array  # the highest wins; REJECTED for one that may not
    tolerances: Array | float  # one that is this close to the best ties with it


class Algorithm(ABC):
    """Chooses among candidates, stops and finishes. An instance holds only its own settings.

    It must be possible to make one with no arguments, which is how a GPU is tried out.
    """

    # Whether its choice needs each feature's best split. If not, the highest score must win, and
    # a backend may skip the features that cannot have it.
    needs_every_feature: ClassVar[bool]
    # Whether categories that have an order are cut by a threshold, as numbers are.
    cuts_ordered_categories: ClassVar[bool]
    # Whether `may_split` stops at light nodes. If not, the grower does where rows are divided.
    limits_node_weight: ClassVar[bool] = False
    # Unless this is 0, each numeric feature is cut into so many bins of equal weight, which
    # `group_categories` takes as categories.
    n_equal_bins: int = 0

    def configure(self, params: SplitParams) -> SplitParams:
        """Set the fields by which kernels find the candidates that it wants."""
        return params._replace(scores_every_feature=self.needs_every_feature)

    @property
    def group_categories(self) -> GroupCategories | None:
        """What makes its candidates of categorical features, if the backends' kernels do not."""
        return None

    @abstractmethod
    def merits(self, batch: CandidateBatch) -> Merits:
        """Rate the candidates."""

    def shortlist(self, batch: BoundedBatch) -> Array:
        """Return CANDIDATEs among which `merits` picks as it would among all."""
        return reaching(batch, batch.features.bounds["lower"].max(axis=1))

    def may_split(self, nodes: Array, values: Array, params: SplitParams) -> Array | bool:
        """Return a mask of the new NODEs that pass its own limits, or True if it has none."""
        return True

    def finish(self, tree: Tree, highest_values: HighestValues) -> Tree:
        """Do what needs the whole tree."""
        return tree
