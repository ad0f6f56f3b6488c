"""A tree as one rule for each leaf."""

import copy
from collections.abc import Iterable
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from histree import parameters
from histree.data.examples import Inputs
from histree.export.description import Condition, Description
from histree.export.digits import share_text
from histree.export.rule_sets.described import DescribedRules, is_rule_set
from histree.export.rule_sets.table import list_rules
from histree.export.text.paths import exact_values, paths, rule_text
from histree.export.text.segments import list_segments
from histree.export.wording import Wording, counted


@overload
def export_rules(
    model: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    as_text: Literal[False] = False,
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
    show_missing: bool = False,
) -> list[dict[str, Any]]: ...
@overload
def export_rules(
    model: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    as_text: Literal[True],
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
    show_missing: bool = False,
) -> str: ...
def export_rules(
    model: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    as_text: bool = False,
    feature_names: Iterable[str] | None = None,
    decimals: int = 2,
    show_missing: bool = False,
) -> list[dict[str, Any]] | str:
    """List one rule for each leaf, or a table of how some rows fall into those segments.

    A rule's conditions on each feature are merged into one. No row meets two rules. One that needs
    a surrogate, or goes down several branches, meets none. But the rules of a
    `RuleSetClassifier` overlap, and each counts all the rows that meet it.

    Parameters
    ----------
    model : estimator
        A fitted model of one tree, or a rule set.
    X : array-like or data frame of shape (n_samples, n_features), default=None
        Rows to count, each once, at the node that ``apply`` gives it.
    y : array-like of shape (n_samples,), default=None
        Their labels or targets. Without them, the table has only the segments' sizes.
    sample_weight : array-like of shape (n_samples,), default=None
        Their weights. A row of weight 0 is left out. The model's ``class_weight`` is not applied.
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
        A record has the ``leaf``, the ``rule`` in words and its ``prediction``.

        Without X it also has that class's ``probability`` in a classifier, the number of training
        ``samples``, their ``support`` as a share of all, whether those shares go by weight as
        ``is_weighted``, and the exact ``conditions``. Those map a feature's name to ``levels``, or
        to the bounds ``above`` and ``up_to``, with None for what does not apply, and to whether a
        ``missing`` value passes. An oblique split's is named "sum at node 3" or the like, and has
        the two bounds, and ``weights`` and ``means`` as in a `NodeTest`, but by name.

        With X the list prints as a table. A record has the segment's ``rows``, their ``share`` of
        all, and how many are ``undecided``: placed there though they lack a value that the rule
        asks for. For each label it has ``count_<label>``, ``rate_<label>`` and ``lift_<label>``, or
        else the ``mean`` and its ``lift``. A lift is the segment's figure over that of all the
        rows. With `sample_weight` it has their ``weight``, and the names of shares, rates, means
        and lifts begin with ``weighted_``. A split at which rows stay gets a record too.

        For a rule set the list prints as a table, and ends with the default. A record has its
        ``number``, ``rule``, ``prediction``, ``confidence`` and ``conditions``; the ``rows`` that
        it covers, their weight as ``cover``, and the weight of the ``errors`` among them; its
        ``lift``; and ``is_weighted``. The figures are those of X and y, or else of the fit.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier, export_rules
    >>> X, y = [[0], [1], [4], [8]], ["no", "no", "yes", "no"]
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> export_rules(model, feature_names=["age"])[1]["rule"]
    '2.5 < age <= 6'
    >>> export_rules(model, X, y)[1]["lift_yes"]
    4.0
    """
    as_text = parameters.flag("as_text", as_text)
    model = copy.copy(model)  # which a fit in another thread cannot change
    inputs = Inputs(X, y, sample_weight)
    if X is None and (y is not None or sample_weight is not None):
        raise ValueError("y and sample_weight are those of some rows; pass their X too.")
    if is_rule_set(model):
        rules = DescribedRules.of(model, feature_names)
        _refuse_repeats(rules.root.names)
        table = list_rules(rules, decimals, model._predictor(), inputs)
        return table._as_text() if as_text else table
    described = Description.of(model, feature_names)
    _refuse_repeats(described.names)
    words = Wording(
        described, np.arange(described.tree.node_count), decimals, 8, "<=", show_missing
    )
    if X is not None:
        segments = list_segments(model._predictor(), words, inputs)
        return segments._as_text() if as_text else segments
    records = []
    lines = []
    for leaf, conditions in paths(described):
        rule = rule_text(words, conditions)
        record = {"leaf": leaf, "rule": rule} | _training_figures(described, leaf)
        if as_text:
            lines.append(f"if {rule} then {words.prediction(leaf)}  [{_evidence(record)}]\n")
        else:
            exact = dict(_named_exactly(described, condition) for condition in conditions)
            records.append(record | {"conditions": exact})
    return "".join(lines) if as_text else records


def _refuse_repeats(names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError("feature_names has a name twice, so conditions could not be told apart.")


def _training_figures(model: Description, leaf: int) -> dict[str, Any]:
    tree = model.tree
    weights = tree.weighted_n_node_samples
    figures = {"prediction": model.prediction(leaf)}
    if model.classes:
        figures["probability"] = float(tree.value[leaf, 0, tree._majority[leaf]])
    figures["samples"] = int(tree.n_node_samples[leaf])
    figures["support"] = float(weights[leaf] / weights[0])
    return figures | {"is_weighted": model.is_weighted}


def _named_exactly(model: Description, condition: Condition) -> tuple[str, dict[str, Any]]:
    if condition.sum_node is None:
        return model.names[condition.feature], exact_values(model, condition)
    terms = model.terms(condition.sum_node)
    names = [model.names[feature] for feature in terms["feature"].tolist()]
    return f"sum at node {condition.sum_node}", {
        "above": condition.above,
        "up_to": condition.up_to,
        "weights": dict(zip(names, terms["weight"].tolist(), strict=True)),
        "means": dict(zip(names, terms["mean"].tolist(), strict=True)),
    }


def _evidence(record: dict[str, Any]) -> str:
    weighted = "weighted " if record["is_weighted"] else ""
    facts = [counted(record["samples"], "row", "rows")]
    facts.append(f"{weighted}support {100 * record['support']:.3g}%")
    if "probability" in record:
        facts.append(f"{weighted}probability {share_text(record['probability'])}")
    return ", ".join(facts)
