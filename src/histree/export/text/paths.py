"""The conditions on the way to each node of a tree, and their words."""

from collections.abc import Container, Iterator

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
