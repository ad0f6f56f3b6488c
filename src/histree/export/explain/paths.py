"""The tests that a row met in one tree, as records and in words."""

import math
import operator
from typing import Any

import numpy as np

from histree.backends.cpu.path_credits import PathWalker
from histree.data.schema import Kind
from histree.export.description import Condition, Description, Split
from histree.export.digits import number_text
from histree.export.explain.rows import ExplainedRows
from histree.export.wording import Wording, value_text


class RowPaths:
    """The ways of some rows down one tree."""

    def __init__(self, model: Description, rows: ExplainedRows) -> None:
        self._model = model
        self._rows = rows
        self._walker = PathWalker(model.tree, np.empty((model.tree.node_count, 0)))

    def steps(self, row: int) -> list[dict[str, Any]]:
        """Return the records of `Explanation.path`."""
        model = self._model
        no_credits = np.empty((1, len(model.names), 0))
        visits = np.sort(
            self._walker.walk(self._rows.table, row, no_credits), order="node"
        ).tolist()
        shares = {node: share for node, share, _ in visits}
        words = Wording(model, list(shares), 3, 8, "<=")
        steps = []
        for node, share, test in visits:
            if model.is_leaf(node):
                continue
            split = model.split(node)
            if split.tests[0].edges:  # the walk asks about each interval, but they are one test
                test = min(test, 0)
            feature = split.tests[max(test, 0)].feature
            taken = {b: child for b, child in enumerate(split.children) if child in shares}
            for branch, child in taken.items() or [(None, node)]:
                step = {"node": node, "child": child, "feature": model.names[feature]}
                step["value"] = self._rows.value(row, feature)
                step["test"] = self._test_text(words, row, split, test, branch)
                step["by"] = "missing" if test < 0 else "surrogate" if test else "value"
                steps.append(step | {"share": shares.get(child, share)})
        return sorted(steps, key=operator.itemgetter("child"))

    def lines(self, row: int) -> list[str]:
        """Return a line for each step. Those below a split that spreads the row are indented."""
        lines = []
        indents = {0: 1}
        for step in self.steps(row):
            is_fork = step["by"] == "missing" and self._model.tree.spreads_missing
            share = f"  [{100 * step['share']:.3g}% of the row]" if is_fork else ""
            lines.append("  " * indents[step["node"]] + step["test"] + share)
            indents[step["child"]] = indents[step["node"]] + is_fork
        return lines

    def _test_text(
        self, words: Wording, row: int, split: Split, test: int, branch: int | None
    ) -> str:
        if test >= 0:
            assert branch is not None
            text = self._met(words, row, split.condition([branch], test))
            return f"{text}, in place of {words.name(split.feature)}" if test else text
        value = self._rows.value(row, split.feature)
        lack = "is missing" if value is None else f"= {value_text(value)} was not seen here"
        if branch is None:
            return f"{words.name(split.feature)} {lack}: stops"
        taken = words.phrase(split.condition([branch])).removesuffix(" or missing")
        taken = "" if taken == lack else f": goes as if {taken.removeprefix('= ')}"
        return f"{words.name(split.feature)} {lack}{taken}"

    def _met(self, words: Wording, row: int, condition: Condition) -> str:
        name = words.name(condition.feature)
        value = self._rows.value(row, condition.feature)
        ends = (">", condition.above), ("<=", condition.up_to)
        bounds = {sign: bound for sign, bound in ends if bound is not None}
        if self._model.features[condition.feature].kind == Kind.NUMBER and bounds:
            own = number_text(float(value), 6, list(bounds.values()))
            phrases = (
                "is known"
                if bound == math.inf
                else f"{sign} {number_text(bound, 6, [float(value)])}"
                for sign, bound in bounds.items()
            )
            return f"{name} = {own} {' and '.join(phrases)}"
        phrase = words.phrase(condition).removesuffix(" or missing")
        own = value_text(value)
        return f"{name} = {own}" + ("" if phrase.startswith("= ") else f" {phrase}")
