"""A rule set in the user's columns and categories. Every export of one reads it from here."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from histree.export.description import Condition, Description, name_features
from histree.export.wording import Wording, counted
from histree.model.clauses import Clause
from histree.model.fitted import Model
from histree.model.rules import Rule
from histree_kernels.records import Array


class Figures(NamedTuple):
    """How a rule does on some rows."""

    rows: int  # that it covers
    cover: float  # their weight
    errors: float  # the weight of those of another class; NaN if the labels are not known
    lift: float  # its class's share of the cover, over its share of all the rows; or NaN

    @classmethod
    def of(cls, n_rows: int, weights: Array, label: int, shares: Array) -> Self:
        """Work them out from the cover's weight by class, and the classes' shares of all rows."""
        cover = float(weights.sum())
        expected = cover * float(shares[label])
        lift = float(weights[label]) / expected if expected else math.nan
        return cls(n_rows, cover, float(np.delete(weights, label).sum()), lift)

    def text(self, words: Wording, is_weighted: bool) -> str:
        """Write those that are known."""
        weighted = "weighted " if is_weighted else ""
        facts = [counted(self.rows, "row", "rows")] if is_weighted else []
        facts.append(f"{weighted}cover {words.number(self.cover)}")
        if not math.isnan(self.errors):
            facts.append(f"errors {words.number(self.errors)}")
        if not math.isnan(self.lift):
            facts.append(f"lift {self.lift:.2f}")
        return ", ".join(facts)


@dataclass(frozen=True)
class DescribedRule:
    """One rule, or the default."""

    number: int  # its position; the default's is the last
    conditions: list[Condition]  # one for each of its features; none in the default
    label: int  # the position of the class that it would predict alone
    stored: Rule  # as the model has it
    figures: Figures  # on the training rows

    @property
    def title(self) -> str:
        """What it is called."""
        return f"Rule {self.number}" if self.conditions else "Default"

    @property
    def confidence(self) -> float:
        """Its vote for its own class."""
        return float(self.stored.votes[self.label])

    def sentences(self, words: Wording) -> list[str]:
        """Write each condition."""
        return [words.sentence(condition) for condition in self.conditions] or ["no rule applies"]

    def record(self, words: Wording) -> dict[str, Any]:
        """Return the fields that every record of a rule begins with."""
        return {
            "number": self.number,
            "rule": " and ".join(self.sentences(words)),
            "prediction": words.model.classes[self.label],
            "confidence": self.confidence,
        }


class DescribedRules:
    """A Model of rules, with the names that its features and classes are to go by."""

    def __init__(self, model: Model, names: list[str], class_names: Any = None) -> None:
        assert model.rule_set is not None
        self.root = Description(model, names, class_names)
        stored = [*model.rule_set.rules, model.rule_set.default]
        self.rules = [self._describe(number, rule) for number, rule in enumerate(stored)]
        self.is_weighted = model.has_weights or any(
            rule.figures.rows != rule.figures.cover for rule in self.rules
        )

    @classmethod
    def of(cls, estimator: Any, feature_names: Any = None, class_names: Any = None) -> Self:
        """Describe an estimator for which `is_rule_set` holds."""
        snapshot = copy.copy(estimator)  # which a fit in another thread cannot change
        return cls(snapshot._fitted_model(), name_features(snapshot, feature_names), class_names)

    def wording(
        self, decimals: int, max_categories: int | None, up_to: str, is_brief: bool
    ) -> Wording:
        """Return words in which no two of a feature's thresholds look the same.

        A Wording finds those in a tree, so it is given a mere chain of them.
        """
        clauses = [clause for rule in self.rules for clause in rule.stored.clauses]
        cuts = sorted({(c.feature, c.threshold) for c in clauses if not c.categories})
        chain = copy.copy(self.root)
        chain.tree = replace(
            self.root.tree,
            parent=np.arange(len(cuts)) - 1,
            feature=np.array([feature for feature, _ in cuts], np.intp),
            threshold=np.array([threshold for _, threshold in cuts]),
        )
        return Wording(chain, range(len(cuts)), decimals, max_categories, up_to, False, is_brief)

    def evidence(self, rule: DescribedRule, words: Wording) -> str:
        """Write a rule's figures on the training rows."""
        return rule.figures.text(words, self.is_weighted)

    def widest(self, count: int) -> tuple[list[DescribedRule], list[str]]:
        """Return the rules of most cover, in order, with the default; and a note of any others."""
        *rules, default = self.rules
        if len(rules) <= count:
            return self.rules, []
        shown = sorted(rules, key=lambda rule: -rule.figures.cover)[:count]
        note = f"The {count} of {len(rules):,} rules that cover most; export_text shows all."
        return [*sorted(shown, key=lambda rule: rule.number), default], [note]

    def _describe(self, number: int, rule: Rule) -> DescribedRule:
        merged: dict[int, Condition] = {}
        for condition in map(self._condition, rule.clauses):
            merged[condition.feature] = merged.get(condition.feature, condition) & condition
        root = self.root.tree
        label = int(root._first_best(rule.votes[None])[0])
        figures = Figures.of(rule.n_rows, rule.weights, label, root.value[0, 0])
        return DescribedRule(number, list(merged.values()), label, rule, figures)

    def _condition(self, clause: Clause) -> Condition:
        feature, threshold, is_above, categories = clause
        if is_above:
            return Condition(feature, above=threshold)
        if not categories:
            return Condition(feature, up_to=threshold)
        n_categories = len(self.root.features[feature].categories)
        if 2 * len(categories) <= n_categories:
            return Condition(feature, categories=categories)
        others = frozenset(range(n_categories)) - categories
        return Condition(feature, categories=others, is_rest=True)


def is_rule_set(estimator: Any) -> bool:
    """Tell whether what a user passed is a fitted model of rules."""
    model = getattr(estimator, "_model", None)
    return isinstance(model, Model) and model.rule_set is not None
