"""A tree in Graphviz's DOT language."""

import os
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any, TextIO

from histree import parameters
from histree.export.description import Description
from histree.export.digits import share_text
from histree.export.outline import Outline
from histree.export.plot.boxes import FULL_STRENGTH, Boxes, class_colour, wrap
from histree.export.plot.legend import Key, Legend
from histree.export.rule_sets.described import DescribedRules, is_rule_set
from histree.export.wording import Wording

_MAX_TIPS = 32
_RULE_WIDTH = 48  # characters
_SWATCH = "&#9632;"  # a filled square
_KEY_GAP = "&#160;" * 5  # spaces that are not merged
# Graphviz reads entities such as &lt; even in plain labels.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def export_graphviz(
    decision_tree: Any,
    out_file: str | os.PathLike[str] | TextIO | None = None,
    *,
    max_depth: int | None = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[str] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    show_missing: bool = False,
) -> str | None:
    """Describe a tree, or a rule set, in Graphviz's DOT language.

    To turn the result into a picture, run a command such as ``dot -Tsvg -O tree.dot``.

    Parameters
    ----------
    decision_tree : estimator
        A fitted single-tree model, or a `RuleSetClassifier`. For a rule set, up to 32 rules are
        drawn with an arrow to their class, and the options for a tree's nodes and layout are
        ignored.
    out_file : path or text file, default=None
        Where to write the result. A path is written in UTF-8. None returns it as a string.
    max_depth : int, default=None
        Show all nodes down to this depth. With None, a large tree is cut off at 32 leaves.
    feature_names, class_names, label, filled, impurity, node_ids, proportion, rounded, precision
        As for `plot_tree`.
    leaves_parallel : bool, default=False
        Whether to line up all the leaves in the last row.
    rotate : bool, default=False
        Whether to lay the tree out from left to right instead of from top to bottom.
    special_characters : bool, default=False
        Whether to write ≤ instead of <=.
    fontname : str, default="helvetica"
        The font for all text.
    show_missing : bool, default=False
        As for `export_text`.

    Returns
    -------
    str or None
        The DOT source, or None if it was written to `out_file`.

    See Also
    --------
    plot_tree : Draw the tree with Matplotlib, without Graphviz.

    Examples
    --------
    >>> from histree import DecisionTreeClassifier, export_graphviz
    >>> model = DecisionTreeClassifier().fit([[0], [1], [4]], ["no", "no", "yes"])
    >>> source = export_graphviz(model, feature_names=["age"], filled=True)
    >>> source.splitlines()[0]
    'digraph Tree {'
    """
    up_to = "≤" if parameters.flag("special_characters", special_characters) else "<="
    font = f"fontname={_quoted([fontname])}"
    style = "filled,rounded" if parameters.flag("rounded", rounded) else "filled"
    direction = "LR" if parameters.flag("rotate", rotate) or is_rule_set(decision_tree) else "TB"
    lines = [
        f"graph [rankdir={direction}, ordering=out, {font}];",
        f'node [shape=box, style="{style}", {font}];',
        f"edge [{font}];",
    ]
    if is_rule_set(decision_tree):
        rules = DescribedRules.of(decision_tree, feature_names, class_names)
        words = rules.wording(precision, 4, up_to, is_brief=True)
        lines += _rule_lines(rules, words, parameters.flag("filled", filled))
    else:
        model = Description.of(decision_tree, feature_names, class_names)
        outline = Outline.of_picture(model, max_depth, _MAX_TIPS)
        words = outline.wording(precision, 4, up_to, show_missing, is_brief=True)
        boxes = Boxes(outline, words, label, filled, impurity, node_ids, proportion)
        lines += _tree_lines(boxes, style, leaves_parallel)
    source = "digraph Tree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
    if out_file is None:
        return source
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(source, "utf-8")
    else:
        out_file.write(source)
    return None


def _tree_lines(boxes: Boxes, style: str, leaves_parallel: bool) -> list[str]:
    outline = boxes.outline
    lines = []
    numbers = {entry: number for number, entry in enumerate(outline.entries)}
    for entry, number in numbers.items():
        text = _quoted(boxes.title(entry) + boxes.body(entry))
        dashes = f', style="{style},dashed"' if outline.hidden(entry) else ""
        lines.append(f'{number} [label={text}, fillcolor="{boxes.colour(entry)}"{dashes}];')
        if entry.parent:
            text = _quoted(f" {line} " for line in boxes.arrow(entry))
            lines.append(f"{numbers[entry.parent]} -> {number} [label={text}];")
    if parameters.flag("leaves_parallel", leaves_parallel):
        tips = (str(number) for entry, number in numbers.items() if not entry.children)
        lines.append(f"{{rank=same; {'; '.join(tips)}}}")
    notes = outline.picture_notes(boxes.words, "max_depth shows more.")
    lines.append(f"label={_caption(Legend.of(outline, boxes.words), boxes.filled, notes)};")
    return lines


def _rule_lines(rules: DescribedRules, words: Wording, filled: bool) -> list[str]:
    """Return a box for each rule, with an arrow to its class."""
    shown, notes = rules.widest(_MAX_TIPS)
    lines = []
    for rule in shown:
        conditions = [line for text in rule.sentences(words) for line in wrap(text, _RULE_WIDTH)]
        text = _quoted([rule.title, *conditions, rules.evidence(rule, words)])
        colour = class_colour(rule.label, filled * FULL_STRENGTH / 2)
        confidence = _quoted([share_text(rule.confidence, words.decimals)])
        lines.append(f'{rule.number} [label={text}, fillcolor="{colour}"];')
        lines.append(f"{rule.number} -> class{rule.label} [label={confidence}];")
    for label in sorted({rule.label for rule in shown}):
        name = _quoted(wrap(words.class_name(label)))
        colour = class_colour(label, filled * FULL_STRENGTH)
        lines.append(f'class{label} [label={name}, shape=ellipse, fillcolor="{colour}"];')
    return [*lines, f"label={_quoted(['An arrow shows the confidence of a rule.', *notes])};"]


def _caption(legend: Legend, filled: bool, notes: list[str]) -> str:
    """Return the graph's label. A legend that is no node leaves the layout as it is."""
    if not legend.keys:
        return _quoted(notes)
    rows = [
        "",  # parts it from the tree
        f"<b>{legend.title(filled)}</b>",
        *(_KEY_GAP.join(_key(key, filled) for key in row) for row in legend.rows()),
        *notes,
    ]
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<<table border="0">{cells}</table>>'


def _key(key: Key, filled: bool) -> str:
    text = escape(key.text, quote=False).replace("\\", "\\\\")  # or \G would be the graph's name
    if key.position is None or not filled:
        return text
    return f'<font color="{class_colour(key.position, FULL_STRENGTH)}">{_SWATCH}</font> {text}'


def _quoted(lines: Iterable[str]) -> str:
    return '"' + "\n".join(lines).translate(_ESCAPES) + '"'
