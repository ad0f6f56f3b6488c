"""Split a batch of CART's large nodes with one wait.

The device searches each node, chooses its winner, divides its entries and measures its children.
The host queues all of that while the first kernel still runs, and then reads the results at once.
"""

import numpy as np

from histree.backends.cuda.batch import Context, DeviceNodes
from histree.backends.cuda.categories import (
    challenge_winners,
    fetch_branches,
    plan_jobs,
    rooms_for_branches,
)
from histree.backends.cuda.draws import drawn_mask, score_random_cuts
from histree.backends.cuda.partition import partition
from histree.backends.cuda.search import HistogramSearch
from histree.backends.cuda.statistics import measure_parts
from histree.growing.backend import NewNodes, SplitNodes
from histree_kernels.cuda.memory import download_together, empty_records, zeros_together
from histree_kernels.cuda.records import PROGRESS, Buffer
from histree_kernels.records import CANDIDATE, CATEGORY_BRANCH, NO_FEATURE, NODE, Array, n_moments

_NO_BRANCHES = np.empty(0, CATEGORY_BRANCH)
_VALUE = np.dtype(np.float64)


def split_nodes(nodes: DeviceNodes, context: Context, n_categories: Array | None) -> SplitNodes:
    """Split nodes by their histograms or, if they have none, by random cuts."""
    data, params, _ = context
    n_nodes = len(nodes.sizes)
    listed = None
    if n_categories is not None:
        is_wanted = drawn_mask(nodes, data.n_features) & (n_categories > 0)
        jobs = plan_jobs(nodes, is_wanted, n_categories)
        rooms = rooms_for_branches(jobs, nodes)
        listed = empty_records(rooms[-1], CATEGORY_BRANCH)
    results = zeros_together(
        (1, PROGRESS),
        (n_nodes, CANDIDATE),
        (2 * n_nodes, NODE),
        (2 * n_nodes * n_moments(params), _VALUE),
    )
    progress, winners, children, values = results

    def divide() -> list[Array]:
        if listed is not None:
            challenge_winners(jobs, nodes, context, winners, rooms, listed)
        partition(nodes, context, progress, winners, listed, children)
        measure_parts(nodes, children, values, data, params)
        return download_together(*results)

    if nodes.batch.histograms is None:
        score_random_cuts(nodes, context, winners)
        return _without_leaves(listed, *divide()[1:])
    search = HistogramSearch(nodes, context, progress)
    search.pick(winners)
    progress_seen, *found = divide()
    if search.refinement.run_other_rounds(progress_seen[0]):  # so nothing was divided
        search.pick(winners)
        found = divide()[1:]
    return _without_leaves(listed, *found)


def _without_leaves(
    listed: Buffer | None, winners: Array, children: Array, values: Array
) -> SplitNodes:
    values = values.reshape(len(children), -1)
    is_split = winners["feature"] != NO_FEATURE
    if not is_split.all():
        winners = winners.compress(is_split)
        children = children.compress(is_split.repeat(2))
        values = values.compress(is_split.repeat(2), axis=0)
    branches = _NO_BRANCHES if listed is None else fetch_branches(winners, listed)
    return SplitNodes(winners, branches, NewNodes(children, values))
