"""A tree's rules as segments of some rows: their sizes, rates and lifts."""

import math
from collections import Counter
from typing import Any

import numpy as np

from histree.data.examples import Inputs
from histree.data.tabular import Tabular
from histree.export.digits import figure_text, percent_text
from histree.export.text.paths import paths, rule_text
from histree.export.text.tallies import Tallies, tally
from histree.export.wording import Wording, counted, printable, value_text
from histree.model.predictor import Predictor
from histree_kernels.records import Array

_WEIGHTED = "weighted_"  # begins the name of each figure that goes by the rows' weights
_MOST_PRINTED_LABELS = 4  # of more, a printed segment has only the figures of its prediction
_ROUNDING = 1e-6  # of a sum of targets, which may have been centred in float32
_OF_LABEL = "count", "rate", "lift"


class Segments(list[dict[str, Any]], Tabular):
    """The records that `export_rules` gives for some rows. They print as a table."""

    _left_aligned = ("prediction", "rule")
    __repr__ = Tabular.__repr__

    def __init__(
        self, records: list[dict[str, Any]], names: dict[Any, str], caption: str, decimals: int
    ) -> None:
        super().__init__(records)
        self._names = names  # of each label, as the records' keys end
        self._footer = caption
        self._decimals = decimals

    def _columns(self) -> dict[str, list[Any]]:
        """Return the printed cells. The rule is last, so that a long one displaces no figure."""
        rows = [self._printed(record) for record in self]
        keys = rows[0] if rows else ["rule"]
        columns = {printable(key): [row[key] for row in rows] for key in keys}
        if not any(record["undecided"] for record in self):
            columns.pop("undecided", None)
        columns["rule"] = columns.pop("rule")
        return columns

    def _caption(self) -> str:
        return self._footer

    def _as_text(self) -> str:
        """Write a line for each segment."""
        return "".join(map(self._line, self))

    def _line(self, record: dict[str, Any]) -> str:
        cells = self._printed(record)
        claim = f"if {cells.pop('rule')} then {cells.pop('prediction')}"
        del cells["leaf"], cells["rows"]
        if not record["undecided"]:
            del cells["undecided"]
        figures = [counted(record["rows"], "row", "rows")]
        if record["rows"]:
            figures += [f"{printable(key)} {cell}" for key, cell in cells.items() if cell]
        return f"{claim}  [{', '.join(figures)}]\n"

    def _printed(self, record: dict[str, Any]) -> dict[str, str]:
        if len(self._names) > _MOST_PRINTED_LABELS:
            record = _with_one_label(record, self._names[record["prediction"]])
        return {key: self._cell(key, value) for key, value in record.items()}

    def _cell(self, key: str, value: Any) -> str:
        figure = _figure_of(key)
        if isinstance(value, list):  # the predictions of several outputs
            return ", ".join(self._cell(key, part) for part in value)
        if figure in ("rows", "undecided", "count"):
            return f"{value:,}"
        if not isinstance(value, float):
            return value_text(value) if figure == "prediction" else str(value)
        if math.isnan(value):
            return ""
        if figure in ("share", "rate"):
            return percent_text(value)
        return f"{value:.2f}" if figure == "lift" else figure_text(value, self._decimals)


def list_segments(predictor: Predictor, words: Wording, inputs: Inputs) -> Segments:
    """Return a record for each leaf, and for each split at which some of the rows stay."""
    model = words.model
    if inputs.y is not None:
        model.refuse_several_outputs("export_rules with y")
    tallies = tally(predictor, inputs, words.show_missing)
    names = _label_names(tallies.labels)
    has_weights = inputs.weights is not None
    figures = _figures(tallies, list(names.values()), has_weights)
    records = [
        {"leaf": node, "rule": rule_text(words, conditions), "prediction": model.prediction(node)}
        | {key: column[node].item() for key, column in figures.items()}
        for node, conditions in paths(model, stops=set(np.flatnonzero(tallies.n_rows).tolist()))
    ]
    return Segments(records, names, _caption(tallies, has_weights, words), words.decimals)


