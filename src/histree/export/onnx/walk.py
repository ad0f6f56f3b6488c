"""The part of the graph that walks rows down the trees.

A *lane* is one row in one tree. All the lanes of a block of rows take a step at once, by a few
gathers from the Tables, and those that have come to an end drop out.
"""

from collections.abc import Sequence

import numpy as np

from histree.export.onnx.graph import Graph, Value
from histree.export.onnx.tables import KEYS_OF_A_TEST, N_EXITS, UNDECIDED, Tables


def find_values(graph: Graph, tables: Tables, cells: Value, places: Value, steps: Value) -> Value:
    """Return the values that the trees give some lanes, as a matrix with a row for each.

    `cells` is a block of rows, flattened. A lane's row begins at its place there.
    """
    if len(tables.children):
        return _blend(graph, tables, cells, places, steps)
    return graph.op("Gather", tables.values, _find_ends(graph, tables, cells, places, steps))


def _find_ends(graph: Graph, tables: Tables, cells: Value, places: Value, steps: Value) -> Value:
    """Return the end that each lane comes to from its step."""
    if len(tables.features) == 0:
        return steps

    def still_walking(steps: Value) -> Value:
        return graph.nonzero(graph.op("Greater", steps, np.int32(-1)))

    def advance(lanes: Value, tests: Value, steps: Value) -> Sequence[Value]:
        features = graph.take(tables.features, tests)
        asked = graph.take(cells, graph.op("Add", graph.take(places, lanes), features))
        following = _follow(graph, tables, tests, asked)
        kept = still_walking(following)
        steps = graph.op("ScatterElements", steps, lanes, following)
        return graph.take(lanes, kept), graph.take(following, kept), steps

    lanes = still_walking(steps)
    return graph.repeat_while_any(advance, lanes, graph.take(steps, lanes), steps)[-1]


def _follow(graph: Graph, tables: Tables, tests: Value, asked: Value) -> Value:
    """Return the steps to which some tests send the values that they ask about."""
    thresholds = graph.take(tables.thresholds, tests)
    is_high = graph.cast(graph.op("Greater", asked, thresholds), np.int32)
    is_gap = graph.cast(graph.op("IsNaN", asked), np.int32)
    exits = graph.op("Add", is_high, graph.op("Mul", is_gap, np.int32(UNDECIDED)))
    exits = graph.op("Add", exits, graph.op("Mul", tests, np.int32(N_EXITS)))
    following = graph.take(tables.exits.ravel(), exits)
    if len(tables.jumps) == 0:
        return following
    by_category = graph.nonzero(graph.op("IsNaN", thresholds))
    keys = graph.op("Mul", graph.cast(graph.take(tests, by_category), np.float64), KEYS_OF_A_TEST)
    keys = graph.op("Add", keys, graph.take(asked, by_category))  # a gap's is NaN, and so no key
    jumps = graph.cast(graph.look_up(keys, tables.jump_keys, tables.jumps, 0), np.int32)
    return graph.op("ScatterElements", following, by_category, jumps, reduction="add")


def _blend(graph: Graph, tables: Tables, cells: Value, places: Value, steps: Value) -> Value:
    """Divide a lane that ends at a split among the children, and walk those parts in their turn."""
    first_children = np.cumsum(tables.n_children, dtype=np.int32) - tables.n_children

    def walk_parts(lanes: Value, steps: Value, weights: Value, sums: Value) -> Sequence[Value]:
        ends = _find_ends(graph, tables, cells, graph.take(places, lanes), steps)
        n_children = graph.take(tables.n_children, ends)

        arrived = graph.nonzero(graph.op("Equal", n_children, np.int32(0)))
        values = graph.op("Gather", tables.values, graph.take(ends, arrived))
        values = graph.op("Mul", values, graph.op("Unsqueeze", graph.take(weights, arrived), [1]))
        owners = graph.op("Unsqueeze", graph.take(lanes, arrived), [1])
        owners = graph.op("Expand", owners, graph.op("Shape", values))
        sums = graph.op("ScatterElements", sums, owners, values, reduction="add")

        parents, branches = _repeat(graph, graph.cast(n_children, np.int64))
        firsts = graph.take(first_children, graph.take(ends, parents))
        children = graph.op("Add", graph.cast(firsts, np.int64), branches)
        weights = graph.op("Mul", graph.take(weights, parents), graph.take(tables.shares, children))
        return graph.take(lanes, parents), graph.take(tables.children, children), weights, sums

    shape = graph.op("Shape", steps)
    lanes = graph.op("Range", 0, graph.length(steps), 1)
    weights = graph.op("Expand", 1.0, shape)
    sums = graph.op("Expand", 0.0, graph.op("Concat", shape, [tables.values.shape[1]], axis=0))
    return graph.repeat_while_any(walk_parts, lanes, steps, weights, sums)[-1]


def _repeat(graph: Graph, counts: Value) -> tuple[Value, Value]:
    """Return each position as often as its count says, and the number of each copy.

    The counts 2, 0, 3 give 0, 0, 2, 2, 2 and 0, 1, 0, 1, 2. ONNX has no operator for that.
    """
    stops = graph.op("CumSum", counts, 0)
    total = graph.op("Gather", stops, [-1])
    # A copy's position is the number of runs that stop at or before it.
    zeros = graph.op("Expand", 0, graph.op("Add", total, 1))
    ones = graph.op("Expand", 1, graph.op("Shape", counts))
    marks = graph.op("ScatterElements", zeros, stops, ones, reduction="add")
    positions = graph.op("Slice", graph.op("CumSum", marks, 0), [0], total)
    starts = graph.take(graph.op("Sub", stops, counts), positions)
    return positions, graph.op("Sub", graph.op("Range", 0, graph.length(positions), 1), starts)
