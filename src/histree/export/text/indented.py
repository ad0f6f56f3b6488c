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
    """Return a tree, or a rule set, as indented text.

    Parameters
    ----------
    decision_tree : estimator
        A fitted single-tree model, or a `RuleSetClassifier`. For a rule set, every rule is written
        with its cover, errors and lift.
    feature_names : list of str, default=None
        The names to show for the features. None uses the column names seen in ``fit``.
    class_names : list of str, default=None
        The names to show for the classes, in the order of ``classes_``. None uses the labels.
    max_depth : int or None, default=10
        Splits deeper than this are left out, and each split shows only its 60 branches with the
        most training weight. None shows the whole tree.
    spacing : int, default=3
        The number of spaces by which each depth is indented.
    decimals : int, default=2
        The number of decimal places. More are shown for very small numbers, and for thresholds that
        would otherwise look equal or that a few more digits make exact.
    show_weights : bool, default=False
        In a classifier, whether to show each leaf's training rows, or weight, in each class.
    show_missing : bool, default=False
        Whether to write "or missing" at every split, on the branch that missing values take. By
        default it is written only where some training rows had a missing value.

    Returns
    -------
    str
        The text, ready to print.

    See Also
    --------
    plot_tree : Draw the tree with Matplotlib.
    export_rules : List one rule for each leaf.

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
