"""Add up what an ensemble's trees give a row, in the model's order and so to its bits.

Each tree is a column of one stage, and the next stage adds those columns to the scores. DuckDB
plans that faster than a sum of the trees themselves. A long sum takes several stages,
since each addition is one level of an expression's depth, and brackets would change its rounding.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from histree.export.description import Description
from histree.export.ensemble import Ensemble
from histree.export.sql.columns import Columns
from histree.export.sql.dialects import Dialect
from histree.export.sql.limits import check_classes, check_length, check_terms
from histree.export.sql.predicates import Predicates
from histree.export.sql.stages import new_stages

# Each takes a column and a level of depth. So many leave most of an engine's 1,000 levels to the
# trees, and most of its columns to the classes.
_TERMS_IN_A_STAGE = 200
_MOST_WHENS = 8  # in one CASE of a look-up, since an engine tries them in turn


class _Term(NamedTuple):
    """One tree's column, and what it adds to the scores."""

    name: str  # of the column
    tree: str  # SQL for it
    addends: dict[int, str]  # SQL in terms of `name`, by the position of the score


class Sums:
    """Collects the terms of some scores, and then writes them as stages."""

    def __init__(self, ensemble: Ensemble, dialect: Dialect, n_scores: int, n_terms: int) -> None:
        check_classes(dialect, n_scores, n_other_columns=_TERMS_IN_A_STAGE)
        check_terms(dialect, n_terms, _TERMS_IN_A_STAGE)
        self.stages = new_stages(dialect, ensemble.names)
        self._dialect = dialect
        self._scores = [self.stages.name(f"s{k}") for k in range(n_scores)]
        self._columns = Columns(
            ensemble.model.schema.features, ensemble.names, dialect, self._name_input
        )
        room = dialect.max_columns - _TERMS_IN_A_STAGE - n_scores
        # A tree that reads the fields of a struct runs several times slower than on the table.
        self._max_inputs = 0 if dialect.has_lambdas else room
        self._inputs: dict[str, str] = {}  # names, by the SQL that reads a column of the table
        self._terms: list[_Term] = []
        self._n_bytes = 0

    def predicates(self, member: Description) -> Predicates:
        """Return a tree's tests, which share the readers of the table's columns."""
        return Predicates(member, self._columns)

    def add_value(self, tree: str, score: int) -> None:
        """Add a tree's result to one score."""
        name = self._next_name()
        self._add(_Term(name, tree, {score: name}))

    def add_outcome(self, tree: str, table: Sequence[Sequence[float]]) -> None:
        """Add to the scores the row of a table whose position is a tree's result."""
        name = self._next_name()
        by_score = enumerate(zip(*table, strict=True))
        addends = {k: self._look_up(name, values) for k, values in by_score if any(values)}
        self._add(_Term(name, tree, addends))

    def add_vote(self, tree: str, in_favour: float, against: float) -> None:
        """Add one amount to the score whose position is a tree's result, and one to the others."""
        name = self._next_name()
        amounts = f"THEN {self._dialect.number(in_favour)} ELSE {self._dialect.number(against)}"
        addends = {k: f"CASE WHEN {name} = {k} {amounts} END" for k in range(len(self._scores))}
        self._add(_Term(name, tree, addends))

    def finish(self, starts: Sequence[float]) -> list[str]:
        """Write the stages that add the terms to some first values. Return the scores' names."""
        self.stages.add({name: column for column, name in self._inputs.items()})
        totals = [self._dialect.number(start) for start in starts]
        scores: dict[str, str] = {}
        for first in range(0, len(self._terms), _TERMS_IN_A_STAGE):
            terms = self._terms[first : first + _TERMS_IN_A_STAGE]
            is_last = first + len(terms) == len(self._terms)
            trees = {term.name: term.tree for term in terms}
            self.stages.add(scores | trees, kept=() if is_last else self._inputs.values())
            scores = dict(zip(self._scores, _added(totals, terms), strict=True))
            totals = self._scores
        self.stages.add(scores)
        return self._scores

    def _name_input(self, column: str) -> str:
        """Name a column, if the stages have room. The others are read where they are tested."""
        if column not in self._inputs and len(self._inputs) < self._max_inputs:
            self._inputs[column] = self.stages.name(f"x{len(self._inputs)}")
        return self._inputs.get(column, column)

    def _next_name(self) -> str:
        return self.stages.name(f"t{len(self._terms)}")

    def _add(self, term: _Term) -> None:
        self._terms.append(term)
        self._n_bytes += len(term.tree.encode()) + sum(map(len, term.addends.values()))
        check_length(self._dialect, self._n_bytes)

    def _look_up(self, name: str, values: Sequence[float]) -> str:
        """Write the value at the position that a column holds."""
        ((usual, _),) = Counter(values).most_common(1)
        number = self._dialect.number
        others = {i: number(value) for i, value in enumerate(values) if value != usual}
        return _search(name, others, number(usual))


def _added(totals: Sequence[str], terms: Sequence[_Term]) -> list[str]:
    """Write each total plus the terms' addends, from left to right."""
    operands = [[total] for total in totals]
    for term in terms:
        for score, addend in term.addends.items():
            operands[score].append(addend)
    return [" + ".join(own) for own in operands]


def _search(name: str, results: Mapping[int, str], default: str) -> str:
    """Write a search among rising keys for the one that a column holds."""
    if not results:
        return default
    keys = list(results)
    if len(keys) <= _MOST_WHENS:
        whens = [f"WHEN {name} = {key} THEN {results[key]}" for key in keys]
        return f"CASE {' '.join(whens)} ELSE {default} END"
    size = max(-(-len(keys) // _MOST_WHENS), _MOST_WHENS)
    whens = []
    for first in range(0, len(keys), size):
        part = keys[first : first + size]
        inner = _search(name, {key: results[key] for key in part}, default)
        whens.append(f"\n WHEN {name} <= {part[-1]} THEN {inner}")
    return f"CASE{''.join(whens)} ELSE {default} END"
