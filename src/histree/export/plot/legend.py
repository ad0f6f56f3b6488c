"""Choose the classes that a picture's legend names, whatever draws it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from histree.export.outline import Outline
from histree.export.wording import Wording, counted

MAX_LISTED = 10  # up to here, a legend and a box have all the classes, in their order
_MAX_KEYS = 24
_MAX_NAME = 48  # characters
_WIDTH = 110  # characters
_KEY_WIDTH = 6  # what a key takes beside its name


class Key(NamedTuple):
    """One item of a legend."""

    position: int | None  # of its class; None in the item that counts those that are left out
    text: str  # as it is shown


@dataclass(frozen=True)
class Legend:
    """The classes of a picture. A regression or a tree of several outputs has none."""

    keys: list[Key]  # in the order of the classes
    is_listed: bool  # whether a box has a figure for each key

    @classmethod
    def of(cls, outline: Outline, words: Wording) -> Self:
        """Name all of a few classes. Of many, name those that the heaviest shown nodes predict."""
        tree = outline.model.tree
        n_classes = len(outline.model.classes)
        positions = list(range(n_classes))
        if n_classes > _MAX_KEYS:
            nodes = np.array(outline.nodes)
            nodes = nodes[np.argsort(-tree.weighted_n_node_samples[nodes], kind="stable")]
            positions = sorted(list(dict.fromkeys(tree._majority[nodes].tolist()))[:_MAX_KEYS])
        keys = [Key(k, shortened(words.class_name(k), _MAX_NAME)) for k in positions]
        if n_more := n_classes - len(keys):
            keys.append(Key(None, f"… {counted(n_more, 'more class', 'more classes')}"))
        return cls(keys, n_classes <= MAX_LISTED)

    @cached_property
    def n_columns(self) -> int:
        """The most keys that fit side by side."""
        widths = [len(key.text) + _KEY_WIDTH for key in self.keys]
        for count in range(len(widths), 1, -1):
            if sum(max(widths[start::count]) for start in range(count)) <= _WIDTH:
                return count
        return 1

    def title(self, has_colours: bool) -> str:
        """Return the heading. Without colours, what a legend tells is the order of the figures."""
        return "Classes" if has_colours or not self.is_listed else "Classes, in order"

    def rows(self) -> list[list[Key]]:
        """Return the keys as they are read."""
        step = self.n_columns
        return [self.keys[start : start + step] for start in range(0, len(self.keys), step)]

    def columns(self) -> list[list[Key]]:
        """Return the columns of those rows."""
        return [self.keys[start :: self.n_columns] for start in range(self.n_columns)]


def shortened(name: str, width: int) -> str:
    """Cut the middle out of a long name, since names that begin alike often end otherwise."""
    if len(name) <= width:
        return name
    n_last = width // 3
    return f"{name[: width - n_last - 1]}…{name[-n_last:]}"
