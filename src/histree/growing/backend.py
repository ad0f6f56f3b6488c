"""What the grower asks of a device. Every call takes an array of NODE records."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, Self

import numpy as np

from histree.growing.category_tables import CategoryTable, Histograms
from histree.growing.search_plan import Capabilities, SearchPlan
from histree.growing.shortlist import BoundedFeatures
from histree.growing.task import Root, Task
from histree_kernels.records import NODE, Array, Routing, SplitParams, n_rows_of

OnProgress = Callable[[float], object]  # is told how many more rows have reached a leaf


class NewNodes(NamedTuple):
    """Nodes that have rows but no id yet."""

    nodes: Array  # NODE
    values: Array  # (nodes, moments): class shares, or the mean


class SplitNodes(NamedTuple):
    """What became of the nodes of a batch that were worth splitting."""

    splits: Array  # the CANDIDATE that won in each, in the order of the nodes
    categories: Array  # CATEGORY_BRANCH, which those point into
    children: NewNodes  # two for each


class Subtrees(NamedTuple):
    """Finished subtrees."""

    root_ids: Array  # of the nodes that they grew from
    splits: Array  # CANDIDATE of each root
    nodes: Array  # GROWN descendants. A parent is a position here, or ~id for a root
    values: Array  # of those, as in NewNodes
    tests: Array | None = None  # TEST, with nodes named as parents are; None if all are thresholds
    categories: Array | None = None  # CATEGORY_BRANCH, which those point into
    gap_ids: Array | None = None  # of the nodes where a row needed a surrogate, named likewise


class Backend(Protocol):
    """Holds the rows of one fit. All backends return the same numbers, bit for bit.

    In what goes in or comes out with some `nodes`, a record's `node` is a position among those.
    """

    capabilities: Capabilities  # what it can do
    plan: SearchPlan  # what `plan_search` makes of those, for its task

    def batch_size(self) -> int:
        """Return the most nodes that a search of large nodes has the memory for."""

    def compute_statistics(self, nodes: Array) -> NewNodes:
        """Find the weight, impurity, scale and value of nodes that have only their entries."""

    def draw_features(self, nodes: Array, params: SplitParams) -> Array:
        """Return a mask of the features that each node may test."""

    def find_by_sorting(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return each feature's best threshold as a CANDIDATE, from the node's sorted rows."""

    def find_category_splits(
        self, nodes: Array, is_drawn: Array, to_beat: Array, params: SplitParams
    ) -> tuple[Array, Array]:
        """Return each categorical feature's best CANDIDATE, and the branches that those list.

        It may leave out a subset that scores below its node's `to_beat`.
        """

    def sum_categories(
        self, nodes: Array, is_drawn: Array, params: SplitParams
    ) -> Iterator[CategoryTable]:
        """Sum the nodes' rows by the categories of the drawn features, some pairs at a time."""

    def count_histograms(self, nodes: Array, params: SplitParams) -> Histograms:
        """Count up to `batch_size` nodes, each from its own rows."""

    def route(self, nodes: Array, routing: Routing, ranks: Array) -> Array:
        """Note each entry's branch, and return a row for each child, of its decided entries.

        The row has their number, their integer weight, and a weighted sum of their targets or of
        their classes' `ranks`. That orders children of equal weight, and is 0 if `ranks` is empty.
        """

    def scatter(self, nodes: Array, routes: Array, shares: Array, children: Array) -> None:
        """Move routed entries to the children's ranges; an undecided one may go to all."""

    def reweighed(self, nodes: Array, factors: Array) -> Self:
        """Return a twin for routing and searching some nodes, by `weights_without` factors."""

    def keep_parent_histograms(self, children: Array, will_be_counted: Array) -> None:
        """Keep the histograms of the latest batch for those of its children that a mask marks."""

    def grow_subtrees(
        self, nodes: Array, params: SplitParams, on_progress: OnProgress
    ) -> list[Subtrees]:
        """Finish small nodes, and report the number of their rows as they are done."""

    def highest_values(self, features: Array, limits: Array) -> Array:
        """Return, for each limit, its feature's highest training value that does not exceed it."""


class CountingBackend(Backend, Protocol):
    """A Backend that leaves the choice among the candidates of CART's large nodes to the grower."""

    def find_candidates(self, nodes: Array, is_drawn: Array, params: SplitParams) -> Array:
        """Return CANDIDATEs that include each node's best, from histograms or by random cuts."""

    def partition(self, nodes: Array, splits: Array, categories: Array) -> Array:
        """Divide entries by thresholds that find_candidates gave, and return the children.

        If it `divides_subsets`, the splits may also point into some CATEGORY_BRANCHes.
        """


class ChoosingBackend(Backend, Protocol):
    """A Backend whose Capabilities have `chooses_winners`."""

    def split_nodes(self, nodes: Array, params: SplitParams) -> SplitNodes:
        """Draw each node's features, find its winner by the tie rule, and divide its entries."""


class BoundingBackend(Backend, Protocol):
    """A Backend whose Capabilities have `bounded_rows`."""

    def bound_features(self, nodes: Array, is_drawn: Array, params: SplitParams) -> BoundedFeatures:
        """Count the histograms of up to `batch_size` nodes, and bound their numeric features."""


class SummingBackend(Backend, Protocol):
    """A Backend that also offers thresholds on weighted sums, as features after the table's."""

    def chosen_terms(self) -> Array:
        """Return the TERMs of the sums that it has routed by. Each `node` is its sum's feature."""


class LocalBackend(Backend, Protocol):
    """A Backend whose entries are in this process."""

    def entry_rows(self) -> Array:
        """Return a copy of each entry's row, on the host, in the order that growth has left."""


def new_root(task: Task) -> Array:
    """Return the NODE that holds every entry, or one for each tree, as yet without statistics."""
    trees = task.roots or [Root(task.seed, len(task.sample.rows))]
    sizes = [tree.n_entries for tree in trees]
    roots = np.zeros(len(trees), NODE)
    roots["parent"] = -1
    roots["lower"], roots["upper"] = -np.inf, np.inf
    roots["seed"] = [tree.seed for tree in trees]
    roots["stop"] = np.cumsum(sizes)
    roots["start"] = roots["stop"] - sizes
    return roots


def most_descendants(nodes: Array, params: SplitParams) -> Array:
    """Return a bound on the number of nodes that can grow below each one."""
    most_leaves = np.maximum(n_rows_of(nodes) // params.min_leaf_rows, 1)
    return 2 * np.minimum(most_leaves, 1 << np.minimum(params.max_depth - nodes["depth"], 32))
