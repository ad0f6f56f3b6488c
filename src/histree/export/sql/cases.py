"""SQL for rows that follow one way down the tree.

Engines limit nesting, so a node's last child does not get a CASE of its own: it goes on in its
parent's. With the child that needs the most nesting last, the nesting, and with it the recursion
here, is at most the logarithm of the number of leaves.
"""

from collections.abc import Callable

from histree.export.sql.predicates import Predicates
from histree.tree.structure import Tree


def nestings(tree: Tree) -> list[int]:
    """Return the depth of CASEs that each subtree needs, which is its Strahler number."""
    parents = tree.parent.tolist()
    needs = [0] * len(parents)
    most = [-1] * len(parents)
    second = [-1] * len(parents)
    for node in reversed(range(len(parents))):
        needs[node] = need = max(most[node], second[node] + 1)
        if node:
            parent = parents[node]
            _, second[parent], most[parent] = sorted((second[parent], most[parent], need))
    return needs


def one_way(predicates: Predicates, result: Callable[[int], str], may_spread: bool = False) -> str:
    """Write the result of the node where a row comes to rest, or NULL if it would be spread."""
    model = predicates.model
    needs = nestings(predicates.model.tree)
    false = predicates.dialect.false

    def write(node: int, indent: str) -> str:
        lines = []
        while not model.is_leaf(node):
            split = model.split(node, may_spread)
            children = split.children
            branches = range(len(split.children))
            last = max(branches, key=lambda b: (needs[children[b]], b == split.fallback))
            if split.is_spread:
                known = (predicates.takes(split, part) for part in (branches[:1], branches[1:]))
                lines.append(f"WHEN NOT COALESCE({' OR '.join(known)}, {false}) THEN NULL")
            elif split.fallback is None:
                lines.append(f"WHEN {predicates.is_undecided(split)} THEN {result(node)}")
            by_outcome: dict[str, list[int]] = {}
            for branch in branches:
                if branch != last:
                    by_outcome.setdefault(write(children[branch], indent + " "), []).append(branch)
            node = children[last]
            if model.is_leaf(node):
                by_outcome.pop(result(node), None)
            for outcome, group in by_outcome.items():
                lines.append(f"WHEN {predicates.takes(split, group)} THEN {outcome}")
        if not lines:
            return result(node)
        return f"\n{indent} ".join(["CASE", *lines, f"ELSE {result(node)} END"])

    return write(0, "")
