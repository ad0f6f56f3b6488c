"""Choose the part of a tree to show."""

import heapq
import math
from dataclasses import dataclass, field
from typing import Any

from histree import parameters
from histree.export.description import Description, Split
from histree.export.wording import ROUNDING_NOTE, Wording, counted


@dataclass(eq=False)
class Entry:
    """A node that is shown or, if `node` is None, a stand-in for branches that are not."""

    node: int | None  # its position in the tree
    parent: "Entry | None" = None  # None for the root
    branches: list[int] = field(default_factory=list)  # the parent's, that lead here
    depth: int = 0  # 0 for the root
    split: Split | None = None  # if its children are shown
    children: list["Entry"] = field(default_factory=list)  # those that are shown


class Outline:
    """The top of a tree, down to `max_depth`. At most `max_tips` entries show no children.

    Shallow nodes are opened first, and among them the heavy. A split shows its heaviest
    `max_branches`, unless the whole tree is that small.
    """

    def __init__(
        self,
        model: Description,
        max_depth: float = math.inf,
        max_tips: float = math.inf,
        max_branches: int | None = None,
    ) -> None:
        self.model = model
        self._weights = model.tree.weighted_n_node_samples
        self._max_branches = None if model.tree.n_leaves <= max_tips < math.inf else max_branches
        root = Entry(0)
        n_tips = 1
        waiting = [(0, 0.0, 0, root)]
        while waiting:
            depth, _, node, entry = heapq.heappop(waiting)
            if model.is_leaf(node) or depth >= max_depth or n_tips >= max_tips:
                continue
            split = model.split(node)
            children = self._children(entry, split)
            if n_tips + len(children) - 1 <= max_tips:
                entry.split = split
                entry.children = children
                n_tips += len(children) - 1
                for child in children:
                    if child.node is not None:
                        rank = depth + 1, -self._weights[child.node], child.node
                        heapq.heappush(waiting, (*rank, child))

        self.entries: list[Entry] = []  # depth first
        stack = [root]
        while stack:
            self.entries.append(stack.pop())
            stack.extend(reversed(self.entries[-1].children))

    @classmethod
    def of_picture(cls, model: Description, max_depth: Any, max_tips: int) -> "Outline":
        """Go down to the depth that the user asked for, or else as far as stays readable."""
        if max_depth is None:
            return cls(model, max_depth=12, max_tips=max_tips, max_branches=max_tips // 3)
        return cls(model, parameters.integer("max_depth", max_depth, 0))

    @property
    def nodes(self) -> list[int]:
        """The nodes that are shown."""
        return [entry.node for entry in self.entries if entry.node is not None]

    def wording(
        self, decimals: int, max_categories: int, up_to: str, show_missing: bool, is_brief: bool
    ) -> Wording:
        """Return the wording of the splits that are shown."""
        nodes = [entry.node for entry in self.entries if entry.split]
        return Wording(self.model, nodes, decimals, max_categories, up_to, show_missing, is_brief)

    def hidden(self, entry: Entry) -> str:
        """Say what is cut off below an entry, if anything."""
        if entry.node is None:
            return f"{len(entry.branches):,} more branches"
        if entry.split or self.model.is_leaf(entry.node):
            return ""
        return counted(self.model.leaf_counts[entry.node], "leaf", "leaves")

    def notes(self, remedy: str) -> list[str]:
        """Return what holds for the whole tree: that it is cut off, and how it predicts."""
        tree = self.model.tree
        notes = []
        if any(map(self.hidden, self.entries)):
            size = f"{tree.n_leaves:,} leaves and a depth of {tree.max_depth:,}"
            notes.append(f"Cut off: the whole tree has {size}. {remedy}")
        if tree.spreads_missing and tree.node_count > 1:
            notes.append("A row with a missing value goes down every branch, by their weights.")
        if tree._is_oblique:
            notes.append("In a sum, a missing value counts as its column's mean at that node.")
        if tree._costs is not None:
            notes.append("Each class shown is that of least expected cost.")
        return notes

    def picture_notes(self, words: Wording, remedy: str) -> list[str]:
        """Also say how exact the figures are. The branches must have been worded by now."""
        notes = self.notes(remedy)
        if self.model.is_weighted:
            figures = "The classes' figures" if self.model.has_labels else "The predictions"
            notes.append(f"{figures} are weighted; the numbers of rows are not.")
        if words.has_rounded:
            notes.append(ROUNDING_NOTE)
        return notes

    def _children(self, entry: Entry, split: Split) -> list[Entry]:
        weights = self._weights[split.children].tolist()
        groups = [[branch] for branch, weight in enumerate(weights) if weight > 0]
        if empty := [branch for branch, weight in enumerate(weights) if weight == 0]:
            groups = sorted([*groups, empty])  # these all predict as the node does
        rest: list[int] = []
        if self._max_branches is not None and len(groups) > self._max_branches:
            groups.sort(key=lambda group: -weights[group[0]])
            rest = [branch for group in groups[self._max_branches - 1 :] for branch in group]
            groups = sorted(groups[: self._max_branches - 1])
        depth = entry.depth + 1
        children = [Entry(split.children[group[0]], entry, group, depth) for group in groups]
        return children + [Entry(None, entry, rest, depth)] * bool(rest)
