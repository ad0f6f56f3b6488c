"""A tree as one rule for each leaf."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal, overload

from histree import parameters
from histree.data.schema import Kind
from histree.export.description import Condition, Description
from histree.export.wording import Wording, counted


@overload
def export_rules(
    model: Any,
    *,
    as_text: Literal[False] = False,
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
) -> list[dict[str, Any]]: ...
@overload
def export_rules(
    model: Any,
    *,
    as_text: Literal[True],
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
) -> str: ...
def export_rules(
    model: Any,
    *,
    as_text: bool = False,
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
) -> list[dict[str, Any]] | str:
    """List one rule for each leaf, with the conditions on each feature merged into one.

    No row meets two rules. One that needs a surrogate, or goes down several branches, meets none.

    Parameters
    ----------
    model : estimator
        A fitted model of one tree.
    as_text : bool, default=False
        Whether to return a line for each rule in place of a record.
    feature_names : list of str, default=None
        By default, the names of the columns at fit.
    decimals : int, default=2
        As for `export_text`. It affects only text.

    Returns
    -------
    list of dict, or str
        A record has the ``leaf``, the ``rule`` in words, its ``prediction``, that class's
        ``probability`` in a classifier, the number of training ``samples``, their share of the
        weight as ``support``, and the exact ``conditions``. Those map a feature's name to
        ``levels``, or to the bounds ``above`` and ``up_to``, with None for what does not apply,
        and to whether a ``missing`` value passes.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier, export_rules
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4], [8]], ["no", "no", "yes", "no"])
    >>> export_rules(model, feature_names=["age"])[1]["rule"]
    '2.5 < age <= 6'
    """
    as_text = parameters.flag("as_text", as_text)
    described = Description.of(model, feature_names)
    if len(set(described.names)) < len(described.names):
        raise ValueError("feature_names has a name twice, so conditions could not be told apart.")
    words = Wording(described, slice(None), decimals, 8, "<=")
    tree = described.tree
    records = []
    lines = []
    for leaf, conditions in _paths(described):
        sentences = [words.sentence(condition) for condition in conditions]
        if len(sentences) > 1:
            sentences = [f"({s})" if s.endswith(" or missing") else s for s in sentences]
        rule = " and ".join(sentences) or "true"
        record = {"leaf": leaf, "rule": rule, "prediction": described.prediction(leaf)}
        if described.classes:
            record["probability"] = float(tree.value[leaf, 0, tree._majority[leaf]])
        record["samples"] = int(tree.n_node_samples[leaf])
        record["support"] = float(
            tree.weighted_n_node_samples[leaf] / tree.weighted_n_node_samples[0]
        )
        if as_text:
            lines.append(f"if {rule} then {words.prediction(leaf)}  [{_evidence(record)}]\n")
        else:
            exact = {described.names[c.feature]: _exactly(described, c) for c in conditions}
            records.append(record | {"conditions": exact})
    return "".join(lines) if as_text else records


def _paths(model: Description) -> Iterator[tuple[int, list[Condition]]]:
    """Yield each leaf, with a condition for each feature that is tested on the way to it."""
    stack: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while stack:
        node, met = stack.pop()
        if model.is_leaf(node):
            yield node, list(met.values())
            continue
        split = model.split(node)
        for branch in reversed(range(len(split.children))):
            condition = split.condition([branch])
            if split.feature in met:
                condition = met[split.feature] & condition
            stack.append((split.children[branch], met | {split.feature: condition}))


def _exactly(model: Description, condition: Condition) -> dict[str, Any]:
    feature = model.features[condition.feature]
    low = condition.above
    high = condition.up_to
    exact: dict[str, Any] = dict.fromkeys(["above", "up_to", "levels"])
    if feature.has_categories or feature.kind == Kind.BOOLEAN:
        categories = feature.categories or (False, True)
        exact["levels"] = [
            categories[position] for position in condition.positions(len(categories))
        ]
    elif low == math.inf:
        exact["levels"] = []
    else:
        for name, bound in ("above", low), ("up_to", high):
            if bound is not None and bound < math.inf:
                exact[name] = feature.value_of(model.limit(bound))
    return exact | {"missing": condition.takes_missing}


def _evidence(record: dict[str, Any]) -> str:
    text = f"{counted(record['samples'], 'row', 'rows')}, support {100 * record['support']:.3g}%"
    return text + (f", probability {record['probability']:.3g}" if "probability" in record else "")
