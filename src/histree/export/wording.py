"""Put numbers, categories and conditions into words."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from histree import parameters
from histree.data.schema import Feature, Kind
from histree.export.description import Condition, Description, Split
from histree.export.digits import figure_text, number_text, p_value_text
from histree.export.thresholds import Thresholds
from histree.export.weighted_sums import SumText

ROUNDING_NOTE = "Some thresholds are rounded. export_rules has them exactly."

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_AMBIGUOUS = re.compile(r"^$|^\s|\s$|[,{}]|^missing$| or missing$")
_STATISTICS = {"pearson": "chi-square", "likelihood_ratio": "G-square", "f": "F"}


def printable(text: str) -> str:
    """Spell out the characters that would break a line or control a terminal."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def counted(count: int, one: str, several: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {one if count == 1 else several}"


def value_text(value: Any) -> str:
    """Write a category or a time. Text is quoted only where it could be misread."""
    if isinstance(value, dt.datetime):
        clock = "" if value.time() == dt.time() else f" {value_text(value.time())}"
        return f"{value.date()}{clock}" + (f" {value.tzname()}" if value.tzinfo else "")
    if isinstance(value, dt.time):
        return value.isoformat("auto" if value.second or value.microsecond else "minutes")
    if isinstance(value, dt.timedelta):
        return ("-" if value < dt.timedelta() else "") + str(abs(value)).replace(",", "")
    text = printable(str(value))
    return f'"{text}"' if _AMBIGUOUS.search(text) else text


