"""The records and constants that the grower and the kernels of every device share.

This is their only definition: cuda/declarations.py writes the C++ structs from it.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from histree_kernels.criteria import Criterion

Array: TypeAlias = NDArray[Any]
Int: TypeAlias = Any  # an integer of whichever width Numba gives it
Record: TypeAlias = Any  # one element of a structured array; kernels hold it by reference

BEST, HIST, RANDOM = range(3)  # the splitters
LEARN, SURROGATE, FRACTIONAL = range(3)  # what becomes of a row that lacks a split's value
SUBSET, ONE_VS_REST, MULTIWAY = range(3)  # how a categorical feature is split
BY_THRESHOLD, BY_LIST, BY_CATEGORY, BY_INTERVAL, BY_SUM = range(5)  # how a TEST picks a branch
LEFT, RIGHT = range(2)  # the branches of a binary split
NO_BRANCH = -1  # for a row that no test decides
STAYS = -2  # for a row that goes to no child
NO_FEATURE = -2  # scikit-learn's marker for a leaf
NO_SCORE = -1.0  # below every real score
UNLIMITED = 2**40  # above any depth or count, and far from overflow
# Caps a row's weight where routing sums weight x the rank of its class, to break ties. With 2**12
# classes and 2**31 rows, those sums stay below 2**62.
RANKED_WEIGHT = 2**19
LIGHTEST = 2.0**-900  # lower weights are raised to this, so that 2**62 / weight stays finite

C45_TOLERANCE = 1e-6  # Weka's J48 takes numbers this close as equal
C45_GAP = 1e-5  # and cuts only between values that are further apart than this
C45_SIDE_CAP = 25.0  # on the weight that it asks of each side of a numeric cut

# A *sums vector* totals some rows in integers: their number, their weight, then the *moments*,
# which are the weight of each class or the weighted sum of each output. Under a criterion that
# sums squares, the sum of the targets' squares comes last. Each element is a *channel*.
ROWS, WEIGHT, MOMENTS = range(3)

# A histogram bin has a counter for each class and then, if rows have weights, one for the number
# of rows. A regression bin has these four, and then the sums of any further outputs.
BIN_ROWS, BIN_WEIGHT, BIN_SQUARES, BIN_SUM = range(4)

VALUE_TYPES = tuple(map(np.dtype, ("f4", "f8", "u1", "i8", "i4", "i2", "i1", "u2", "u4", "u8")))


def record(**fields: str) -> np.dtype[np.void]:
    """Return a structured type that is laid out as a C struct is."""
    return np.dtype(list(fields.items()), align=True)


def copy_records(source: Array, target: Array | None = None) -> Array:
    """Copy a contiguous structured array as bytes, which is ten times as fast as by its fields."""
    target = np.empty_like(source) if target is None else target
    target.view(np.uint8)[:] = source.view(np.uint8)
    return target


# Where one feature's raw values lie. Any layout and any mix of types is read in place.
COLUMN = record(
    address="i8",  # of row 0
    stride="i8",  # in bytes
    value_type="i8",  # a position in VALUE_TYPES
)

# The stored values of a sparse column, which only the CPU reads. Its COLUMN has the address of this
# record as `value_type`, an address of 0 and a stride of 1: so a cell's address is its row.
SPARSE_COLUMN = record(
    rows="i8",  # the address of their rows, as rising int32
    values="i8",  # and of the values themselves
    size="i8",  # their number
    value_type="i8",  # float32 or float64
)

# A node that is being grown.
NODE = record(
    id="i8",  # its position among the grown nodes
    parent="i8",  # the id of its parent, or -1
    depth="i8",  # 0 at the root
    start="i8",  # its first entry in the Sample
    stop="i8",  # one past its last
    seed="u8",  # of its random draws: a hash of the tree's seed and the path to it
    weight="f8",  # of its entries
    impurity="f8",  # for the standard deviation, its square
    dispersion="f8",  # of rates: their variance over their mean
    lower="f8",  # the least value that monotonic constraints leave to it and its descendants
    upper="f8",  # and the greatest
    typical_weight="f8",  # sum(weight**2) / sum(weight); set only where subsets are charged
    is_pure="?",  # it has one class or one target, or too little impurity to be split
    # The rest is its *scale*, by which weights and targets become integers. A node inherits its
    # parent's unless that has become too coarse; see cpu/statistics/scale.py.
    is_rescaled="?",  # the scale is its own
    has_exact_moments="?",  # a row's moment is its integer weight x its integer target
    heaviest="f8",  # the largest weight when the scale was chosen
    weight_factor="f8",  # integer weight = round(weight x weight_factor) / weight_divisor
    weight_divisor="f8",  # the greatest common divisor of those rounded products
    origin="f8",  # integer target = round((target - origin) x target_factor) / target_divisor
    span="f8",  # the range of the targets when the scale was chosen
    largest_moment="f8",  # and about the largest weight x |target - mean| then
    target_factor="f8",  # a power of two
    target_divisor="f8",  # as weight_divisor
    moment_factor="f8",  # multiplies the moments where they are not exact
    square_factor="f8",  # multiplies moment**2 / weight, so that the sum of those fits an int64
)

# The stored description of a split or a surrogate. Its `kind` is one of these:
#   BY_THRESHOLD  Values up to `threshold` take `low_branch`, and the rest the other of two.
#   BY_LIST       The categories that it lists take their branches, and the rest `other_branch`.
#   BY_CATEGORY   Each category has a branch.
#   BY_INTERVAL   Values up to `threshold` take `low_branch`, and the rest are left to the next
#                 TEST. The split has one for each interval, and the last threshold is infinite.
#   BY_SUM        As BY_THRESHOLD, of a weighted sum of features. Only cpu/oblique/ reads it.
TEST = record(
    node="i8",  # that it belongs to
    threshold="f8",  # 0 in a test of categories
    agreement="f8",  # in a surrogate, the share of the weight that it sends the split's way
    first_category="i8",  # BY_LIST: its range of CATEGORY_BRANCH records, sorted by category
    stop_category="i8",  # one past the end of that range
    feature="i4",  # the column that it reads
    kind="i4",  # as above
    low_branch="i4",  # LEFT, except in intervals and some surrogates
    other_branch="i4",  # BY_LIST: the branch of the categories that are not listed
)
CATEGORY_BRANCH = record(
    category="i4",  # a position among the feature's categories
    branch="i4",  # that its rows take
)

# A split that a search proposes for a node.
CANDIDATE = record(
    node="i8",  # a position in the batch that was searched
    # The drop in weight x impurity, in the node's integers, less any charge for many categories.
    score="f8",  # ranks the node's candidates
    gain="f8",  # the whole drop in the user's units, to compare across nodes
    threshold="f8",  # rows with value <= threshold go left; NaN for a categorical split
    feature="i4",  # NO_FEATURE if the search found nothing
    missing_branch="i4",  # for rows that lack the value; NO_BRANCH if the search met none
    low_branch="i4",  # as in a TEST
    kind="i4",  # as in a TEST
    n_branches="i4",  # the number of children
    other_branch="i4",  # as in a TEST
    first_category="i8",  # as in a TEST
    stop_category="i8",  # as in a TEST
    # Gain ratio needs the rest. Weights are in the node's integers.
    n_cuts="i8",  # the thresholds that were allowed
    known_weight="f8",  # of the rows that have the value
    branch_terms="f8",  # x log2 x of each branch's weight, summed
)

# How a node sends rows to its children.
ROUTE = record(
    first_test="i8",  # its TESTs, which are tried in turn: the split, then any surrogates
    stop_test="i8",  # one past the last
    first_child="i8",  # the position of branch 0 in a list of children
    n_children="i4",  # 0 in a leaf
    missing_branch="i4",  # for rows that no test decides
)

# Search one categorical feature in one node. The job has some rows of a table, for its sums or for
# the branches that it lists: one for each category and the missing, or for each entry if fewer.
CATEGORY_JOB = record(
    node="i8",  # a position in the batch
    feature="i8",  # the column to read
    n_categories="i8",  # that the feature has in all
    start="i8",  # the first row of the table
    stop="i8",  # one past the last
    to_beat="f8",  # a subset that scores below this is not wanted
)

# A node of the finished tree, in the order of growth: parents first, siblings left to right.
GROWN = record(
    parent="i8",  # its position
    n_rows="i8",  # the number of entries
    weight="f8",  # as in a NODE
    impurity="f8",  # as in a NODE
    gain="f8",  # this and the rest are copied from the CANDIDATE that won
    threshold="f8",
    feature="i4",  # NO_FEATURE in a leaf
    missing_branch="i4",
)

# Count some entries over some features, add the counts to one histogram and take them from another.
COUNT_JOB = record(
    node="i8",  # whose scale turns the entries into integers
    start="i8",  # the first entry
    stop="i8",  # one past the last
    first_feature="i8",
    stop_feature="i8",  # one past the last
    add_to="i8",  # a slot of the histogram pool, or -1
    take_from="i8",  # the same
    is_shared="?",  # other jobs write to those slots at the same time
)

# Search some features of a node.
SCAN_JOB = record(
    node="i8",  # a position in the batch
    slot="i8",  # of its histogram, if it has one
    first_feature="i8",
    stop_feature="i8",  # one past the last
)

# Score the cuts in, and right after, a run of one feature's open bins.
REFINE_JOB = record(
    node="i8",  # a position in the batch
    slot="i8",  # of its histogram
    feature="i8",  # the column to read
    mask="i8",  # the row of a table that says which of the feature's bins are open
    first_bin="i8",
    stop_bin="i8",  # one past the last
)

# What a histogram tells of one feature in one node, before any value is read.
FEATURE_BOUNDS = record(
    lower="f8",  # the best score at a bin's edge, which C4.5's limits may yet forbid
    upper="f8",  # no cut exceeds this; NO_SCORE if there is none
    fewest_cuts="i8",  # that C4.5 allows
    most_cuts="i8",
    has_missing="?",
)

# Find one feature's best cut, by sorting the rows of its open bins.
OPEN_SORT_JOB = record(
    node="i8",  # a position in the batch, and its histogram's
    feature="i8",
    least="f8",  # a cut that scores below this is not wanted
    least_ratio="f8",  # nor is one with a lower gain ratio, though then its score has a use
)

# A range of a node's entries, which one thread or one block takes.
TILE = record(
    node="i8",  # a position in the batch
    start="i8",  # the first entry
    stop="i8",  # one past the last
    n_left="i8",  # in a partition, how many of them go left
    left_to="i8",  # the entry that the first of those becomes
    right_to="i8",  # the same for those that go right
)

# A node as prediction reads it. Siblings lie side by side, so a branch is added to `first_child`.
STEP = record(
    threshold="f8",  # values above it take branch 1; NaN at categories, and infinite in a leaf
    first_child="u4",  # a leaf points at itself
    feature="u4",
)
# A step's *branch table* has these three entries, or one for each category and then the missing.
BELOW, ABOVE, LACKING = range(3)
UNTABLED = 255  # in a branch table: only the node's TESTs can tell
GIVEN_UP = 0  # the step that such a row goes to; it is a leaf of no tree

# A step that is no leaf, as a sweep of many rows reads it. Steps count from their tree's root.
SWEPT_SPLIT = record(
    table="i8",  # where its branch table begins; -1 at a threshold
    place="u4",  # of its feature, among those that some step reads
    step="u2",
    first_child="u2",
    offset="u2",  # is added to a rank. With 1, that of the missing wraps around, and so goes left
    limit="u2",  # a higher sum goes right
)
MISSING_RANK = 2**16 - 1

# Contiguous arrays of a given type and number of axes. A CPU kernel is compiled for the types that
# its annotations name, and refuses any other.
Float64s: TypeAlias = Annotated[Array, np.float64, 1]
Float64Matrix: TypeAlias = Annotated[Array, np.float64, 2]
Float64Cube: TypeAlias = Annotated[Array, np.float64, 3]
Float32Matrix: TypeAlias = Annotated[Array, np.float32, 2]
Int64s: TypeAlias = Annotated[Array, np.int64, 1]
Int64Matrix: TypeAlias = Annotated[Array, np.int64, 2]
Int64Cube: TypeAlias = Annotated[Array, np.int64, 3]
Int64Tensor: TypeAlias = Annotated[Array, np.int64, 4]
Int32s: TypeAlias = Annotated[Array, np.int32, 1]
Uint32s: TypeAlias = Annotated[Array, np.uint32, 1]
Uint32Matrix: TypeAlias = Annotated[Array, np.uint32, 2]
Uint64s: TypeAlias = Annotated[Array, np.uint64, 1]
Uint16s: TypeAlias = Annotated[Array, np.uint16, 1]
Uint16Matrix: TypeAlias = Annotated[Array, np.uint16, 2]
Bytes: TypeAlias = Annotated[Array, np.uint8, 1]
ByteMatrix: TypeAlias = Annotated[Array, np.uint8, 2]
ByteCube: TypeAlias = Annotated[Array, np.uint8, 3]
Bools: TypeAlias = Annotated[Array, np.bool_, 1]
BoolMatrix: TypeAlias = Annotated[Array, np.bool_, 2]
Columns: TypeAlias = Annotated[Array, COLUMN, 1]
SparseColumns: TypeAlias = Annotated[Array, SPARSE_COLUMN, 1]
Nodes: TypeAlias = Annotated[Array, NODE, 1]
Candidates: TypeAlias = Annotated[Array, CANDIDATE, 1]
CandidateMatrix: TypeAlias = Annotated[Array, CANDIDATE, 2]
Tests: TypeAlias = Annotated[Array, TEST, 1]
CategoryBranches: TypeAlias = Annotated[Array, CATEGORY_BRANCH, 1]
Routes: TypeAlias = Annotated[Array, ROUTE, 1]
CategoryJobs: TypeAlias = Annotated[Array, CATEGORY_JOB, 1]
GrownNodes: TypeAlias = Annotated[Array, GROWN, 1]
CountJobs: TypeAlias = Annotated[Array, COUNT_JOB, 1]
ScanJobs: TypeAlias = Annotated[Array, SCAN_JOB, 1]
RefineJobs: TypeAlias = Annotated[Array, REFINE_JOB, 1]
FeatureBoundsMatrix: TypeAlias = Annotated[Array, FEATURE_BOUNDS, 2]
OpenSortJobs: TypeAlias = Annotated[Array, OPEN_SORT_JOB, 1]
Tiles: TypeAlias = Annotated[Array, TILE, 1]
Steps: TypeAlias = Annotated[Array, STEP, 1]
SweptSplits: TypeAlias = Annotated[Array, SWEPT_SPLIT, 1]
# Single records, for the annotations of subroutines.
Column: TypeAlias = Annotated[Record, COLUMN, 0]
Node: TypeAlias = Annotated[Record, NODE, 0]
Candidate: TypeAlias = Annotated[Record, CANDIDATE, 0]
RefineJob: TypeAlias = Annotated[Record, REFINE_JOB, 0]
Tile: TypeAlias = Annotated[Record, TILE, 0]


class SplitParams(NamedTuple):
    """What to optimise and which splits are allowed: all that kernels see of a fit's parameters."""

    criterion: Criterion  # kernels are compiled for it
    n_classes: int  # 0 for regression. Each output has an equal share of them, in turn
    is_weighted: bool = False  # the Sample has weights
    n_outputs: int = 1  # the columns of y
    has_small_counts: bool = False  # those are whole numbers below 256, as a bootstrap's are
    splitter: int = BEST  # or HIST or RANDOM
    max_features: int = UNLIMITED  # that each node draws
    max_depth: int = UNLIMITED  # of a leaf
    min_split_rows: int = 2  # that a node needs to be split
    min_leaf_rows: int = 1  # that each child needs
    min_leaf_weight: float = 0.0  # the same by weight
    min_gain: float = 0.0  # the least drop in weight x impurity
    min_impurity: float = 0.0  # a node below this counts as pure
    needs_events: bool = False  # a child's rate must be above 0
    missing: int = LEARN  # or SURROGATE or FRACTIONAL
    category_split: int = SUBSET  # or ONE_VS_REST or MULTIWAY
    charges_subsets: bool = False  # for their many categories; see cpu/categories/charge.py
    # The full sort must report each feature's best cut, and not only the best of all.
    scores_every_feature: bool = False
    weight_unit: float = 1.0  # the user's weight that 1 stands for in the Sample
    # C4.5's limits, which the full sort applies. Weights are the user's.
    min_gap: float = 0.0  # between the values on the two sides of a cut
    score_tolerance: float = 0.0  # the first cut within this x the node's weight of the best wins
    min_branch_weight: float = 0.0  # that two branches must have
    side_share: float = 0.0  # of the known weight, that each side of a numeric cut must have


