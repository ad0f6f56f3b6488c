"""The part of the graph that adds the trees up, a block of rows at a time."""

import numpy as np

from histree.export.onnx.graph import Graph, Value
from histree.export.onnx.outputs import first_best
from histree.export.onnx.tables import Tables
from histree.export.onnx.walk import find_values
from histree.model.fitted import Model
from histree.model.voting import vote_against

_LANES = 2**14  # of a block: enough to repay each operator's call, and few enough for the cache
_MOST_NUMBERS = 2**25  # in any tensor of a block, unless one row needs more


def sum_trees(graph: Graph, model: Model, tables: Tables, table: Value, n_columns: int) -> Value:
    """Return the sums of the trees' values or votes, with a row for each of the table's."""
    n_rows = graph.length(table)
    most_rows = _rows_in_a_block(tables, n_columns)
    n_blocks = _divide_up(graph, n_rows, graph.constant(most_rows))
    # A loop's results must have one shape, so the blocks are even, and the last row fills them up.
    size = graph.op("Max", _divide_up(graph, n_rows, graph.op("Max", n_blocks, 1)), 1)
    rows = graph.op("Range", 0, size, 1)
    last_row = graph.op("Sub", n_rows, 1)

    # The lanes lie by round, then by row, and then by tree: boosting may have one for each class.
    in_a_round = 1 if model.boosting is None else len(model.boosting.baseline)
    roots = tables.roots.reshape(-1, 1, in_a_round)
    places = graph.cast(graph.op("Unsqueeze", graph.op("Mul", rows, n_columns), [1]), np.int32)
    steps = graph.op("Expand", roots, graph.op("Shape", places))
    places = graph.op("Reshape", graph.op("Expand", places, graph.op("Shape", steps)), [-1])
    steps = graph.op("Reshape", steps, [-1])
    width = in_a_round * tables.values.shape[1]

    def sum_block(i: Value) -> Value:
        own = graph.op("Min", graph.op("Add", rows, graph.op("Mul", i, size)), last_row)
        cells = graph.op("Reshape", graph.op("Gather", table, own), [-1])
        values = find_values(graph, tables, cells, places, steps)
        terms = _terms(graph, model, graph.op("Reshape", values, [len(roots), -1, width]))
        # ReduceSum may add in any order, and so break a tie otherwise than `predict` does.
        return graph.op("Gather", graph.op("CumSum", terms, 0), -1)

    sums = graph.op("Reshape", graph.stack(sum_block, n_blocks), [-1, width])
    return graph.op("Slice", sums, [0], graph.op("Shape", table, end=1))


def _rows_in_a_block(tables: Tables, n_columns: int) -> int:
    n_trees = len(tables.roots)
    most_lanes = len(tables.values) if len(tables.children) else n_trees  # of one row
    most_numbers = max(most_lanes * tables.values.shape[1], n_columns)
    return max(min(_LANES // n_trees, _MOST_NUMBERS // most_numbers), 1)


def _divide_up(graph: Graph, number: Value, divisor: Value) -> Value:
    return graph.op("Div", graph.op("Add", number, graph.op("Sub", divisor, 1)), divisor)


def _terms(graph: Graph, model: Model, values: Value) -> Value:
    """Return what `predict` adds up, given the trees' values as (rounds, rows, width)."""
    if model.boosting is not None:
        baselines = np.zeros((len(model.trees), 1))
        baselines[: len(model.boosting.baseline), 0] = model.boosting.baseline
        return graph.op("Add", values, baselines.reshape(-1, 1, len(model.boosting.baseline)))
    if model.weights is None:
        return values
    n_classes = model.trees[0].max_n_classes
    winners = first_best(graph, model.trees[0], graph.op("Flatten", values, axis=2))
    winners = graph.op("Reshape", winners, [len(model.trees), -1, 1])
    is_chosen = graph.op("Equal", winners, np.arange(n_classes))
    votes = graph.op("Where", is_chosen, 1.0, vote_against(n_classes))
    return graph.op("Mul", votes, np.reshape(model.weights, (-1, 1, 1)))