class Wording:
    """Words the splits of some nodes, so that no two thresholds of a feature look the same.

    `max_categories` of a set are named, or all for None. The branch of missing values is named
    where training met some, or everywhere with `show_missing`. If it `is_brief`, as for a picture,
    large numbers get fewer decimals.
    """

    def __init__(
        self,
        model: Description,
        nodes: Any,
        decimals: int,
        max_categories: int | None,
        up_to: str,
        show_missing: bool = False,
        is_brief: bool = False,
    ) -> None:
        self.model = model
        self.max_categories = max_categories
        self.up_to = up_to
        self.decimals = parameters.integer("The number of decimals", decimals, 0, 100)
        self.show_missing = parameters.flag("show_missing", show_missing)
        self._is_brief = is_brief
        self._nodes = np.asarray(nodes, np.intp)
        self._features = model.tree.feature[self._nodes]
        self._thresholds: dict[int, Thresholds] = {}  # by feature
        self._sums: dict[int, SumText] = {}  # by node

    @property
    def has_rounded(self) -> bool:
        """Whether a threshold that it has written so far has lost digits."""
        return bool(self._sums) or any(own.has_rounded for own in self._thresholds.values())

    def name(self, feature: int) -> str:
        """Return a feature's name."""
        return printable(self.model.names[feature])

    def subject(self, split: Split, max_terms: int | None = None) -> list[str]:
        """Return what a split asks about: its feature's name, or the terms of its sum."""
        if split.tests[0].weights:
            return self._sum(split.node).parts(max_terms)
        return [self.name(split.feature)]

    def step(self, split: Split, branches: Sequence[int], max_terms: int | None = None) -> str:
        """Write what sends a row down some branches, with the feature's name."""
        if split.tests[0].edges and len(branches) == 1:
            return self.sentence(split.condition(branches))
        return " ".join([*self.subject(split, max_terms), self.branch(split, branches)])

    def significance(self, split: Split) -> dict[str, str]:
        """Return the figures of a split's statistical test by name, if it has one."""
        found = split.tests[0].significance
        if found is None:
            return {}
        return {
            _STATISTICS[found.test]: self.number(found.statistic),
            "df": ", ".join(number_text(df, self.decimals) for df in found.df),
            "adjusted p": p_value_text(found.log_p_adjusted),
        }

    def significance_text(self, split: Split) -> str:
        """Write the same on one line."""
        return "; ".join(f"{name} = {text}" for name, text in self.significance(split).items())

    def number(self, number: float) -> str:
        """Write a weight, a mean or an impurity."""
        return (figure_text if self._is_brief else number_text)(float(number), self.decimals)

    def class_name(self, position: int) -> str:
        """Return a class's name."""
        return value_text(self.model.class_names[position])

    def prediction(self, node: int) -> str:
        """Write a node's class or mean, for each output."""
        if self.model.classes:
            return self.class_name(self.model.tree._majority[node])
        predicted = self.model.prediction(node)
        write = value_text if self.model.has_labels else self.number
        return ", ".join(map(write, predicted)) if isinstance(predicted, list) else write(predicted)

    def sentence(self, condition: Condition) -> str:
        """Write a condition with its feature's name."""
        if condition.sum_node is not None:
            return " ".join([*self._sum(condition.sum_node).parts(), self.phrase(condition)])
        name = self.name(condition.feature)
        low = condition.above
        high = condition.up_to
        is_cut = self.model.features[condition.feature].kind != Kind.BOOLEAN
        if is_cut and low is not None and high is not None and high < math.inf and low < high:
            lower = self.bound(condition.feature, low)
            upper = self.bound(condition.feature, high)
            between = f"{lower} < {name} {self.up_to} {upper}"
            return between + self._or_missing(condition)
        return f"{name} {self.phrase(condition)}"

    def phrase(self, condition: Condition) -> str:
        """Write what follows the feature's name."""
        known = self._known_values(condition)
        if known is None:
            return "is missing" if condition.takes_missing else "in {}"
        return known + self._or_missing(condition)

    def branch(self, split: Split, branches: Sequence[int]) -> str:
        """Write what sends a row down some branches, without the feature's name."""
        is_last_resort = len(split.tests) > 1 and split.fallback in branches
        is_told = is_last_resort and (split.met_gaps or self.show_missing)
        phrases = [self.phrase(split.condition(run)) for run in split.runs(branches)]
        return " or ".join(phrases) + " or all missing" * is_told

    def detour(self, split: Split, branch: int | None = None) -> str:
        """Say what becomes of a row that lacks the value, if no branch's words do.

        Surrogates are named or, for a branch, written out.
        """
        if branch is None:
            steps = [self.name(test.feature) for test in split.tests[1:]]
            steps = [", ".join(steps[:2]) + ", …" * (len(steps) > 2)] if steps else []
        else:
            tests = range(1, len(split.tests))
            steps = [self.sentence(split.condition([branch], test)) for test in tests]
        if split.fallback is None and not split.is_spread:
            steps.append("stop here")
        return "if missing: " + "; else ".join(steps) if steps else ""

    def bound(self, position: int, threshold: float) -> str:
        """Write a threshold."""
        feature = self.model.features[position]
        if feature.kind != Kind.NUMBER and math.isfinite(threshold):
            return value_text(feature.value_of(threshold))
        if position not in self._thresholds:
            tree = self.model.tree
            nodes = self._nodes[self._features == position]
            self._thresholds[position] = Thresholds(tree, nodes, self.decimals, self._is_brief)
        return self._thresholds[position].text(threshold)

    def _sum(self, node: int) -> SumText:
        if node not in self._sums:
            terms = self.model.terms(node)
            names = {feature: self.name(feature) for feature in terms["feature"].tolist()}
            self._sums[node] = SumText(terms, names, self.decimals)
        return self._sums[node]

    def _or_missing(self, condition: Condition) -> str:
        is_told = condition.takes_missing and (condition.met_gaps or self.show_missing)
        return " or missing" if is_told else ""

    def _known_values(self, condition: Condition) -> str | None:
        feature = self.model.features[condition.feature]
        low, high = condition.above, condition.up_to
        if condition.categories is not None:
            return self._categories(feature, condition)
        if condition.sum_node is not None:
            sign, bound = (self.up_to, high) if low is None else (">", low)
            assert bound is not None
            return f"{sign} {self._sum(condition.sum_node).bound(bound)}"
        if low is not None and low >= (math.inf if high is None else high):
            return None
        if low is None and high == math.inf:
            return "is known"
        if feature.kind == Kind.BOOLEAN:
            return f"= {low is not None}"
        if low is not None and high is not None and high < math.inf:
            if feature.has_categories:
                listed = frozenset(condition.positions(len(feature.categories)))
                return self._categories(feature, Condition(condition.feature, categories=listed))
            ends = (self.bound(condition.feature, end) for end in (low, high))
            return "in ({}, {}]".format(*ends)
        if low is not None:
            return f"> {self.bound(condition.feature, low)}"
        assert high is not None
        return f"{self.up_to} {self.bound(condition.feature, high)}"

    def _categories(self, feature: Feature, condition: Condition) -> str | None:
        assert condition.categories is not None
        is_negated = condition.is_rest and 2 * len(condition.categories) < len(feature.categories)
        categories = (
            sorted(condition.categories)
            if is_negated
            else condition.positions(len(feature.categories))
        )
        if not categories:
            return "is known" if is_negated else None
        is_long = self.max_categories is not None and len(categories) > self.max_categories + 1
        shown = categories[: self.max_categories] if is_long else categories
        names = [value_text(feature.categories[category]) for category in shown]
        if len(categories) == 1:
            return f"{'!=' if is_negated else '='} {names[0]}"
        names += [f"… {len(categories) - len(shown):,} more"] * is_long
        return "not " * is_negated + "in {" + ", ".join(names) + "}"
