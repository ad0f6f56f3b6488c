"""Decide which columns a node may test: by the interaction constraints, and then by a draw."""

import numpy as np

from histree_kernels.cpu.boost.growth import Growth
from histree_kernels.cpu.grow.draws import draw_from_deck
from histree_kernels.cpu.jit import helper
from histree_kernels.records import Array, Record


@helper
def _mark_path(node: Record, growth: Growth, is_on_path: Array) -> int:
    """Mark the columns that are tested above a node, list them in the deck, and count them."""
    for column in range(len(is_on_path)):
        is_on_path[column] = False
    n_listed = 0
    above = node.parent
    while above >= 0:
        column = growth.features.owners[growth.nodes[above].feature]
        if not is_on_path[column]:
            is_on_path[column] = True
            growth.deck[n_listed] = column
            n_listed += 1
        above = growth.nodes[above].parent
    return n_listed


@helper
def _mark_interacting(node: Record, growth: Growth, is_allowed: Array) -> None:
    params = growth.params
    n_on_path = _mark_path(node, growth, is_allowed)
    if n_on_path >= params.most_interacting:
        return
    if len(params.interactions) == 0:
        for column in range(len(is_allowed)):
            is_allowed[column] = True
    for i in range(len(params.interactions)):
        members = params.interactions[i]
        holds_path = True
        for column in growth.deck[:n_on_path]:
            holds_path &= members[column]
        if holds_path:
            for column in range(len(is_allowed)):
                is_allowed[column] |= members[column]


@helper
def mark_allowed(node: Record, growth: Growth, is_allowed: Array) -> None:
    """Fill a mask of the columns that a node may test."""
    _mark_interacting(node, growth, is_allowed)
    if growth.params.feature_share == 1:
        return
    n_allowed = 0
    for column in range(len(is_allowed)):
        if is_allowed[column]:
            is_allowed[column] = False
            growth.deck[n_allowed] = column
            n_allowed += 1
    for turn in range(int(np.ceil(growth.params.feature_share * n_allowed))):
        is_allowed[draw_from_deck(node.seed, turn, growth.deck[:n_allowed])] = True
