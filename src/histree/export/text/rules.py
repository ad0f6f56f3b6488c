"""A tree as one rule for each leaf."""

import math
from collections.abc import Iterable
from typing import Any, Literal, overload

import numpy as np

from histree import parameters
from histree.data.schema import Kind
from histree.export.description import Condition, Description
from histree.export.digits import share_text
from histree.export.text.paths import paths, rule_text
from histree.export.wording import Wording, counted


@overload
def export_rules(
    model: Any,
    *,
    as_text: Literal[False] = False,
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
    show_missing: bool = False,
) -> list[dict[str, Any]]: ...
@overload
def export_rules(
    model: Any,
    *,
    as_text: Literal[True],
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
    show_missing: bool = False,
) -> str: ...
def export_rules(
    model: Any,
    *,
    as_text: bool = False,
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
    show_missing: bool = False,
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
    show_missing : bool, default=False
        As for `export_text`. It does not affect ``conditions``.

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
    words = Wording(
        described, np.arange(described.tree.node_count), decimals, 8, "<=", show_missing
    )
    records = []
    lines = []
    for leaf, conditions in paths(described):
        rule = rule_text(words, conditions)
        record = {"leaf": leaf, "rule": rule} | _training_figures(described, leaf)
        if as_text:
            lines.append(f"if {rule} then {words.prediction(leaf)}  [{_evidence(record)}]\n")
        else:
            exact = {described.names[c.feature]: _exactly(described, c) for c in conditions}
            records.append(record | {"conditions": exact})
    return "".join(lines) if as_text else records


def _training_figures(model: Description, leaf: int) -> dict[str, Any]:
    tree = model.tree
    weights = tree.weighted_n_node_samples
    figures = {"prediction": model.prediction(leaf)}
    if model.classes:
        figures["probability"] = float(tree.value[leaf, 0, tree._majority[leaf]])
    figures["samples"] = int(tree.n_node_samples[leaf])
    figures["support"] = float(weights[leaf] / weights[0])
    return figures | {"is_weighted": model.is_weighted}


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
    weighted = "weighted " if record["is_weighted"] else ""
    facts = [counted(record["samples"], "row", "rows")]
    facts.append(f"{weighted}support {100 * record['support']:.3g}%")
    if "probability" in record:
        facts.append(f"{weighted}probability {share_text(record['probability'])}")
    return ", ".join(facts)
