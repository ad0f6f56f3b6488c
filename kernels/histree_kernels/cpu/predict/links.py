"""Tell each node of some trees what Shapley values need to know of the path to it."""

from typing import Annotated, TypeAlias

from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.records import Array, Float64s, Int64s, Walks, record

# A node. Trees lie end to end, each in its own depth-first order.
LINK = record(
    share="f8",  # of the cover of the node and its siblings
    step="u4",  # that stands for it in the Walks
    level="i4",  # 1 at the root
    branch="i4",  # of its parent, that leads to it
    to_sibling="i4",  # the distance to the next child of its parent; 0 for the last
    earlier="i4",  # the level of the nearest split above it on the same feature; 0 for none
    n_features="i4",  # the distinct ones on the path, with its own; 0 in a leaf
)
Links: TypeAlias = Annotated[Array, LINK, 1]


@helper
def _link_siblings(parents: Array, covers: Array, links: Array, totals: Array) -> None:
    """Fill each node's `share`, `branch` and `to_sibling`. `totals` is scratch space."""
    for node in range(len(links)):
        link, parent = links[node], parents[node]
        link.branch = link.to_sibling = 0
        totals[node] = 0.0
        if parent < 0:
            continue
        totals[parent] += covers[node]
        if parent < node - 1:  # the node before it is then its elder sibling, or lies below that
            elder = node - 1
            while parents[elder] != parent:
                elder = parents[elder]
            links[elder].to_sibling = node - elder
            link.branch = links[elder].branch + 1
    for node in range(len(links)):
        total = totals[parents[node]] if parents[node] >= 0 else 0.0
        is_first = links[node].branch == 0
        links[node].share = covers[node] / total if total > 0 else 1.0 * is_first


@kernel
def link_nodes(
    walks: Walks, parents: Int64s, covers: Float64s, latest: Int64s, links: Links, reach: Float64s
) -> None:
    """Fill `links`, and `reach` with the product of the shares on the path to each node.

    A root's parent is -1. `latest` comes as zeros. It keeps, for each feature, the level of the
    last split on it in the path in hand.
    """
    _link_siblings(parents, covers, links, reach)
    innermost = -1  # the last split in that path
    for node in range(len(links)):
        link, parent = links[node], parents[node]
        while innermost != parent:
            latest[walks.steps[links[innermost].step].feature] = links[innermost].earlier
            innermost = parents[innermost]
        if parent < 0:
            link.step = node + 1  # step 0 is GIVEN_UP
            link.level = 1
            reach[node] = 1.0
        else:
            link.step = walks.steps[links[parent].step].first_child + link.branch
            link.level = links[parent].level + 1
            reach[node] = reach[parent] * link.share
        step = walks.steps[link.step]
        link.earlier = link.n_features = 0
        if step.first_child != link.step:
            link.earlier = latest[step.feature]
            link.n_features = (link.earlier == 0) + (links[parent].n_features if parent >= 0 else 0)
            latest[step.feature] = link.level
            innermost = node
