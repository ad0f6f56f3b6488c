"""Any model as an ONNX model."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from histree.export.ensemble import Ensemble
from histree.export.onnx import inputs, outputs
from histree.export.onnx.graph import Graph
from histree.export.onnx.sums import sum_trees
from histree.export.onnx.tables import count_bytes, lay_out, with_used_features

if TYPE_CHECKING:
    import onnx

_MOST_BYTES = 2**31 - 1  # of a protobuf message
_OTHER_BYTES = 2**20  # more than the nodes and the small constants of any graph take


def export_onnx(model: Any, *, feature_names: Iterable[str] | None = None) -> "onnx.ModelProto":
    """Convert a model to ONNX, so that it can predict without histree or Python.

    This needs the onnx package, which ``histree[onnx]`` installs.

    The ONNX model has one input of shape (n_samples,) for each column. Pass text as strings,
    numbers and booleans as float64, and dates and times as int64 microseconds. NaN, NaT and unknown
    categories are treated as missing values, whatever ``handle_unknown`` is.

    Parameters
    ----------
    model : estimator
        A fitted tree, forest or boosted model. Oblique trees and rule sets are not supported.
    feature_names : list of str, default=None
        The names of the inputs. None uses the column names seen in ``fit``, or else ``feature_0``,
        ``feature_1`` and so on.

    Returns
    -------
    onnx.ModelProto
        A classifier has the outputs ``label`` and ``probabilities``, and a regressor has
        ``prediction``. In the metadata, ``missing_text`` is the string to pass for a missing text
        value, and ``classes`` lists a classifier's classes in JSON.

    Raises
    ------
    ValueError
        If ONNX cannot express the model, or the result would exceed protobuf's limit of 2 GB.

    See Also
    --------
    export_sql : Convert a model to a SQL expression.

    Examples
    --------
    >>> import numpy as np
    >>> from histree import DecisionTreeClassifier, export_onnx
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4]], ["no", "no", "yes"])
    >>> exported = export_onnx(model, feature_names=["age"])
    >>> [column.name for column in exported.graph.input]
    ['age']
    >>> from onnxruntime import InferenceSession  # doctest: +SKIP
    >>> session = InferenceSession(exported.SerializeToString())  # doctest: +SKIP
    >>> session.run(["label"], {"age": np.array([2.0, 3.0])})[0].tolist()  # doctest: +SKIP
    ['no', 'yes']
    """
    described = Ensemble.of(model, feature_names)
    fitted = described.model
    described.refuse_oblique("export_onnx", "Use export_sql.")
    if fitted.rule_set is not None:
        raise ValueError("export_onnx is not supported for a RuleSetClassifier. Use export_sql.")
    graph = Graph(described.names)
    labels = None
    if fitted.classes is None:
        inputs.check_names(described.names, [outputs.PREDICTION])
    else:
        described.refuse_several_outputs("export_onnx of a classifier")
        inputs.check_names(described.names, [outputs.LABEL, outputs.PROBABILITIES])
        labels = outputs.plan_labels(described)
    planned = list(map(inputs.plan_input, described.names, fitted.schema.features))
    metadata = {"missing_text": inputs.text_for_gaps(planned)}
    if labels is not None:
        metadata["classes"] = json.dumps(labels.tolist())

    n_bytes = sum(map(count_bytes, fitted.trees)) + sum(own.n_bytes for own in planned)
    n_bytes += 2 * len(metadata.get("classes", "")) + _OTHER_BYTES
    if n_bytes > _MOST_BYTES:
        raise ValueError(
            f"The ONNX model would take up to {n_bytes / 2**30:.1f} GB, which exceeds protobuf's "
            "limit of 2 GB. Fit fewer or smaller trees, for example by raising min_samples_leaf."
        )

    tables, used = with_used_features(lay_out(fitted.trees))
    sums = sum_trees(graph, fitted, tables, inputs.read_table(graph, planned, used), len(used))
    if labels is None:
        outputs.write_prediction(graph, fitted, sums)
    else:
        outputs.write_classes(graph, fitted, sums, labels)
    graph.annotate(metadata)
    return graph.proto
