"""A tree as HTML that folds, with no script, for notebooks."""

from html import escape
from typing import Any

import numpy as np

from histree.export.description import Description
from histree.export.digits import percent_text
from histree.export.outline import Entry, Outline
from histree.export.plot.boxes import class_colour
from histree.export.plot.legend import Key, Legend
from histree.export.wording import Wording, counted

_OPEN_ENTRIES = 32  # whole depths are unfolded while they hold no more than this
_MAX_TERMS = 6  # of a longer sum, a line names those that count most
# Colours are inherited or translucent, to suit light and dark themes.
_STYLE = """<style>
.histree {font: 13px/1.8 system-ui, sans-serif; text-align: left; overflow-wrap: anywhere}
.histree summary {display: list-item; cursor: pointer}
.histree details > :not(summary) {margin-left: .3em; padding-left: 1.1em;
  border-left: 1px solid #8886}
.histree .histree-tip {text-indent: 1.05em}
.histree small {font-size: 12px; opacity: .7}
.histree i {display: inline-block; height: .8em; text-indent: 0}
.histree .histree-bar {display: inline-flex; width: 4em; margin: 0 .5em; background: #8883}
.histree .histree-key {display: inline-block; margin-right: 1em}
</style>"""


def tree_html(fitted: Any) -> str:
    """Return the top of a model's tree, with a bar of each node's classes or of its mean."""
    model = Description.of(fitted)
    outline = Outline(model, max_depth=12, max_tips=256, max_branches=24)
    words = outline.wording(3, 6, "≤", show_missing=False, is_brief=True)
    tree = model.tree
    counts = np.cumsum(np.bincount([entry.depth for entry in outline.entries]))
    open_depth = max(int(np.sum(counts <= _OPEN_ENTRIES)) - 1, 1)
    means = tree.value[outline.nodes, 0, 0]
    size = f"{counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.max_depth:,}"
    # The last two classes keep MathJax off text between dollar signs.
    parts = [_STYLE, '<div class="histree tex2jax_ignore mathjax_ignore">']
    parts.append(f"<div><b>{escape(repr(fitted))}</b> <small>{size}</small></div>")
    if keys := Legend.of(outline, words).keys:
        parts.append(f"<div>{' '.join(map(_key, keys))}</div>")
    depth = 0
    for entry in outline.entries:
        parts.append("</details>" * (depth - entry.depth))
        line = _line(outline, words, entry, (means.min(), means.max()))
        if entry.split:
            parts.append(f"<details{' open' * (entry.depth < open_depth)}><summary>{line}")
            parts.append("</summary>")
        else:
            parts.append(f'<div class="histree-tip">{line}</div>')
        depth = entry.depth + bool(entry.split)
    parts.append("</details>" * depth)
    notes = outline.picture_notes(words, "export_text(model, max_depth=None) shows it.")
    return "".join([*parts, *(f"<div><small>{note}</small></div>" for note in notes), "</div>"])


def _line(outline: Outline, words: Wording, entry: Entry, means: tuple[float, float]) -> str:
    text = "all rows"
    node = entry.node
    model = outline.model
    if entry.parent and (split := entry.parent.split):
        text = words.step(split, entry.branches, _MAX_TERMS)
    hidden = outline.hidden(entry)
    if node is None:
        return f"{escape(text)} <small>… {hidden}</small>"
    value = model.tree.value[node, 0]
    low, high = means
    facts = [counted(model.tree.n_node_samples[node], "row", "rows")]
    if model.classes:
        share = percent_text(value[model.tree._majority[node]], 0)
        facts.insert(0, f"{share} weighted" if model.is_weighted else share)
        shares = {k: value[k] for k in np.flatnonzero(value >= 0.01).tolist()}
    elif model.tree.n_outputs > 1:
        shares = {}
    else:
        shares = {0: (value[0] / 2 - low / 2) / (high / 2 - low / 2 or 1)}
    bar = "".join(_patch(k, f"{share:.0%}") for k, share in shares.items())
    if entry.split:  # the line names the parent's feature, so this must name its own
        lack = f"if {words.name(entry.split.feature)} is missing"
        facts.append(words.detour(entry.split).replace("if missing", lack, 1))
        if significance := words.significance_text(entry.split):
            facts.append(f"by {words.name(entry.split.feature)}: {significance}")
    facts.append(hidden and f"… {hidden} below")
    return (
        f'{escape(text)}<span class="histree-bar">{bar}</span>'
        f"<b>{escape(words.prediction(node))}</b> "
        f"<small>· {escape(' · '.join(filter(None, facts)))}</small>"
    )


def _key(key: Key) -> str:
    patch = "" if key.position is None else f"{_patch(key.position, '.8em')} "
    return f'<span class="histree-key">{patch}{escape(key.text)}</span>'


def _patch(position: int, width: str) -> str:
    return f'<i style="width: {width}; background: {class_colour(position)}"></i>'
