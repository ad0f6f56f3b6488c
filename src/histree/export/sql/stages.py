"""A subquery that works out a row's result in stages, and names what it uses more than once.

    (WITH h0_stage0 AS (SELECT <a column, read once> AS h0_x0, ...),
    h0_stage1 AS (SELECT <a tree> AS h0_t0, ... FROM h0_stage0),
    h0_stage2 AS (SELECT h0_t0 + h0_t1 + ... AS h0_s0 FROM h0_stage1)
    SELECT <the result> FROM h0_stage2)

The stages follow each other in a WITH, since nested subqueries would fill SQLite's parser stack.
"""

from collections.abc import Iterable, Mapping
from itertools import count

from histree.export.sql.dialects import Dialect


class Stages:
    """Collects the stages. Each sees the columns of the one before it, and those of the table."""

    def __init__(self, dialect: Dialect, column_names: Iterable[str]) -> None:
        self.dialect = dialect
        # None of the table's columns starts with the prefix, so no name hides one of them.
        taken = {name.lower().partition("_")[0] for name in column_names}
        self._prefix = next(f"h{i}_" for i in count() if f"h{i}" not in taken)
        self._stages: list[str] = []

    def name(self, stem: str) -> str:
        """Return a name for a column of a stage."""
        return self._prefix + stem

    def add(self, columns: Mapping[str, str], kept: Iterable[str] = ()) -> None:
        """Add a stage, with SQL for each new name, and names that it keeps from the last one."""
        listed = [*kept, *(f"{value} AS {name}" for name, value in columns.items())]
        if listed:
            query = self._query(",\n".join(listed))
            self._stages.append(self.dialect.stage(self._stage_name(len(self._stages)), query))

    def select(self, result: str) -> str:
        """Write the whole subquery."""
        stages = ",\n".join(self._stages)
        return f"(WITH {stages}\n{self._query(result)})"

    def _query(self, columns: str) -> str:
        if not self._stages:
            return f"SELECT {columns}"
        return f"SELECT {columns} FROM {self._stage_name(len(self._stages) - 1)}"

    def _stage_name(self, number: int) -> str:
        return self.name(f"stage{number}")
