"""The state of the tree that is being grown, and of the search of its newest nodes.

A *step* counts one node's histogram, and may derive its sibling's by subtraction. Step s searches
the first node at *place* 2 s, and the second at 2 s + 1.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.boosting import N_CODES, BoostNodes
from histree_kernels.cpu.binning.parts import PART_BITS
from histree_kernels.cpu.jit import by_reference
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.search.sorting import SortWorkspace, sort_workspace
from histree_kernels.records import (
    Array,
    BoolMatrix,
    Bools,
    ByteCube,
    ByteMatrix,
    Float64Cube,
    Float64Matrix,
    Float64s,
    Int64Matrix,
    Int64s,
    Uint32s,
    record,
)

NO_NODE = -1

# The numbers that change from tree to tree. Sums are in the tree's integer units.
TREE_LIMITS = record(
    l2="f8",  # is added to each sum of hessians
    min_hessian="f8",  # of a leaf
    smoothing="f8",  # is added to a category's hessians, to put the categories in order
    noise_gain="f8",  # what a fixed split gains on average where there is nothing to learn
    gradient_bits="i8",  # as in the TREE_SETUP
)

# How far the tree has come.
TREE_PROGRESS = record(
    n_nodes="i8",
    n_splits="i8",  # that are made
    n_ready="i8",  # nodes in the heap
    n_turns="i8",  # nodes that have ever been there
    n_free="i8",  # slots
    n_steps="i8",  # whose search has yet to end
    dividing="i8",  # on threads: the node whose entries are to be divided, or NO_NODE
    step="i8",  # on threads: the step in hand
)

# The best split that one feature offers a node. The fields are those of a BOOST_NODE.
CUT = record(
    gain="f8",  # 0 if it offers none
    threshold="f8",  # only the exact search sets it
    last_left="i8",  # otherwise the highest bin that goes left
    missing_branch="i8",
    left_gradient="f8",
    left_hessian="f8",
    left_rows="f8",
)
CutMatrix: TypeAlias = Annotated[Array, CUT, 2]
TreeLimits: TypeAlias = Annotated[Array, TREE_LIMITS, 1]
TreeProgress: TypeAlias = Annotated[Array, TREE_PROGRESS, 1]


@by_reference
class Features(NamedTuple):
    """What the search knows of the features. A column of very many categories makes several."""

    offsets: Int64s  # as in Bins
    edges: Float64s  # as in Bins
    is_mixed: Bools  # as in Bins, over every row of the fit
    thresholds: Float64s  # by bin: the highest value that it can hold
    is_categorical: Bools
    charges: Float64s  # by feature: the factor on the charge for its categories
    owners: Int64s  # by feature: the user's column that it stands for
    directions: Int64s  # by feature: 1 or -1 if it is constrained to rise or to fall, or else 0


@by_reference
class TreeParams(NamedTuple):
    """The limits that all trees of a fit share."""

    max_splits: int  # UNLIMITED if the leaves have no limit
    max_depth: int
    min_leaf_rows: float
    feature_share: float  # of its allowed columns, that a node draws
    is_exact: bool  # whether thresholds are sought inside the bins too
    most_interacting: int  # different columns on a path
    interactions: BoolMatrix  # (sets, columns): a path keeps to one set; no sets for no limit


@by_reference
class Growth(NamedTuple):
    """All that growing a tree needs, but for the rows."""

    features: Features
    params: TreeParams
    limits: TreeLimits  # one record
    progress: TreeProgress  # one record
    nodes: BoostNodes  # with siblings side by side, behind their parent
    sides: ByteMatrix  # (nodes, codes): the branch that each bin takes
    ready: Int64s  # a heap of the nodes that have a split, and whose parent's is made
    pool: Float64Cube  # (slots, channels, bins): cumulative histograms
    free_slots: Int64s
    has_missing: Bools  # by feature: whether any row of the root lacks it
    steps: Int64Matrix  # (steps, 2): the counted node, and the derived one or NO_NODE
    is_allowed: BoolMatrix  # (places, columns): those that the node may test
    incumbents: Float64s  # by place: the highest gain at a bin's edge
    cuts: CutMatrix  # (places, features)
    subsets: ByteCube  # (places, features, 32): a bit for each category that goes left
    deck: Int64s  # scratch for one integer a column


class Cells(NamedTuple):
    """One feature's bins, or the parts of its open ones, with the missing last."""

    histogram: Float64Matrix  # cumulative, by channel
    first: int  # the cells' range in that, and in `is_mixed` and `edges`
    stop: int
    is_open: Bools  # from the first
    is_mixed: Bools
    edges: Float64s  # the one value of a cell that is not mixed


@by_reference
class FineScratch(NamedTuple):
    """The arrays of the Cells that a recount makes."""

    histogram: Float64Matrix
    is_open: Bools
    is_mixed: Bools
    edges: Float64s
    may_open: Bools  # by cell: its bin is open
    first_cells: Int64s  # by bin
    sums: Int64s  # four channels for each cell


@by_reference
class SearchScratch(NamedTuple):
    """One thread's scratch arrays."""

    gains: Float64s  # by bin
    highest: Float64s  # for a step's two nodes: the best gain that this thread has seen
    is_open: Bools  # by bin
    is_wanted: Bools  # by bin: it is open and mixed, so its rows must be read
    values: Float64s  # of the rows of open bins, or the keys of categories
    ids: Uint32s  # their positions before they were sorted
    words: Int64s  # by that position
    sort: SortWorkspace
    fine: FineScratch


def search_scratch(n_items: int) -> SearchScratch:
    """Allocate a SearchScratch in which so many rows can be sorted."""
    size = max(n_items + 4, N_CODES)
    n_cells = N_CODES << PART_BITS if n_items else 0
    return SearchScratch(
        gains=padded_zeros(N_CODES, np.float64),
        highest=padded_zeros(2, np.float64),
        is_open=padded_zeros(N_CODES, np.bool_),
        is_wanted=padded_zeros(N_CODES, np.bool_),
        values=np.empty(size),
        ids=np.empty(size, np.uint32),
        words=np.empty(size, np.int64),
        sort=sort_workspace(size),
        fine=FineScratch(
            histogram=np.empty((4, n_cells)),
            is_open=np.empty(n_cells, np.bool_),
            is_mixed=np.empty(n_cells, np.bool_),
            edges=np.empty(n_cells),
            may_open=np.empty(n_cells, np.bool_),
            first_cells=np.empty(N_CODES, np.int64),
            sums=np.empty(4 * n_cells, np.int64),
        ),
    )
