"""Draw a rule set with Matplotlib, as a bar for each rule's cover."""

from typing import Any

import numpy as np

from histree.export.digits import share_text
from histree.export.plot.boxes import class_colour
from histree.export.plot.canvas import literal_style, pyplot
from histree.export.plot.legend import shortened
from histree.export.rule_sets.described import DescribedRule, DescribedRules
from histree.export.wording import Wording

_MAX_RULES = 20
_WIDTH = 64  # characters, of a line of conditions
_NAME_WIDTH = 24
_LINE_HEIGHT = 1.3  # in font sizes
_BAR_SHARE = 0.5  # of the axes' width, which the longest bar takes. Its figures need the rest
_INK = "#1a1a1a"
_ERROR_COLOUR = "#555555"


def plot_rules(rules: DescribedRules, precision: int, ax: Any, size: float) -> list[Any]:
    """Draw each rule's conditions, bar and figures side by side, and return those texts."""
    words = rules.wording(precision, 4, "≤", is_brief=True)
    shown, notes = rules.widest(_MAX_RULES)
    claims = ["\n".join(_condition_lines(rule, words)) for rule in shown]
    verdicts = [f"{_verdict(rule, words)}\n{rules.evidence(rule, words)}" for rule in shown]
    heights = np.array([max(claim.count("\n") + 1, 2) + 0.7 for claim in claims])  # in lines
    middles = np.cumsum(heights) - heights / 2
    if ax is None:
        inches = np.array([84, (heights.sum() + 5) * _LINE_HEIGHT]) * size / 72
        ax = pyplot().subplots(figsize=inches, layout="constrained")[1]
    ax.clear()

    covers = np.array([rule.figures.cover for rule in shown])
    errors = np.array([rule.figures.errors for rule in shown])
    ax.barh(middles, covers - errors, 1.6, color=[class_colour(rule.label) for rule in shown])
    ax.barh(middles, errors, 1.6, covers - errors, color=_ERROR_COLOUR)
    ax.set(xlim=(0, covers.max() / _BAR_SHARE or 1), ylim=(heights.sum(), 0), yticks=[])
    unit = "Weight" if rules.is_weighted else "Rows"
    ax.set_xlabel("\n".join([f"{unit} covered in training; errors are grey.", *notes]), size=size)
    ax.tick_params(labelsize=size)
    ax.spines[["top", "right"]].set_visible(False)

    style = literal_style(claims + verdicts) | {"size": size, "color": _INK, "va": "center"}
    style |= {"textcoords": "offset points", "annotation_clip": False}
    artists = []
    for claim, verdict, middle, cover in zip(claims, verdicts, middles, covers, strict=True):
        artists.append(ax.annotate(claim, (0, middle), (-size / 2, 0), ha="right", **style))
        artists.append(ax.annotate(verdict, (cover, middle), (size / 2, 0), ha="left", **style))
    return artists


def _verdict(rule: DescribedRule, words: Wording) -> str:
    name = shortened(words.class_name(rule.label), _NAME_WIDTH)
    return f"{rule.title}: then {name}, confidence {share_text(rule.confidence, words.decimals)}"


def _condition_lines(rule: DescribedRule, words: Wording) -> list[str]:
    """Fill lines with whole conditions."""
    first, *others = (shortened(sentence, _WIDTH) for sentence in rule.sentences(words))
    lines = [f"if {first}"]
    for sentence in others:
        if len(lines[-1]) + len(sentence) < _WIDTH:
            lines[-1] += f" and {sentence}"
        else:
            lines.append(f"and {sentence}")
    return lines
