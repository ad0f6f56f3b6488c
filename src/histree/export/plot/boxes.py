"""The words and colours of a picture's boxes and arrows, whatever draws it."""

import colorsys
import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from histree import parameters
from histree.export.digits import fewer_if_large, number_text, percent_text, share_text
from histree.export.outline import Entry, Outline
from histree.export.plot.legend import MAX_LISTED, shortened
from histree.export.wording import Wording

_WIDTH = 24  # characters
_HUGE_IMPURITY = 1e7  # a variance from here on is written with an exponent
_MAX_NAMED = 3  # of more than MAX_LISTED classes, a box names so many
_MAX_TERMS = 4  # of a longer sum, a box names those that count most
_PALETTE = (230, 159, 0), (86, 180, 233), (0, 178, 130), (204, 121, 167), (220, 208, 60)
WHITE = "#ffffff"
FULL_STRENGTH = 0.8  # of the colour of a box that has only one class


def class_colour(position: int, strength: float = 1.0) -> str:
    """Return a class's colour, thinned with white. Black text can be read on all."""
    hue = colorsys.hls_to_rgb(position * 0.618 % 1, 0.65, 0.6)
    full = _PALETTE[position] if position < len(_PALETTE) else [255 * part for part in hue]
    return "#" + "".join(f"{round(255 - strength * (255 - part)):02x}" for part in full)


def wrap(text: str, width: int = _WIDTH) -> list[str]:
    """Break text into a few short lines."""
    return textwrap.wrap(text, width, max_lines=5, placeholder=" …", break_on_hyphens=False) or [""]


def _named(name: str, fact: str) -> str:
    """Write a fact with its name, on a line of its own if that keeps a list whole."""
    line = f"{name} = {fact}"
    is_apart = "\n" in fact or len(fact) <= _WIDTH < len(line)
    return f"{name} =\n{fact}" if is_apart else line


@dataclass
class Boxes:
    """Fills the entries of an outline, by the options that scikit-learn's pictures have."""

    outline: Outline  # the nodes to show
    words: Wording  # for their numbers and conditions
    label: str  # which boxes name their facts: "all", "root" or "none"
    filled: bool  # whether boxes are coloured by their prediction
    impurity: bool  # whether they show it
    node_ids: bool  # whether they show their number
    proportion: bool  # whether they show shares in place of counts

    def __post_init__(self) -> None:
        parameters.option("label", self.label, dict.fromkeys(["all", "root", "none"]))
        for name in "filled", "impurity", "node_ids", "proportion":
            parameters.flag(name, getattr(self, name))

    def title(self, entry: Entry) -> list[str]:
        """Return the feature that a box asks for, or else what it predicts."""
        if entry.node is None:
            return ["…"]
        if entry.split:
            parts = self.words.subject(entry.split, _MAX_TERMS)
            parts[-1] += "?"
            return [line for part in parts for line in wrap(part)]
        return wrap(self.words.prediction(entry.node))

    def body(self, entry: Entry) -> list[str]:
        """Return the lines below the title."""
        node = entry.node
        model = self.outline.model
        words = self.words
        hidden = self.outline.hidden(entry)
        tree = model.tree
        if node is None:
            return [hidden]
        facts = {"node": f"#{node}"} if self.node_ids else {}
        if self.impurity:
            facts[model.impurity_name] = self._impurity(node)
        count = tree.n_node_samples[node]
        share = count / tree.n_node_samples[0]
        facts["samples"] = percent_text(share) if self.proportion else f"{count:,}"
        if model.classes:
            facts["weighted" if self._shows_weights else "value"] = self._class_weights(node)
        if entry.split:
            facts["class" if model.has_labels else "value"] = words.prediction(node)
            facts |= words.significance(entry.split)
        is_named = self.label == "all" or (self.label == "root" and node == 0)
        lines = [_named(name, fact) if is_named else fact for name, fact in facts.items()]
        if entry.split and (detour := words.detour(entry.split)):
            lines.append(detour)
        lines += [f"… {hidden} below"] * bool(hidden)
        return [part for line in lines for own in line.splitlines() for part in wrap(own)]

    def arrow(self, entry: Entry) -> list[str]:
        """Return the lines on the branch that leads to a box."""
        if entry.parent is None or entry.parent.split is None:
            return []
        text = self.words.branch(entry.parent.split, entry.branches).removeprefix("= ")
        if len(text) <= _WIDTH - 4:
            return [text]
        parts = re.split(r" (?=or (?:all )?missing$|… [\d,]+ more})", text)
        return [line for part in parts for line in wrap(part)]

    def colour(self, entry: Entry) -> str:
        """Return the class's colour, as strong as its lead, or one as strong as the mean."""
        tree = self.outline.model.tree
        if not self.filled or entry.node is None or tree.n_outputs > 1:
            return WHITE
        value = tree.value[entry.node, 0]
        if self.outline.model.classes:
            # The lead is the share of the next best class's mistakes, or cost, that this one saves.
            risks = 1 - value if tree._costs is None else value @ tree._costs
            best, next_best = np.sort(np.append(risks, np.inf))[:2]
            lead = 1 - best / next_best if next_best > 0 else 0.0
            return class_colour(tree._majority[entry.node], FULL_STRENGTH * lead)
        low, high = self._half_range
        return class_colour(0, FULL_STRENGTH * (value[0] / 2 - low) / (high - low or 1.0))

    @cached_property
    def _half_range(self) -> tuple[float, float]:
        # Their differences cannot overflow.
        halves = self.outline.model.tree.value[self.outline.nodes] / 2
        return halves.min(), halves.max()

    @cached_property
    def _shows_weights(self) -> bool:
        """Whether the classes' figures are anything but their rows, or the shares of those."""
        model = self.outline.model
        is_scaled = model.tree.weighted_n_node_samples[0] != model.tree.n_node_samples[0]
        return model.is_weighted or (is_scaled and not self.proportion)

    def _impurity(self, node: int) -> str:
        impurity = self.outline.model.tree.impurity[node]
        if impurity < _HUGE_IMPURITY:
            return self.words.number(impurity)
        return f"{impurity:.{self.words.decimals}g}"

    def _class_weights(self, node: int) -> str:
        """List the figures of a few classes in their order. Of many, name the largest."""
        shares = self.outline.model.tree.value[node, 0]
        if len(shares) <= MAX_LISTED:
            return "[" + ", ".join(self._class_weight(node, share) for share in shares) + "]"
        present = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        lines = [
            f"{shortened(self.words.class_name(k), 15)}: {self._class_weight(node, shares[k])}"
            for k in present[:_MAX_NAMED]
        ]
        if n_more := len(present) - len(lines):
            lines.append(f"… {n_more:,} more")
        return "\n".join(lines)

    def _class_weight(self, node: int, share: float) -> str:
        if self.proportion:
            return share_text(share, self.words.decimals)
        weight = share * self.outline.model.tree.weighted_n_node_samples[node]
        decimals = self.words.decimals
        return number_text(float(weight), fewer_if_large(weight, decimals, decimals))
