"""The part of the graph that turns the trees' sums into what the model predicts."""

from collections import Counter

import numpy as np

from histree.export.ensemble import Ensemble
from histree.export.onnx.graph import Graph, Value
from histree.export.onnx.inputs import refuse_broken_text
from histree.model.fitted import Model
from histree.tree.structure import Tree
from histree_kernels.boosting import BINOMIAL_LOSS, has_own_means
from histree_kernels.records import Array

LABEL = "label"
PROBABILITIES = "probabilities"
PREDICTION = "prediction"


def plan_labels(described: Ensemble) -> Array:
    """Return the classes in their own type if ONNX has it, or else as text."""
    classes: Array = described.model.classes
    if classes.dtype.kind in "biuf" and classes.dtype.itemsize <= 8:
        return classes
    texts = [_text(label) for label in described.classes]
    refuse_broken_text(texts, "The classes")
    ((text, count),) = Counter(texts).most_common(1)
    if count > 1:
        raise ValueError(
            f"ONNX must store these class labels as text, but {count} of them would become "
            f"{text!r}. Rename the classes, and fit again."
        )
    return np.fromiter(texts, object)


def _text(label: object) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return label if isinstance(label, str) else str(label)  # an enum of text equals its value


def write_prediction(graph: Graph, model: Model, sums: Value) -> None:
    """Declare a regressor's output."""
    if model.boosting is None:
        means = graph.op("Div", sums, float(len(model.trees)))
    else:
        means = graph.op("Exp", sums) if has_own_means(model.boosting.loss) else sums
    if model.n_outputs > 1:
        graph.output(PREDICTION, means, np.float64, model.n_outputs)
    else:
        graph.output(PREDICTION, graph.op("Squeeze", means, [1]), np.float64)


def write_classes(graph: Graph, model: Model, sums: Value, labels: Array) -> None:
    """Declare a classifier's outputs."""
    if model.weights is not None:
        scores = graph.op("Div", sums, np.cumsum(model.weights)[-1])
        positions = _highest(graph, scores)
        shares = graph.op("Softmax", graph.op("Div", scores, max(len(labels) - 1.0, 1.0)))
    elif model.boosting is None:
        shares = graph.op("Div", sums, float(len(model.trees)))
        positions = first_best(graph, model.trees[0], shares)
    elif model.boosting.loss == BINOMIAL_LOSS:
        scores = graph.op("Pad", sums, [0, 1, 0, 0])  # the first class's is 0
        positions = _highest(graph, scores)
        shares = graph.op("Gather", graph.op("Softmax", scores), np.arange(len(labels)), axis=1)
    else:
        positions = _highest(graph, sums)
        shares = graph.op("Softmax", sums)
    graph.output(LABEL, graph.op("Gather", labels, positions), labels.dtype)
    graph.output(PROBABILITIES, shares, np.float64, len(labels))


def first_best(graph: Graph, tree: Tree, shares: Value) -> Value:
    """Return the class that wins each row of shares, with ties broken as the tree does."""
    if tree._costs is not None:
        shares = graph.op("MatMul", shares, tree._payoffs)
    if len(tree._tie_order):
        shares = graph.op("Gather", shares, tree._tie_order, axis=1)
    if tree._tie_margin:
        lowest = graph.op("Sub", graph.op("ReduceMax", shares, [1]), tree._tie_margin)
        shares = graph.cast(graph.op("Greater", shares, lowest), np.int32)
    best = _highest(graph, shares)
    return graph.op("Gather", tree._tie_order, best) if len(tree._tie_order) else best


def _highest(graph: Graph, scores: Value) -> Value:
    """Return the position of the highest in each row; of those that tie, the first."""
    return graph.op("ArgMax", scores, axis=1, keepdims=0)
