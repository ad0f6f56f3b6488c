"""Split a batch of CART's large nodes with one wait.

The device searches each node, chooses its winner, divides its entries and measures its children.
The host queues all of that while the first kernel still runs, and then reads the results at once.
"""

import numpy as np

from histree.backends.cuda.batch import Context, DeviceNodes
from histree.backends.cuda.categories import challenge_winners, plan_jobs, rooms_for_branches
from histree.backends.cuda.draws import drawn_mask, score_random_cuts
from histree.backends.cuda.partition import partition
from histree.backends.cuda.search import HistogramSearch
from histree.backends.cuda.statistics import measure_parts
from histree.growing.backend import NewNodes, SplitNodes
from histree_kernels.cuda.memory import download_together, zeros_together
from histree_kernels.cuda.records import PROGRESS
from histree_kernels.records import CANDIDATE, CATEGORY_BRANCH, NO_FEATURE, NODE, Array, n_moments

_VALUE = np.dtype(np.float64)


def split_nodes(nodes: DeviceNodes, context: Context, n_categories: Array | None) -> SplitNodes:
    """Split nodes by their histograms or, if they have none, by random cuts."""
    data, params, _ = context
    n_nodes = len(nodes.sizes)
    n_listed = 0
    if n_categories is not None:
        is_wanted = drawn_mask(nodes, data.n_features) & (n_categories > 0)
        jobs = plan_jobs(nodes, is_wanted, n_categories)
        rooms = rooms_for_branches(jobs, nodes)
        n_listed = int(rooms[-1])
    results = zeros_together(
        (1, PROGRESS),
        (n_nodes, CANDIDATE),
        (n_listed, CATEGORY_BRANCH),
        (2 * n_nodes, NODE),
        (2 * n_nodes * n_moments(params), _VALUE),
    )
    progress, winners, listed, children, values = results

    def divide() -> list[Array]:
        if n_categories is not None:
            challenge_winners(jobs, nodes, context, winners, rooms, listed)
        partition(nodes, context, progress, winners, listed, children)
        measure_parts(nodes, children, values, data, params)
        return download_together(*results)

    if nodes.batch.histograms is None:
        score_random_cuts(nodes, context, winners)
        return _without_leaves(*divide()[1:])
    search = HistogramSearch(nodes, context, progress)
    search.pick(winners)
    progress_seen, *found = divide()
    if search.refinement.run_other_rounds(progress_seen[0]):  # so nothing was divided
        search.pick(winners)
        found = divide()[1:]
    return _without_leaves(*found)


def _without_leaves(winners: Array, listed: Array, children: Array, values: Array) -> SplitNodes:
    values = values.reshape(len(children), -1)
    is_split = winners["feature"] != NO_FEATURE
    if is_split.all():
        return SplitNodes(winners, listed, NewNodes(children, values))
    is_child = is_split.repeat(2)
    new = NewNodes(children.compress(is_child), values.compress(is_child, axis=0))
    return SplitNodes(winners.compress(is_split), listed, new)
