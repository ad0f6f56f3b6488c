"""What boosting asks of the place where its rows are. All places give the same numbers."""

from typing import NamedTuple, Protocol

from histree_kernels.cpu.boost.growth import Growth
from histree_kernels.records import Array


class GrowingTree(NamedTuple):
    """The arrays of a Growth that rows are sent down."""

    nodes: Array  # BOOST_NODE
    sides: Array  # (nodes, codes)

    @classmethod
    def of(cls, growth: Growth) -> "GrowingTree":
        """Return views of the nodes so far."""
        n_nodes = growth.progress["n_nodes"][0]
        return cls(growth.nodes[:n_nodes], growth.sides[:n_nodes])


class Items(NamedTuple):
    """The rows of some open bins."""

    values: Array  # of the feature
    words: Array  # their gradients and hessians


class BoostRows(Protocol):
    """Holds the scores and the gradients of some rows. A `setup` is an array of one TREE_SETUP."""

    is_mixed: Array  # as in the Bins of these rows

    def find_extremes(self, setup: Array) -> Array:
        """Start a round. Return, by output, the largest gradient and hessian, in magnitude."""

    def make_root(self, setup: Array) -> Array:
        """Start a tree, and return the totals of its root."""

    def grow(self, growth: Growth) -> None:
        """Grow a tree whose root has been made."""

    def add_tree(self, setup: Array, tree: GrowingTree) -> None:
        """Add the outputs of a tree's leaves to the scores."""

    def add_constant(self, value: float) -> None:
        """Add a number to every score."""

    def sum_losses(self, setup: Array) -> Array:
        """Return the limbs of the weighted loss of each role."""

    def find_residuals(self, setup: Array, tree: GrowingTree) -> None:
        """Note the leaf and the residual of each row that is drawn."""

    def count_digits(self, lowest: Array, shift: int, n_digits: int) -> Array:
        """Return what the kernel of this name counts of those."""

    def scores_of(self, rows: Array) -> Array:
        """Return the scores of some rows, on the host."""


class DistantRows(Protocol):
    """Rows that are slow to reach, and so are asked about several nodes at a time."""

    def count(self, tree: GrowingTree, divided: Array, counted: Array) -> Array:
        """Divide the entries of some nodes, and return the cumulative histograms of others."""

    def gather(self, tree: GrowingTree, jobs: Array, is_wanted: Array) -> list[Items]:
        """Return the Items of each GATHER_JOB, from the bins that its row of a mask marks."""
