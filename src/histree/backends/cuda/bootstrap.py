"""Draw the rows of several trees of a forest on the device."""

import numpy as np

from histree.backends.cuda.batch import prefix_sums
from histree.growing.bootstrap import Bootstrap, balancing_factors, count_limits, drawn_task
from histree.growing.task import Root, Task
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import download_together, empty, upload_together, zeros_together
from histree_kernels.cuda.records import BLOCK, Dataset

_TILE_ROWS = 1 << 14


def draw_trees(base: Task, bootstrap: Bootstrap, data: Dataset) -> Task | None:
    """Return one task for all of a bootstrap's trees, or None if one of them draws no row.

    `data` has the base's Sample, which must be on the device.
    """
    n_trees = len(bootstrap.seeds)
    n_entries = len(base.sample.rows)
    n_blocks = n_trees * -(-n_entries // _TILE_ROWS)
    n_classes = base.params.n_classes if bootstrap.balances and bootstrap.rate is not None else 0
    seeds, limits, scales = upload_together(
        np.array(bootstrap.seeds, np.uint64),
        count_limits(bootstrap.rate),
        np.array(bootstrap.scales, np.float64),
    )
    n_outputs = base.params.n_outputs
    draws = data, n_entries, _TILE_ROWS, seeds, limits, scales, len(bootstrap.scales)
    shared = *draws, n_classes, n_outputs
    sums = zeros_together(
        (n_blocks, np.dtype(np.int64)), (n_trees * n_classes, np.dtype(np.uint64))
    )
    launch("measure_draws", n_blocks, BLOCK, *shared, *sums)
    tile_sizes, class_totals = download_together(*sums)
    sizes = tile_sizes.reshape(n_trees, -1).sum(axis=1)
    if not sizes.all():
        return None

    drawn = drawn_task(base, bootstrap)
    starts = prefix_sums(tile_sizes)
    factors = None
    if n_classes:
        factors = balancing_factors(class_totals.reshape(n_trees * n_outputs, -1))
    rows = empty(starts[-1], np.uint32)
    weights = empty(starts[-1], np.float64) if drawn.params.is_weighted else None
    is_drawn = bootstrap.rate is not None
    launch("write_draws", n_blocks, BLOCK, *shared, starts, factors, is_drawn, rows, weights)
    sample = base.sample._replace(rows=rows, weights=np.empty(0) if weights is None else weights)
    roots = tuple(map(Root, bootstrap.seeds, sizes.tolist()))
    return drawn._replace(sample=sample, roots=roots, bin_rows=base.sample.rows)
