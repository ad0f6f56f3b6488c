"""The records and constants that only CUDA kernels use, and the structs that point at arrays."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.records import record

DeviceArray: TypeAlias = Any  # a CuPy array
Pointer: TypeAlias = Any  # a DeviceArray, a Buffer, or None for a null pointer

WARP = 32
BLOCK = 256  # threads in most blocks: one for each code
COUNT_THREADS = 512  # in a block that counts, which may take all of an SM's shared memory
# Two blocks of narrow counters share an SM. With more threads, their registers would be too few for
# the compiler to keep the loads of several rows in flight.
NARROW_COUNT_THREADS = 384
MASK_WORDS = BLOCK // 32  # of a bit for each code
VECTOR_CODES = 16  # that one load or store can move
# A sort first orders runs of so many items, and each later pass merges so many runs.
FIRST_RUN, MERGE_WAYS = 32, 8
SPARE_SUMS = 3  # rows at the end of a table of categories' sums; see categories/groups.cuh
# The passes that find a node's statistics; see cpu/statistics/summary.py.
EXTREMES, CENTRE, SPREAD, SUMS, WEIGHT_DIVISOR, TARGET_DIVISOR, N_PASSES = range(7)
# The counters of some subtrees. From QUEUED on, each depth has two: of narrow and wide nodes.
N_GROWN, N_TESTS, N_LISTED, QUEUED = range(4)

RANGE = record(start="u4", size="u4")
BOOST_TILE_ROWS = 1 << 14  # at most; see boost/histograms.cu
ENTRY_RANGE = record(start="i8", stop="i8")  # of a boosted node, among the entries of both buffers

# A *sort item* is a row's value, or a whole bin. A *segment* has those of one feature in one node,
# in tiles of a block's size. A *round* takes as many segments as the SortItems have room for.
SEGMENT = record(
    node="i8",  # a position in the batch
    feature="i8",
    turn="i8",  # the feature's position among those that the node searches
    least="f8",  # a bin is open if it may hold a cut with this score
    n_items="i8",
    n_gathers="i8",  # the blocks that look through the node's entries for those of open bins
    first_tile="i8",  # within its round
    first_gather="i8",  # the same
)

# How far the rounds have come. The device keeps it, so that the host need not wait to plan one.
PROGRESS = record(
    n_segments="u8",  # in all rounds
    all_tiles="u8",  # the same
    longest="u8",  # the most items that must be sorted together
    first_segment="i8",  # of this round
    stop_segment="i8",  # one past its last
    n_tiles="i8",  # in this round
    n_gathers="i8",  # the same
)

# Where the rows of an open bin go among the items.
BIN_ITEMS = record(start="u4", size="u4", n_filled="u4")

# What the blocks that make a node's passes add up. It starts as zeros, and only they read it. So
# that an atomic maximum can find them, extremes are ordered keys, and minima are inverted ones.
SUMMARY = record(
    **dict.fromkeys(["inverse_low", "high", "heaviest", "inverse_centre"], "u8"),
    **dict.fromkeys(["largest_moment", "largest_square"], "u8"),
    **dict.fromkeys(["weight_high", "weight_low", "sum_high", "sum_low"], "u8"),  # limbs
    **dict.fromkeys(["square_high", "square_low", "log_high", "log_low"], "u8"),  # limbs
    **dict.fromkeys(["output", "all_inverse_low", "all_high"], "u8"),  # these outlast an output
    weight_squares="u8",  # a high limb
    **dict.fromkeys(["integer_weight", "weight_divisor", "target_divisor"], "u8"),
)


class Buffer(NamedTuple):
    """An array for kernels alone. It may hold records, and may share an allocation with others."""

    memory: DeviceArray  # the whole allocation, as bytes
    address: int  # of its first element
    size: int  # the number of elements
    dtype: np.dtype[Any]


class Struct:
    """The twin of a struct in records.cuh. The launcher packs each once, so it must not change."""

    packed: Any = None


@dataclass(eq=False)
class Dataset(Struct):
    """Everything that is known about the rows. What a fit does not have is None."""

    columns: Pointer  # COLUMN: where the raw values lie
    n_features: int  # the number of those
    n_rows: int  # in the table
    n_categories: Pointer = None  # as in a Task
    directions: Pointer = None  # as in a Task
    by_row: Pointer = None  # the codes, (rows, row_bytes)
    row_bytes: int = 0  # n_features, padded so that a row's vectors are aligned
    by_column: Pointer = None  # the codes again, (features, rows), if there is room
    offsets: Pointer = None  # as in Bins
    most_bins: int = 0  # that a feature has, with the missing one
    edges: Pointer = None  # as in Bins
    is_mixed: Pointer = None  # (features, MASK_WORDS)
    rows: Pointer = None  # as in Sample
    weights: Pointer = None  # as in Sample
    labels: Pointer = None  # as in Sample
    targets: Pointer = None  # as in Sample
    logs: Pointer = None  # the table of logarithm.py
    branches: Pointer = None  # by entry


@dataclass(eq=False)
class Batch(Struct):
    """Some nodes, the features that each searches and, once they are counted, their histograms."""

    nodes: Pointer  # NODE
    n_searched: int  # features, in each node
    drawn: Pointer = None  # (nodes, n_searched); None if all are
    slots: Pointer = None  # of each node, among the histograms
    histograms: Pointer = None  # (slots, bins, channels)
    has_drawn_only: bool = False  # a slot has `most_bins` for each drawn feature, and no others


@dataclass(eq=False)
class Tiling(Struct):
    """Ranges of entries, cut into tiles. A block finds its own tile by a binary search."""

    firsts: Pointer  # each range's first tile, and then the number of all
    n_ranges: int
    tile_rows: int  # in any tile but a range's last


@dataclass(eq=False)
class Quantised(Struct):
    """What the entries of some COUNT_JOBs add to a bin, job after job."""

    firsts: Pointer  # each job's first position, and then the number of all
    output: int  # that they are counted for
    labels: Pointer  # None for regression
    weights: Pointer  # None if all are 1
    moments: Pointer  # None for classes
    squares: Pointer  # the same


@dataclass(eq=False)
class SortItems(Struct):
    """Values as ordered keys, each with the entry or the whole bin that it stands for."""

    segments: Pointer  # SEGMENT
    progress: Pointer  # one PROGRESS
    tile_size: int  # the items that one block takes
    capacity: int  # in tiles
    keys: Pointer  # (2, items): the sorted ones end up in the first half
    ids: Pointer  # (2, items): a position in the node, or the code of a bin
    ranges: Pointer  # by item: the RANGE within which it is to be sorted


@dataclass(eq=False)
class CategoryTables(Struct):
    """Scratch for splitting categorical features. Each job or block has some of the rows."""

    n_rows: int
    sums: Pointer  # (rows, channels)
    listed: Pointer  # CATEGORY_BRANCH, by row
    keys: Pointer  # (2, rows), for sorting
    ids: Pointer  # the same


@dataclass(eq=False)
class SubtreeOutput(Struct):
    """Where subtrees are written."""

    grown: Pointer  # GROWN, with the roots first
    values: Pointer  # of those
    tests: Pointer  # TEST, of the splits by categories
    listed: Pointer  # CATEGORY_BRANCH, which those point into
    counts: Pointer  # indexed by N_GROWN and its kin


@dataclass(eq=False)
class BoostData(Struct):
    """What boosting keeps for each row, as `Rows` in cpu/boost/rows.py does."""

    n_rows: int
    words: Pointer
    entries: Pointer  # (2, rows): the drawn rows, node by node
    # Counting alone needs none of the rest.
    n_outputs: int = 0
    roles: Pointer = None
    labels: Pointer = None  # None for regression
    targets: Pointer = None  # None for classification
    weights: Pointer = None  # None if all are 1
    scores: Pointer = None  # (outputs, rows)
    means: Pointer = None  # the same
