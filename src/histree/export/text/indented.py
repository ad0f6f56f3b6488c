"""A tree as indented text."""

from collections.abc import Iterable
from typing import Any

from histree import parameters
from histree.export.description import Description
from histree.export.outline import Outline
from histree.export.rule_sets.described import DescribedRules, is_rule_set
from histree.export.rule_sets.text import rules_text
from histree.export.wording import Wording

_MAX_BRANCHES = 60


def export_text(
    decision_tree: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[str] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
    show_missing: bool = False,
) -> str:
    """Write a tree as indented text.

    Parameters
    ----------
    decision_tree : estimator
        A fitted model of one tree, or a rule set. All of its rules are written, each with its
        cover, errors and lift.
    feature_names : list of str, default=None
        By default, the names of the columns at fit.
    class_names : list of str, default=None
        In the order of ``classes_``. By default, the labels.
    max_depth : int or None, default=10
        The depth of the last splits that are shown, each with at most its 60 heaviest branches.
        None shows everything.
    spacing : int, default=3
        The width of an indent.
    decimals : int, default=2
        Numbers get more if they are small. Thresholds do if they would look the same, or if a few
        more make them exact.
    show_weights : bool, default=False
        Whether to show the weight of each class in a leaf.
    show_missing : bool, default=False
        Whether to write "or missing" also at the splits where no training row lacked the value.

    Returns
    -------
    str

    Examples
    --------
    >>> from histree import DecisionTreeClassifier, export_text
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4]], ["no", "no", "yes"])
    >>> print(export_text(model, feature_names=["age"]), end="")
    |--- age <= 2.5
    |   |--- class: no
    |--- age > 2.5
    |   |--- class: yes
    """
    spacing = parameters.integer("spacing", spacing, 1)
    show_weights = parameters.flag("show_weights", show_weights)
    if is_rule_set(decision_tree):
        rules = DescribedRules.of(decision_tree, feature_names, class_names)
        return rules_text(rules, spacing, decimals, show_weights)
    model = Description.of(decision_tree, feature_names, class_names)
    if max_depth is None:
        outline = Outline(model)
    else:
        depth = parameters.integer("max_depth", max_depth, 0) + 1
        outline = Outline(model, depth, max_branches=_MAX_BRANCHES)
    words = outline.wording(decimals, 8, "<=", show_missing, is_brief=False)
    lines = []

    def write(depth: int, text: str) -> None:
        lines.append(f"|{' ' * spacing}" * depth + f"|{'-' * spacing} {text}")

    for entry in outline.entries:
        if entry.parent and (split := entry.parent.split):
            notes = [words.detour(split, entry.branches[0])]
            if entry is entry.parent.children[0]:
                notes.append(words.significance_text(split))
            brackets = (f"  [{note}]" for note in notes if note)
            write(entry.depth - 1, words.step(split, entry.branches) + "".join(brackets))
        if entry.node is None:
            write(entry.depth, f"truncated: {outline.hidden(entry)}")
        elif hidden := outline.hidden(entry):
            write(entry.depth, f"truncated branch of {hidden}")
        elif not entry.split:
            write(entry.depth, _leaf(words, entry.node, show_weights))
    lines += outline.notes("max_depth=None shows it.")
    if show_weights and model.classes and model.is_weighted:
        lines.append("The classes' totals are weighted, and are not numbers of rows.")
    return "\n".join([*lines, ""])


def _leaf(words: Wording, node: int, show_weights: bool) -> str:
    if not words.model.classes:
        return f"{'class' if words.model.has_labels else 'value'}: [{words.prediction(node)}]"
    if not show_weights:
        return f"class: {words.prediction(node)}"
    tree = words.model.tree
    weights = tree.value[node, 0] * tree.weighted_n_node_samples[node]
    return f"weights: [{', '.join(map(words.number, weights))}] class: {words.prediction(node)}"
