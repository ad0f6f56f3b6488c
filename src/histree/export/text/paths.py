"""The conditions on the way to each node of a tree, and their words."""

import math
from collections.abc import Container, Iterator
from typing import Any

from histree.data.schema import Kind
from histree.export.description import Condition, Description
from histree.export.wording import Wording


def paths(model: Description, stops: Container[int] = ()) -> Iterator[tuple[int, list[Condition]]]:
    """Yield each leaf, with a condition for each feature that is tested on the way to it.

    Each weighted sum has its own. The splits in `stops` are yielded too, for the rows that lack
    their feature and stay there.
    """
    stack: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while stack:
        node, met = stack.pop()
        if model.is_leaf(node):
            yield node, list(met.values())
            continue
        split = model.split(node)
        if node in stops:
            lacking = Condition(split.feature, categories=frozenset(), takes_missing=True)
            yield node, list((met | {split.feature: lacking}).values())
        for branch in reversed(range(len(split.children))):
            condition = split.condition([branch])
            key = split.feature if condition.sum_node is None else ~node
            if key in met:
                condition = met[key] & condition
            stack.append((split.children[branch], met | {key: condition}))


def rule_text(words: Wording, conditions: list[Condition]) -> str:
    """Join the conditions of one path."""
    sentences = [words.sentence(condition) for condition in conditions]
    if len(sentences) > 1:
        sentences = [f"({s})" if s.endswith(" or missing") else s for s in sentences]
    return " and ".join(sentences) or "true"


def exact_values(model: Description, condition: Condition) -> dict[str, Any]:
    """Return the bounds or the categories of a condition on one feature, unrounded."""
    feature = model.features[condition.feature]
    low = condition.above
    high = condition.up_to
    exact: dict[str, Any] = dict.fromkeys(["above", "up_to", "levels"])
    if feature.has_categories or feature.kind == Kind.BOOLEAN:
        categories = feature.categories or (False, True)
        exact["levels"] = [
            categories[position] for position in condition.positions(len(categories))
        ]
    elif low == math.inf:
        exact["levels"] = []
    else:
        for name, bound in ("above", low), ("up_to", high):
            if bound is not None and bound < math.inf:
                exact[name] = feature.value_of(model.limit(bound))
    return exact | {"missing": condition.takes_missing}
