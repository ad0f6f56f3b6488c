"""The records and constants that the grower and the kernels of every device share."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Int: TypeAlias = Any  # an integer of whichever width Numba gives it
Record: TypeAlias = Any  # one element of a structured array; kernels hold it by reference

CART, ID3, C45 = range(3)
GINI, ENTROPY, SQUARED_ERROR, DEVIATION, AGREEMENT = range(5)  # the last finds surrogates
BEST, HIST, RANDOM = range(3)
LEARN, SURROGATE, FRACTIONAL = range(3)  # what becomes of a row that lacks a split's value
SUBSET, ONE_VS_REST, MULTIWAY = range(3)  # how a categorical feature is split
BY_THRESHOLD, BY_LIST, BY_CATEGORY = range(3)  # how a TEST picks a branch
MISSING_RIGHT, MISSING_LEFT, MISSING_UNSEEN = 0, 1, -1
NO_BRANCH, STAYS = -1, -2  # a row that no test decides, and one that goes to no child
NO_FEATURE = -2  # scikit-learn's marker for a leaf
NO_SCORE = -1.0  # below every real score
UNLIMITED = 2**40  # above any depth or count, and far from overflow
RANKED_WEIGHT = 2**19  # the most that multiplies a class's rank, so that sums cannot overflow
LIGHTEST = 2.0**-900  # weights are raised to this, so that scale factors stay finite

# Weka's J48 takes numbers this close as equal, and cuts only between values further apart.
C45_TOLERANCE, C45_GAP = 1e-6, 1e-5
C45_SIDE_CAP = 25.0  # on the weight that each side of a numeric cut must have

# A *sums* vector totals some rows in integers: their number, their weight, then the *moments*,
# which are the weight of each class or the weighted sum of the targets. DEVIATION adds the sum of
# their squares.
ROWS, WEIGHT, MOMENTS = range(3)

# A histogram bin starts with the moments. Weighted classes add the number of rows; a regression
# bin has these four channels.
BIN_SUM, BIN_ROWS, BIN_WEIGHT, BIN_SQUARES = range(4)

VALUE_TYPES = tuple(map(np.dtype, ("f4", "f8", "u1", "i8", "i4", "i2", "i1", "u2", "u4", "u8")))


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# Where one feature's raw values lie. Any layout and any mix of types is read in place.
COLUMN = _record(address="i8", stride="i8", value_type="i8")

# A node that is being grown: a range of a sample's entries.
NODE = _record(
    id="i8",
    parent="i8",
    depth="i8",
    start="i8",
    stop="i8",
    key="u8",  # hash of the seed and the path, which seeds the node's random draws
    weight="f8",
    impurity="f8",
    is_pure="?",
    is_rescaled="?",  # the fields below are its own and not its parent's
    # How weights and targets become integers; see cpu/statistics/quantise.py.
    is_whole="?",
    heaviest="f8",
    weight_factor="f8",
    weight_divisor="f8",
    origin="f8",
    span="f8",
    largest_moment="f8",
    target_factor="f8",
    target_divisor="f8",
    moment_factor="f8",
    square_factor="f8",
)

# A cut of one node: rows with value <= threshold go left. `score` is in the node's integer units
# and decides between its cuts; `gain` is the same in the user's units, to compare across nodes.
SPLIT = _record(node="i8", score="f8", gain="f8", threshold="f8", feature="i4", missing="i4")

# A split of any kind, with what gain ratio and routing need. Weights are in the node's integers.
# `missing` is a side at a threshold, and a branch otherwise. At a surrogate's threshold it is the
# branch of the low values.
CANDIDATE = _record(
    node="i8",
    score="f8",
    gain="f8",
    threshold="f8",
    feature="i4",
    missing="i4",
    n_cuts="i8",  # that were allowed
    known_weight="f8",  # of the rows that have the value
    branch_terms="f8",  # x log2 x of each branch's weight, summed
    kind="i4",
    n_branches="i4",
    first_category="i8",
    stop_category="i8",
    other_branch="i8",
)

# The one description of a split or a surrogate. BY_THRESHOLD sends values up to the threshold to
# `low_branch`, and the rest to the other of two. BY_LIST looks a category up in a sorted range of
# CATEGORY_BRANCHes, with `other_branch` for the rest. BY_CATEGORY has a branch for each category.
TEST = _record(
    node="i8",
    threshold="f8",
    agreement="f8",
    first_category="i8",
    stop_category="i8",
    feature="i4",
    kind="i4",
    low_branch="i4",
    other_branch="i4",
)
CATEGORY_BRANCH = _record(category="i4", branch="i4")

# A node's tests, which are tried in turn, and its children.
ROUTE = _record(
    first_test="i8", stop_test="i8", first_child="i8", n_children="i4", missing_branch="i4"
)

# Rows start:stop of a table of sums by category, for one categorical feature in one node. If the
# node has more entries than there are categories, row i is category i, and the last the missing.
# Otherwise each entry has a row.
CATEGORY_JOB = _record(node="i8", feature="i8", n_categories="i8", start="i8", stop="i8")

# A node of the finished tree, in the order of growth: parents first, siblings left to right.
GROWN = _record(
    parent="i8",
    n_rows="i8",
    weight="f8",
    impurity="f8",
    gain="f8",
    threshold="f8",
    feature="i4",
    missing="i4",
)

# Entries start:stop, counted over some features with the scale of `node`, then added to one
# histogram and taken from another (-1 for none). `is_shared`: other jobs write there too.
COUNT_JOB = _record(
    node="i8",
    start="i8",
    stop="i8",
    first_feature="i8",
    stop_feature="i8",
    add_to="i8",
    take_from="i8",
    is_shared="?",
)

# Some features of a node whose histogram is in `slot`.
SCAN_JOB = _record(node="i8", slot="i8", first_feature="i8", stop_feature="i8")

# The cuts in, and right after, the open bins first_bin:stop_bin of one feature.
REFINE_JOB = _record(node="i8", slot="i8", feature="i8", mask="i8", first_bin="i8", stop_bin="i8")

# Entries start:stop of a node that is being split, and where its two parts go.
TILE = _record(node="i8", start="i8", stop="i8", n_left="i8", left_to="i8", right_to="i8")

# A binary node as prediction reads it. The left child is the next node.
STEP = _record(threshold="f8", right="u4", feature_and_side="i4")


class SplitParams(NamedTuple):
    """What to optimise and which splits are allowed."""

    criterion: int
    n_classes: int  # 0 for regression
    is_weighted: bool = False
    splitter: int = BEST
    max_features: int = UNLIMITED
    max_depth: int = UNLIMITED
    min_split_rows: int = 2
    min_leaf_rows: int = 1
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0
    min_impurity: float = 0.0  # a node below this counts as pure
    algorithm: int = CART
    missing: int = LEARN
    category_split: int = SUBSET
    pools_rare_categories: bool = False
    # C4.5's limits are absolute, in the user's weights.
    weight_unit: float = 1.0  # the user's weight that 1 stands for in the Sample
    min_branch_weight: float = 0.0
    side_share: float = 0.0  # of the known weight, that each side of a numeric cut must have


class Sample(NamedTuple):
    """The (row, weight) entries that nodes are ranges of, and what is to be predicted."""

    rows: Array  # uint32, by entry
    weights: Array  # float64 and positive, by entry; empty if all are 1
    labels: Array  # uint16, by row; empty for regression
    targets: Array  # float64, by row; empty for classification


class Bins(NamedTuple):
    """A binned matrix. Feature f owns bins offsets[f]:offsets[f + 1], the last for NaN."""

    by_row: Array  # uint8 codes, (rows, features)
    by_column: Array  # the same codes, (features, rows)
    offsets: Array
    edges: Array  # each bin's lower edge; a feature's first bin also takes all below it
    is_mixed: Array  # whether a bin may hold a value other than its edge


class Routing(NamedTuple):
    """The splits of some nodes."""

    routes: Array  # ROUTE, by node
    tests: Array
    categories: Array


class Paths(NamedTuple):
    """How the nodes of a finished tree hang together."""

    children: Array  # which a ROUTE points into
    parents: Array
    next_siblings: Array  # 0 for none
    shares: Array  # of the weight of a node and its siblings


def n_channels(params: SplitParams) -> int:
    """Return the length of a sums vector."""
    return MOMENTS + n_moments(params) + (params.criterion == DEVIATION)


def n_moments(params: SplitParams) -> int:
    """Return the number of moments in a sums vector or a bin."""
    return max(params.n_classes, 1)


def bin_layout(params: SplitParams) -> tuple[int, type[np.signedinteger[Any]]]:
    """Return the number and the type of the counters in a histogram bin."""
    if params.criterion == SQUARED_ERROR:
        return 4, np.int64
    return (params.n_classes + 1, np.int64) if params.is_weighted else (params.n_classes, np.int32)


def bin_bytes(params: SplitParams) -> int:
    """Return the size of a histogram bin."""
    n_channels, counter = bin_layout(params)
    return n_channels * np.dtype(counter).itemsize


def may_split(depth: Any, n_rows: Any, is_pure: Any, params: SplitParams) -> Any:
    """Tell whether a split is to be sought: for arrays of nodes, or compiled for one."""
    return (depth < params.max_depth) & (n_rows >= params.min_split_rows) & ~is_pure


def n_rows_of(ranges: Array) -> Array:
    """Return the number of entries in each of an array of nodes, jobs or tiles."""
    return ranges["stop"] - ranges["start"]
