"""Why a rule set gave each row its prediction."""

from functools import cached_property
from typing import Any

import numpy as np

from histree.export.digits import share_text
from histree.export.explain.explanation import Explanation
from histree.export.rule_sets.described import DescribedRule, DescribedRules
from histree.export.wording import Wording
from histree.threads.workers import Workers
from histree_kernels.records import Array


class RuleExplanation(Explanation):
    """An Explanation of a rule set's predictions. The `baseline` is the default rule's votes."""

    @cached_property
    def leaf(self) -> Array:
        """Not available, because a rule set has no leaves."""
        raise AttributeError("A rule set has no leaves; path(row) lists the rules that apply.")

    def path(self, row: int) -> list[dict[str, Any]]:
        """List the rules that one row matches, or the default rule if it matches none.

        Parameters
        ----------
        row : int
            The position of the row in X, counting from 0.

        Returns
        -------
        list of dict
            One dict for each rule, with its ``number``, the ``rule`` in words, its own
            ``prediction`` and ``confidence``, and its ``votes`` for each class. The average of the
            votes is the result of ``predict_proba``.
        """
        classes = self._ensemble.classes
        return [
            rule.record(self._words)
            | {"votes": dict(zip(classes, rule.stored.votes.tolist(), strict=True))}
            for rule in self._rules_met(self._position(row))
        ]

    def text(self, row: int) -> str:
        """Describe one row's prediction, the rules that it matches and the contributions.

        Parameters
        ----------
        row : int
            The position of the row in X, counting from 0.

        Returns
        -------
        str
            The text, ready to print. Each rule's line begins with its vote for the predicted class.
        """
        row = self._position(row)
        lines = [self._headline(row)]
        for rule in self._rules_met(row):
            vote = share_text(rule.stored.votes[self._positions[row]])
            conditions = " and ".join(rule.sentences(self._words))
            claim = f"if {conditions} then {self._words.class_name(rule.label)}"
            lines.append(f"  {vote:<5}  {rule.title}: {claim}")
        return "\n".join([*lines, self._break_down(row).as_sum()])

    @cached_property
    def _described(self) -> DescribedRules:
        return DescribedRules(self._ensemble.model, self.feature_names)

    @cached_property
    def _words(self) -> Wording:
        return self._described.wording(3, None, "<=", is_brief=False)

    def _rules_met(self, row: int) -> list[DescribedRule]:
        rule_set = self._ensemble.model.rule_set
        assert rule_set is not None
        covers = rule_set.packed.covers(self._rows.table, Workers(1), range(row, row + 1))
        rules = self._described.rules
        return [rules[number] for number in np.flatnonzero(covers)] or rules[-1:]
