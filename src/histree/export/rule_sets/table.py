"""A rule set as records, with their figures on the training rows or on others."""

import math
from html import escape
from typing import Any

import numpy as np

from histree.data.arrays import to_host, working_beside
from histree.data.examples import Inputs
from histree.data.lazy import refuse_collections
from histree.data.tabular import Tabular
from histree.data.targets import match_labels
from histree.export.digits import share_text
from histree.export.rule_sets.described import DescribedRules, Figures
from histree.export.text.paths import exact_values
from histree.export.text.tallies import read_tally_weights
from histree.export.wording import Wording, counted, value_text
from histree.model.clauses import uncovered
from histree.model.rule_votes import RulePredictor
from histree.model.rules import tally_covers
from histree.threads.workers import Workers


class RuleTable(list[dict[str, Any]], Tabular):
    """The records that `export_rules` gives for a rule set. They print as a table."""

    _left_aligned = ("prediction", "rule")
    __repr__ = Tabular.__repr__

    def __init__(self, records: list[dict[str, Any]], words: Wording, whose: str) -> None:
        super().__init__(records)
        self._words = words
        self._whose = whose  # the rows that the figures are of

    def _columns(self) -> dict[str, list[Any]]:
        """Return the printed cells. The rule is last, so that a long one displaces no figure."""
        writers: dict[str, Any] = {
            "prediction": value_text,
            "confidence": share_text,
            "rows": "{:,}".format,
            "cover": self._words.number,
            "errors": self._words.number,
            "lift": "{:.2f}".format,
            "rule": str,
        }
        if not any(record["is_weighted"] for record in self):
            del writers["rows"]
        return {
            key: ["" if _is_nan(record[key]) else write(record[key]) for record in self]
            for key, write in writers.items()
        }

    def _caption(self) -> str:
        is_weighted = any(record["is_weighted"] for record in self)
        figures = "Weighted figures" if is_weighted else "Figures"
        return f"{figures} of {self._whose}. A row counts in every rule that it meets."

    def _as_text(self) -> str:
        """Write a line for each rule."""
        return "".join(map(self._line, self))

    def _line(self, record: dict[str, Any]) -> str:
        figures = Figures(*(record[key] for key in Figures._fields))
        evidence = figures.text(self._words, record["is_weighted"])
        claim = f"if {record['rule']} then {value_text(record['prediction'])}"
        return f"{claim}  [confidence {share_text(record['confidence'])}, {evidence}]\n"


def list_rules(
    rules: DescribedRules, decimals: int, predictor: RulePredictor, inputs: Inputs
) -> RuleTable:
    """Return a record for each rule and for the default. Without X, the figures are the fit's."""
    words = rules.wording(decimals, 8, "<=", is_brief=False)
    has_rows = inputs.X is not None
    figures = (
        _figures_on(rules, predictor, inputs) if has_rows else [r.figures for r in rules.rules]
    )
    is_weighted = inputs.weights is not None if has_rows else rules.is_weighted
    names = rules.root.names
    records = [
        rule.record(words)
        | own._asdict()
        | {"is_weighted": is_weighted}
        | {"conditions": {names[c.feature]: exact_values(rules.root, c) for c in rule.conditions}}
        for rule, own in zip(rules.rules, figures, strict=True)
    ]
    return RuleTable(
        records, words, "the rows that were given" if has_rows else "the training rows"
    )


def rules_html(fitted: Any) -> str:
    """Return the table of an estimator's rules, for a notebook."""
    rules = DescribedRules.of(fitted)
    table = list_rules(rules, 3, fitted._predictor(), Inputs(None, None, None))
    size = counted(len(table) - 1, "rule", "rules")
    return f"<div><b>{escape(repr(fitted))}</b> <small>{size}</small></div>{table._repr_html_()}"


def _figures_on(rules: DescribedRules, predictor: RulePredictor, inputs: Inputs) -> list[Figures]:
    refuse_collections("export_rules", *inputs)
    with working_beside(*inputs):
        table = predictor.read(inputs.X).moved(to_host)
        y = to_host(inputs.y)
        weights = read_tally_weights(inputs.weights, table.n_rows)
    n_labels = len(rules.root.classes) + 1  # the last stands for any that the fit did not see
    labels = np.zeros(table.n_rows, np.int32)
    if y is not None:
        labels = match_labels(y, table.n_rows, predictor.model.classes, needs_any=False)
    with Workers(predictor.n_jobs) as workers:
        covers = predictor.rule_set.packed.covers(table, workers)
        covers = np.concatenate([covers, uncovered(covers, table.n_rows)])
        tally = tally_covers(covers, labels, n_labels, weights, workers)
    shares = np.bincount(labels, weights, n_labels) / weights.sum()
    totals = zip(tally.n_rows.tolist(), tally.weights, rules.rules, strict=True)
    figures = [Figures.of(n_rows, own, rule.label, shares) for n_rows, own, rule in totals]
    return (
        [own._replace(errors=math.nan, lift=math.nan) for own in figures] if y is None else figures
    )


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)