def _label_names(labels: list[Any]) -> dict[Any, str]:
    """Return each label's text, or its repr where that alone tells it from another: 1 and '1'."""
    counts = Counter(map(str, labels))
    return {label: str(label) if counts[str(label)] == 1 else repr(label) for label in labels}


def _figures(tallies: Tallies, names: list[str], has_weights: bool) -> dict[str, Array]:
    """Return the columns of the table, by node."""
    prefix = _WEIGHTED if has_weights else ""
    weights = tallies.weights
    means = _ratio(tallies.sums, weights[:, None])
    lifts = _ratio(means, _overall_means(tallies))
    figures = {"rows": tallies.n_rows, "undecided": tallies.n_undecided}
    if has_weights:
        figures["weight"] = weights
    figures[f"{prefix}share"] = weights / weights.sum()
    for k, name in enumerate(names):
        figures[f"count_{name}"] = tallies.class_rows[:, k]
        figures[f"{prefix}rate_{name}"] = means[:, k]
        figures[f"{prefix}lift_{name}"] = lifts[:, k]
    if means.size and not names:
        figures[f"{prefix}mean"] = means[:, 0]
        figures[f"{prefix}lift"] = lifts[:, 0]
    return figures


def _overall_means(tallies: Tallies) -> Array:
    """Return each label's rate among all the rows, or the mean of their targets."""
    totals = tallies.sums.sum(axis=0)
    # What rounding leaves of a centred target would make every lift enormous.
    totals[abs(totals) <= _ROUNDING * abs(tallies.sums).sum(axis=0)] = 0.0
    return totals / tallies.weights.sum()


def _ratio(numerators: Array, denominators: Array) -> Array:
    """Divide, with NaN where the denominator is 0."""
    return numerators / np.where(denominators == 0, np.nan, denominators)


def _caption(tallies: Tallies, has_weights: bool, words: Wording) -> str:
    """Say what the lifts compare with, and what the table's words leave open."""
    means = _overall_means(tallies).tolist()
    overall = [f"{counted(tallies.n_rows.sum(), 'row', 'rows')} in all"]
    weighted = "weighted " if has_weights else ""
    if len(tallies.labels) <= _MOST_PRINTED_LABELS:
        rates = zip(tallies.labels, means, strict=False)
        overall += [f"{weighted}rate of {value_text(k)} {percent_text(rate)}" for k, rate in rates]
    if means and not tallies.labels:
        overall.append(f"{weighted}mean {figure_text(means[0], words.decimals)}")
    sentences = ["; ".join(overall) + "."]
    if len(tallies.labels) > _MOST_PRINTED_LABELS:
        sentences.append("Figures are those of the predicted class; the records have every class.")
    if means and means[0] < 0:
        sentences.append("That mean is negative, so a higher lift is a lower mean.")
    if tallies.n_undecided.any():
        sentences.append("Undecided rows are counted, but lack a value that their rule asks for.")
    if words.has_rounded:
        sentences.append("Some thresholds are rounded; rows are counted by the exact ones.")
    return " ".join(sentences)


def _figure_of(key: str) -> str:
    """Return what kind of figure a record's key is: "rate" for "weighted_rate_bad"."""
    return key.removeprefix(_WEIGHTED).partition("_")[0]


def _with_one_label(record: dict[str, Any], name: str) -> dict[str, Any]:
    """Keep the figures of only one label, under keys that do not name it."""
    kept = {}
    for key, value in record.items():
        figure = _figure_of(key)
        if figure not in _OF_LABEL:
            kept[key] = value
        elif key.removeprefix(_WEIGHTED) == f"{figure}_{name}":
            kept[key.removesuffix(f"_{name}")] = value
    return kept
