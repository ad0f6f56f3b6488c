"""An expression that works out a row's result in stages, to name what it uses more than once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import count

from histree.export.sql.dialects import Dialect


class Stages(ABC):
    """Collects the stages. Each sees the values of the one before it, and the table's columns."""

    def __init__(self, dialect: Dialect, prefix: str) -> None:
        self.dialect = dialect
        self._prefix = prefix
        self._stages: list[dict[str, str]] = []

    @abstractmethod
    def name(self, stem: str) -> str:
        """Return a name for a value of a stage."""

    def add(self, values: Mapping[str, str], kept: Iterable[str] = ()) -> None:
        """Add a stage, with SQL for each new name, and names that it keeps from the last one."""
        if stage := {**{name: name for name in kept}, **values}:
            self._stages.append(stage)

    @abstractmethod
    def select(self, result: str) -> str:
        """Write the whole expression, given its result in terms of the last stage."""


class _QueryStages(Stages):
    """Each stage is a query of one row. Nested subqueries would fill SQLite's parser stack.

    (WITH h0_stage0 AS (SELECT <a tree> AS h0_t0, ...),
    h0_stage1 AS (SELECT h0_t0 + h0_t1 + ... AS h0_s0 FROM h0_stage0)
    SELECT <the result> FROM h0_stage1)
    """

    def name(self, stem: str) -> str:
        return f"{self._prefix}_{stem}"

    def select(self, result: str) -> str:
        queries = []
        source = ""
        for number, stage in enumerate(self._stages):
            columns = (name if sql == name else f"{sql} AS {name}" for name, sql in stage.items())
            query = "SELECT " + ",\n".join(columns) + source
            title = self.name(f"stage{number}")
            queries.append(self.dialect.stage.format(name=title, query=query))
            source = f" FROM {title}"
        return "(WITH " + ",\n".join(queries) + f"\nSELECT {result}{source})"


class _LambdaStages(Stages):
    """Each stage is a list of one struct. DuckDB runs a subquery as a join, which shuffles rows.

    list_transform(list_transform([{t0: <a tree>, ...}],
    lambda h0: {s0: h0['t0'] + h0['t1'] + ...}),
    lambda h0: <the result>)[1]
    """

    def name(self, stem: str) -> str:
        # With a dot, DuckDB would look first for a table or a column that has the prefix's name.
        return f"{self._prefix}['{stem}']"

    def select(self, result: str) -> str:
        first, *later = map(self._struct, self._stages)
        bodies = [*later, result]
        lambdas = "".join(f",\nlambda {self._prefix}: {body})" for body in bodies)
        return f"{'list_transform(' * len(bodies)}[{first}]{lambdas}[1]"

    def _struct(self, stage: dict[str, str]) -> str:
        stems = (name.split("'")[1] for name in stage)
        fields = (f"{stem}: {sql}" for stem, sql in zip(stems, stage.values(), strict=True))
        return "{" + ",\n".join(fields) + "}"


def new_stages(dialect: Dialect, column_names: Iterable[str]) -> Stages:
    """Return the dialect's kind of stages, with names that hide none of the table's columns."""
    taken = {name.lower().partition("_")[0] for name in column_names}
    prefix = next(f"h{i}" for i in count() if f"h{i}" not in taken)
    return (_LambdaStages if dialect.has_lambdas else _QueryStages)(dialect, prefix)
