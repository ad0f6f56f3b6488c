"""SQL for rows that go down every branch of a split whose value they lack.

A node's value is a sum over its children, each times a factor: 1 or 0 if the row is decided, and
else the child's share. As in `cases`, the child that needs the most nesting is followed in a loop.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from histree.export.description import Split
from histree.export.sql.cases import nestings
from histree.export.sql.predicates import Predicates
from histree.tree.trimming import subtree_sums
from histree_kernels.records import Array

_FAN_OUT = 8  # the most terms in one pair of brackets, since each adds to an expression's depth


class _Step(NamedTuple):
    """A node's value is `factor` times that of the child that is followed, plus `terms`."""

    factor: str  # SQL for the share of a row that follows the child
    terms: list[str]  # SQL for what the other children add


class Blend:
    """Writes the mean of one value of each leaf, over the leaves that a row reaches."""

    def __init__(self, predicates: Predicates) -> None:
        self._takes = predicates.takes
        self._model = predicates.model
        self._dialect = predicates.dialect
        self._needs = nestings(self._model.tree)
        self._shares = self._model.tree._paths.shares

    def of(self, values: Array) -> str:
        """Write the blend of an array with a value for each node."""
        tree = self._model.tree
        self._values = values.tolist()
        self._counts = subtree_sums(tree, (values != 0) & (tree.feature < 0))
        return self._subtree(0, 0)

    def _subtree(self, node: int, n_guards: int) -> str:
        steps: list[_Step] = []
        while not self._is_constant(node):
            split = self._model.split(node)
            inner = [b for b, child in enumerate(split.children) if not self._is_constant(child)]
            terms = self._constants(split, inner)
            if not inner:
                return _chain(steps, terms[0])
            last = max(inner, key=lambda branch: self._needs[split.children[branch]])
            inner.remove(last)
            everyone = range(len(split.children))
            if inner:
                terms.append(self._group(split, inner, everyone, n_guards))
            steps.append(_Step(self._factor(split, last, everyone), terms))
            node = split.children[last]
        return _chain(steps, self._dialect.number(self._constant(node)))

    def _is_constant(self, node: int) -> bool:
        return self._model.is_leaf(node) or not self._counts[node]

    def _constant(self, node: int) -> float:
        return self._values[node] if self._counts[node] else 0.0

    def _constants(self, split: Split, inner: list[int]) -> list[str]:
        """Write the sum over the children that need no test, unless it is 0."""
        by_value = {0.0: list(inner)}
        mean = 0.0
        for branch, child in enumerate(split.children):
            if self._is_constant(child):
                by_value.setdefault(self._constant(child), []).append(branch)
                mean += float(self._shares[child]) * self._constant(child)
        number = self._dialect.number
        groups = {value: group for value, group in by_value.items() if group}
        if len(groups) == 1:
            return [number(value) for value in groups if value]
        whens = (f"WHEN {self._takes(split, g)} THEN {number(v)}" for v, g in groups.items())
        return [f"CASE {' '.join(whens)} ELSE {number(mean)} END"]

    def _group(self, split: Split, group: list[int], among: Collection[int], n_guards: int) -> str:
        """Write the sum over some branches, for a row that takes one of `among`, or all.

        Groups within groups keep the lists of other categories short in a split with thousands.
        """
        is_guarded = n_guards < self._dialect.max_guards
        if len(group) == 1:
            total = self._subtree(split.children[group[0]], n_guards + 1)
            if not is_guarded:
                return f"{total} * {self._factor(split, group[0], among)}"
            total = f"{total} * {self._factor(split, group[0], group)}"
        else:
            parts = (self._group(split, part, group, n_guards + 1) for part in _parts(group))
            total = f"({' + '.join(parts)})"
        is_elsewhere = self._takes(split, set(among) - set(group))
        if is_guarded:
            return f"CASE WHEN {is_elsewhere} THEN 0 ELSE {total} END"
        return f"{total} * CASE WHEN {is_elsewhere} THEN 0 ELSE 1 END"

    def _factor(self, split: Split, branch: int, among: Collection[int]) -> str:
        others = set(among) - {branch}
        zero = f" WHEN {self._takes(split, others)} THEN 0" if others else ""
        share = self._dialect.number(float(self._shares[split.children[branch]]))
        return f"CASE WHEN {self._takes(split, [branch])} THEN 1{zero} ELSE {share} END"


def _parts(items: list[int]) -> list[list[int]]:
    size = -(-len(items) // _FAN_OUT)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _chain(steps: Sequence[_Step], last: str | None) -> str:
    """Write the value of a path's first node, given its last one's, or None for 0.

    Horner's form opens a bracket for each step, so a long path is halved.
    """
    if len(steps) > _FAN_OUT:
        upper, lower = steps[: len(steps) // 2], steps[len(steps) // 2 :]
        reach = _product([step.factor for step in upper])
        return f"({_chain(lower, last)} * {reach}\n + {_chain(upper, None)})"
    for factor, terms in reversed(steps):
        parts = [f"{last} * {factor}", *terms] if last else terms
        last = "(" + "\n + ".join(parts) + ")" if parts else None
    return last or "0"


def _product(factors: Sequence[str]) -> str:
    if len(factors) <= _FAN_OUT:
        return f"({' * '.join(factors)})"
    half = len(factors) // 2
    return f"({_product(factors[:half])} * {_product(factors[half:])})"
