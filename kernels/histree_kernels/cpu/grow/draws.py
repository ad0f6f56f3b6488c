"""Random draws. Each hashes a node's seed, so none depends on the order of growth."""

import numpy as np

from histree_kernels.cpu.columns import varies
from histree_kernels.cpu.jit import helper, inline, kernel
from histree_kernels.records import (
    Array,
    BoolMatrix,
    Columns,
    Int,
    Int64s,
    Nodes,
    Record,
    Sample,
    Uint16s,
    Uint32s,
)

_CHILD, _FEATURE, _THRESHOLD, _ROW = np.arange(4)


@inline
def _hash(seed: np.uint64, purpose: Int, index: Int) -> np.uint64:
    """Return an output of SplitMix64 (Steele, Lea and Flood, 2014) seeded with `seed`."""
    state = seed + np.uint64(4 * index + purpose + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inline
def child_seed(seed: np.uint64, branch: int) -> np.uint64:
    """Return the seed of a node's child."""
    return _hash(seed, _CHILD, branch)


@inline
def draw_fraction(seed: np.uint64, feature: int) -> float:
    """Return a number in [0, 1) that places a feature's random threshold."""
    return float(_hash(seed, _THRESHOLD, feature) >> np.uint64(11)) * 2.0**-53


@inline
def row_hash(seed: np.uint64, row: Int) -> Int:
    """Return 62 random bits for a row, which is numbered as in the whole table."""
    return np.int64(_hash(seed, _ROW, row) >> np.uint64(2))


@inline
def draw_from_deck(seed: np.uint64, turn: int, deck: Array) -> Int:
    """Return a random feature among those of a deck from `turn` on, and take it out of those."""
    pick = turn + np.int64(_hash(seed, _FEATURE, turn) % np.uint64(len(deck) - turn))
    feature = deck[pick]
    deck[pick] = deck[turn]
    return feature


@helper
def draw_node_features(
    node: Record, columns: Array, rows: Array, n_wanted: int, is_drawn: Array, deck: Array
) -> int:
    """Draw `n_wanted` features, go on until one of them varies in `rows`, and return how many.

    With no rows, it stops at `n_wanted`.
    """
    for feature in range(len(columns)):
        deck[feature] = feature
        is_drawn[feature] = False
    any_varies = len(rows) == 0
    for turn in range(len(columns)):
        if turn >= n_wanted and any_varies:
            return turn
        feature = draw_from_deck(node.seed, turn, deck[: len(columns)])
        is_drawn[feature] = True
        any_varies = any_varies or varies(columns[feature], rows)
    return len(columns)


@kernel
def draw_features(
    nodes: Nodes,
    columns: Columns,
    sample: Sample,
    n_wanted: int,
    is_drawn: BoolMatrix,
    deck: Int64s,
) -> None:
    """Fill each node's row of `is_drawn`. `deck` is scratch for one integer a feature."""
    for i in range(len(nodes)):
        rows = sample.rows[nodes[i].start : nodes[i].stop]
        draw_node_features(nodes[i], columns, rows, n_wanted, is_drawn[i], deck)


@kernel
def draw_counts(
    seed: np.uint64, rows: Uint32s, first_row: int, limits: Int64s, counts: Uint16s
) -> None:
    """Fill how often a bootstrap takes each row: the number of `limits` that its hash reaches.

    The last limit must be the largest integer. `first_row` is the global number of row 0.
    """
    for i in range(len(rows)):
        drawn = row_hash(seed, first_row + np.int64(rows[i]))
        count = np.int64(drawn >= limits[0]) + (drawn >= limits[1]) + (drawn >= limits[2])
        while drawn >= limits[np.uintp(count)]:
            count += 1
        counts[i] = count
