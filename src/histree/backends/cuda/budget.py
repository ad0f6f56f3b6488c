"""Share out a GPU's memory. The sizes bear on speed alone."""

from typing import NamedTuple

from histree.backends.edges import affordable_bins
from histree.backends.histogram_pool import BATCHES_KEPT
from histree.growing.task import Task
from histree_kernels.cuda.records import BLOCK, VECTOR_CODES
from histree_kernels.records import bin_bytes, n_channels

# An entry's row and weight with their spares, its side, its integers while it is counted, and
# its sort item.
ENTRY_BYTES = 88
# One batch may take so much for histograms, again for sort items, and again for categories.
LEAST_BATCH_BYTES, MOST_BATCH_BYTES = 128 << 20, 2 << 30
_BATCH_SHARE = 16  # of the spare memory
_ROOM_FOR_COLUMNS = 2  # times their size
_MOST_JOINED_ENTRIES = 1 << 27
_SECTOR_BYTES = 32
_LEAST_SCRATCH_BYTES = 1 << 20


class Budget(NamedTuple):
    """What a fit may take, beyond what it must."""

    batch_bytes: int
    has_columns: bool  # there is room for a second copy of the codes, by column
    joined_entries: int  # of the trees of a forest that grow together


def row_bytes(n_features: int) -> int:
    """Return the length of a row of codes: one vector, or whole sectors of memory."""
    return VECTOR_CODES if n_features <= VECTOR_CODES else n_features + -n_features % _SECTOR_BYTES


def least_bytes(task: Task) -> int:
    """Estimate the memory that a fit needs, beside the table itself."""
    n_entries = len(task.sample.rows)
    n_features = task.table.n_features
    codes = task.table.n_rows * row_bytes(n_features)
    node_bytes = n_features * (affordable_bins(task) + 1) * bin_bytes(task.params)
    most_at_once = min(n_entries // BLOCK, 2 ** min(task.params.max_depth - 1, 32))
    histograms = min(most_at_once * node_bytes, BATCHES_KEPT * LEAST_BATCH_BYTES)
    cell_bytes = ENTRY_BYTES + n_channels(task.params) // 8
    scratch = min(cell_bytes * n_entries * n_features, 2 * LEAST_BATCH_BYTES) + _LEAST_SCRATCH_BYTES
    return codes + 8 * task.table.n_rows + ENTRY_BYTES * n_entries + histograms + scratch


def plan_budget(task: Task, free_bytes: int) -> Budget:
    """Spend what is free once a task's table is on the GPU."""
    spare = free_bytes - least_bytes(task)
    column_bytes = task.table.n_rows * task.table.n_features
    has_columns = spare >= _ROOM_FOR_COLUMNS * column_bytes
    spare -= has_columns * column_bytes
    batch_bytes = min(max(spare // _BATCH_SHARE, LEAST_BATCH_BYTES), MOST_BATCH_BYTES)
    joined_entries = min(max(spare // 2, LEAST_BATCH_BYTES) // ENTRY_BYTES, _MOST_JOINED_ENTRIES)
    return Budget(batch_bytes, has_columns, joined_entries)