class Sample(NamedTuple):
    """The *entries*, each a row and its weight, that nodes are ranges of; and what to predict."""

    rows: Uint32s  # by entry
    weights: Float64s  # positive, by entry; empty if all are 1
    # By row, for one output after another; empty for regression. Where surrogates are sought on
    # the CPU, each entry's branch.
    labels: Uint16s
    targets: Float64s  # in the same order; empty for classification


class Bins(NamedTuple):
    """A binned matrix."""

    by_row: ByteMatrix  # codes, (rows, features)
    by_column: ByteMatrix  # the same codes, (features, rows)
    offsets: Int64s  # feature f owns bins offsets[f]:offsets[f + 1], the last for NaN
    edges: Float64s  # each bin's lower edge; a feature's first bin also takes all below it
    is_mixed: Bools  # whether a bin may hold a value other than its edge


_NO_CODES = np.empty((0, 0), np.uint8)
NO_BINS = Bins(_NO_CODES, _NO_CODES, np.empty(0, np.int64), np.empty(0), np.empty(0, np.bool_))


class Routing(NamedTuple):
    """The splits of some nodes."""

    routes: Routes  # by node
    tests: Tests  # which the routes point into
    categories: CategoryBranches  # which the tests point into


class Walks(NamedTuple):
    """Some trees as steps."""

    roots: Int64s  # the first step of each tree
    depths: Int64s  # of each tree: about how many steps a row takes
    heights: Int64s  # by tree: the most steps that a row takes
    steps: Steps
    tables: Uint32s  # by step: where its branch table begins
    branches: Bytes  # all those tables
    # By feature: the categories that a table tells apart, of which the last stands for all higher
    # ones. It is 0 for thresholds.
    widths: Int64s
    features: Uint32s  # that some step reads


