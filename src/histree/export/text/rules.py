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
    """List a tree's leaves as if-then rules, and optionally evaluate them on some rows.

    With only a model, it describes each rule by the training rows. With X, and optionally y, it
    returns a table of segments: how many of those rows each rule covers, and how their labels or
    targets compare with the rest. Conditions on the same feature are merged into one.

    Parameters
    ----------
    model : estimator
        A fitted single-tree model, or a `RuleSetClassifier`.
    X : array-like or data frame of shape (n_samples, n_features), default=None
        The rows to evaluate the rules on. For a tree, each row is counted once, in the node that
        ``apply`` returns for it.
    y : array-like of shape (n_samples,), default=None
        The labels or targets of those rows. Without them, the table has only the segments' sizes.
    sample_weight : array-like of shape (n_samples,), default=None
        The weights of those rows. A row of weight 0 is left out. The model's ``class_weight`` is
        not applied.
    as_text : bool, default=False
        If True, return a string with one line for each rule, instead of a list of dicts.
    feature_names : list of str, default=None
        The names to show for the features. None uses the column names seen in ``fit``.
    decimals : int, default=2
        As for `export_text`. It affects only the text of the rules.
    show_missing : bool, default=False
        As for `export_text`. It does not affect ``conditions``.

    Returns
    -------
    list of dict, or str
        One dict for each rule, which ``pandas.DataFrame`` turns into a table. For a tree, each has
        the node number ``leaf``, the ``rule`` in words and its ``prediction``.

        Without X, each dict also has:

        - ``probability``: in a classifier, the probability of the predicted class.
        - ``samples`` and ``support``: the number of training rows, and their fraction of all.
        - ``is_weighted``: whether ``probability`` and ``support`` count weight instead of rows.
        - ``conditions``: the exact conditions, by feature name. Each has the allowed categories as
          ``levels``, or the bounds ``above`` and ``up_to``, with None for what does not apply.
          ``missing`` says whether a missing value passes. An oblique split is named like "sum at
          node 3", and has the two bounds, and ``weights`` and ``means`` by feature name.

        With X, the list prints as a table, and each dict instead has:

        - ``rows`` and ``share``: the number of rows in the segment, and their fraction of all.
        - ``undecided``: how many of them are there although a value that the rule tests is missing.
        - ``count_<label>``, ``rate_<label>`` and ``lift_<label>`` for each class, or ``mean`` and
          ``lift`` for regression. A lift is the segment's rate or mean divided by that of all the
          rows.
        - ``weight``, with `sample_weight`. The names of shares, rates, means and lifts then begin
          with ``weighted_``.

        For a rule set, the list prints as a table and ends with the default rule. The figures
        describe X and y if you pass them, and the training rows otherwise, but ``confidence`` is
        always the rule's vote from training. Each dict has:

        - ``number``, ``rule``, ``prediction``, ``confidence``, ``conditions``, ``lift`` and
          ``is_weighted``.
        - ``rows`` and ``cover``: the number of rows that match the rule, and their weight.
        - ``errors``: the weight of those that belong to another class.

    See Also
    --------
    export_text : Print the tree itself.
    RuleSetClassifier : Learn a smaller set of shorter rules.

    Notes
    -----
    A tree's rules never overlap. A row that needs a surrogate split, or goes down several branches,
    matches none of them. With X, a split at which some rows stop gets a dict of its own. The rules
    of a rule set do overlap, and each counts every row that matches it.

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
        raise ValueError("y or sample_weight was given without X; pass their X too.")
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
        raise ValueError("feature_names has the same name twice. Give each feature its own name.")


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