class Sweeps(NamedTuple):
    """What a sweep needs beside some Walks."""

    splits: SweptSplits  # of each tree in turn, with parents first
    first_splits: Int64s  # of each tree, and then the number of all
    thresholds: Float64s  # of each feature that is read, in rising order
    first_thresholds: Int64s  # of each of those, and then the number of all


class Paths(NamedTuple):
    """How the nodes of a finished tree hang together."""

    children: Int64s  # which a ROUTE points into
    parents: Int64s  # by node
    next_siblings: Int64s  # 0 for none
    shares: Float64s  # of the weight of a node and its siblings


class PackedTests(NamedTuple):
    """Trees by their TESTs, end to end. Each keeps its own numbering, from its `firsts` on."""

    firsts: Int64Matrix  # (trees, 4): its first node, test, category and child
    routing: Routing
    paths: Paths
    values: Float64Matrix  # by node
    spreads_missing: bool  # whether an undecided row goes down every branch


def n_moments(params: SplitParams) -> int:
    """Return the number of moments in a sums vector or a bin."""
    return params.n_outputs if params.criterion.is_regression else params.n_classes


def n_channels(params: SplitParams) -> int:
    """Return the length of a sums vector."""
    return MOMENTS + n_moments(params) + params.criterion.sums_squares


def bin_layout(params: SplitParams) -> tuple[int, type[np.signedinteger[Any]]]:
    """Return the number and the type of the counters in a histogram bin."""
    if params.criterion.is_regression:
        return (BIN_SUM + params.n_outputs + 3) & -4, np.int64  # whole vectors of four
    if params.is_weighted:
        return params.n_classes + 1, np.int64
    return params.n_classes, np.int32


def bin_bytes(params: SplitParams) -> int:
    """Return the size of a histogram bin."""
    n_counters, counter = bin_layout(params)
    return n_counters * np.dtype(counter).itemsize


def may_split(depth: Any, n_rows: Any, is_pure: Any, params: SplitParams) -> Any:
    """Tell whether a split is to be sought: for arrays of nodes, or compiled for one."""
    return (depth < params.max_depth) & (n_rows >= params.min_split_rows) & ~is_pure


def n_rows_of(ranges: Array) -> Array:
    """Return the number of entries in each of an array of nodes, jobs or tiles."""
    return ranges["stop"] - ranges["start"]
