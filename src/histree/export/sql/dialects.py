"""How each SQL engine spells names and constants, and reads a column as the model does."""

import math
import sqlite3
from contextlib import closing
from fractions import Fraction
from typing import Any

from histree.data.schema import Feature, Kind


class Dialect:
    """What the engines share."""

    title: str  # for messages
    true = "TRUE"
    false = "FALSE"
    greatest = "GREATEST"
    exact_collation = '"C"'
    ignores_case = True  # in the names of columns, even quoted ones
    max_guards = math.inf  # the CASEs that may be nested just to skip work
    max_columns = math.inf  # in one SELECT
    max_stages = math.inf  # in one expression; see `stages`
    has_lambdas = False  # whether stages are lambdas, in place of the queries of a WITH
    # One stage in a WITH. It must be run once, and not be copied to each use of its columns.
    stage = "{name} AS MATERIALIZED ({query})"

    def name(self, name: str) -> str:
        """Quote a column's name."""
        if not name or "\0" in name:
            raise ValueError(
                f"{name!r} is not a valid column name in SQL; pass other names as feature_names."
            )
        return self._quoted(name)

    def constant(self, value: Any) -> str:
        """Write a category or a label. One of a type that SQL lacks is written as text."""
        if isinstance(value, bool):
            return self.true if value else self.false
        if isinstance(value, int):
            return str(value)
        if isinstance(value, float):
            return self.number(value)
        if isinstance(value, bytes):
            return self._blob(value.hex())
        if "\0" in str(value):
            raise ValueError(f"{value!r} contains a NUL character, which SQL text does not allow.")
        return self._text(str(value))

    def labels(self, classes: list[Any]) -> list[str]:
        """Write the classes, as text if they are of several types, since a CASE has only one."""
        types = set(map(type, classes))
        is_mixed = len(types) > 1 and types != {int, float}
        return [self.constant(str(label) if is_mixed else label) for label in classes]

    def number(self, number: float) -> str:
        """Write a double so that the engine reads exactly it."""
        raise NotImplementedError

    def as_number(self, column: str) -> str:
        """Read a column as doubles, lest a threshold be rounded to float32, and NaN as NULL."""
        return self.without_nan(f"CAST({column} AS FLOAT8)")

    def without_nan(self, number: str) -> str:
        """Make NULL of a double that is NaN."""
        return f"NULLIF({number}, 'NaN')"

    def short_comparison(self, column: str, sign: str, limit: float) -> str | None:
        """Compare a column of numbers without `as_number`, if that pays. NaN must give false."""
        return None

    def as_boolean(self, column: str) -> str:
        """Read a column of booleans as 0 and 1."""
        return f"CAST({column} AS INTEGER)"

    def as_text(self, column: str) -> str:
        """Read a column as text that equals only the same text, whatever its own collation.

        The cast is for an enum, which would refuse to be compared with a category that it lacks.
        """
        return f"CAST({column} AS TEXT) COLLATE {self.exact_collation}"

    def as_microseconds(self, column: str, feature: Feature) -> str:
        """Read a column of times as a Table holds them, whatever the session's time zone."""
        raise NotImplementedError

    def for_ensembles(self) -> "Dialect":
        """Return the dialect in which to write many trees."""
        return self

    def check(self, expression: str) -> None:
        """Refuse an expression that is past the engine's limits."""

    def _quoted(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def _text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def _blob(self, digits: str) -> str:
        return f"X'{digits}'"


class DuckDB(Dialect):
    """DuckDB, which reads a constant with no exponent as a decimal."""

    title = "DuckDB"
    max_stages = 500  # they count towards max_expression_depth, which is 1,000, as does a sum
    has_lambdas = True

    def number(self, number: float) -> str:
        """Write a double."""
        if math.isinf(number):
            return f"'{number}'::DOUBLE"
        return repr(number) if "e" in repr(number) else f"{number!r}e0"

    def as_microseconds(self, column: str, feature: Feature) -> str:
        """Read a column of times."""
        # Alone, a TIMESTAMP_S would become nanoseconds and overflow; a cast would round those up.
        is_plain = feature.kind in (Kind.DATE, Kind.DATETIME) and not feature.zone
        return f"epoch_us({column}{' + INTERVAL 0 DAY' * is_plain})"

    def for_ensembles(self) -> Dialect:
        """Return the dialect in which to write many trees."""
        return _DuckDBForEnsembles()

    def _blob(self, digits: str) -> str:
        return f"from_hex('{digits}')"


class _DuckDBForEnsembles(DuckDB):
    """Does without NULLIF, a macro which doubles the time that DuckDB takes to plan a forest."""

    def short_comparison(self, column: str, sign: str, limit: float) -> str:
        """Write a test that is false of NaN, which is above all numbers even when negated."""
        if sign == "<=":
            return f"CAST({column} AS FLOAT8) <= {self.number(limit)}"
        return f"-CAST({column} AS FLOAT8) < {self.number(-limit)}"


class PostgreSQL(Dialect):
    """PostgreSQL 14 or later, whose EXTRACT is exact."""

    title = "PostgreSQL"
    ignores_case = False
    max_columns = 1664

    def number(self, number: float) -> str:
        """Write a double."""
        return f"'{number!r}'::FLOAT8"

    def as_microseconds(self, column: str, feature: Feature) -> str:
        """Read a column of times."""
        return f"EXTRACT(EPOCH FROM {column}) * 1000000"

    def _text(self, text: str) -> str:
        # In this form a backslash does not depend on standard_conforming_strings.
        quoted = super()._text(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def _blob(self, digits: str) -> str:
        return f"decode('{digits}', 'hex')"


class SQLite(Dialect):
    """SQLite, which stores NaN as NULL and times as ISO 8601 text."""

    title = "SQLite"
    true = "1"
    false = "0"
    greatest = "max"
    exact_collation = "BINARY"
    max_guards = 5
    max_columns = 2000
    stage = "{name} AS ({query} LIMIT 1)"

    def number(self, number: float) -> str:
        """Write a double, as a ratio if it has to be rounded: SQLite's parser can be a bit off."""
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        decimal = Fraction(repr(number))
        if max(abs(decimal.numerator), decimal.denominator) < 10**15:
            if decimal == number and len(repr(number)) < 16:
                return repr(number)
            scale = next(10**n for n in range(50) if 10**n % decimal.denominator == 0)
            if max(abs(decimal * scale), scale) < 10**15:
                return f"({decimal * scale} / {scale}.0)"
        fraction, exponent = math.frexp(number)
        n_steps, last = divmod(abs(exponent - 53), 62)
        sign = " / " if exponent < 53 else " * "
        powers = "".join(f"{sign}{2**power}" for power in [62] * n_steps + [last])
        return f"({int(fraction * 2**53)} * 1.0{powers})"

    def as_number(self, column: str) -> str:
        """Read a column as doubles, and text that is no number, such as '' or 'NaN', as NULL."""
        infinities = {"inf": "9e999", "infinity": "9e999", "-inf": "-9e999", "-infinity": "-9e999"}
        return self._as_doubles(column, infinities)

    def without_nan(self, number: str) -> str:
        """SQLite's arithmetic gives NULL for NaN by itself."""
        return f"({number})"

    def as_boolean(self, column: str) -> str:
        """Read a column of booleans, which may be words, and any other text as NULL."""
        return self._as_doubles(column, {"true": "1", "false": "0"})

    def _as_doubles(self, column: str, words: dict[str, str]) -> str:
        """Read numbers, and some words for numbers, in upper or lower case.

        Any column may hold text, and a cast alone makes 0 of it. A comparison with a number
        converts only text that is a number as a whole. A second cast, or lower() with IN, would
        take more of the parser's stack, which limits a tree's depth.
        """
        others = "".join(f" WHEN {column} LIKE '{word}' THEN {n}" for word, n in words.items())
        return f"CASE WHEN CAST({column} AS NUMERIC) = {column} THEN {column} + 0.0{others} END"

    def as_microseconds(self, column: str, feature: Feature) -> str:
        """Read a column of times."""
        if feature.kind == Kind.DURATION:
            return self.as_number(column)
        text = column
        if feature.kind == Kind.TIME:  # a blank must not leave the date, which reads as midnight
            text = f"'1970-01-01 ' || NULLIF(trim({column}), '')"
        # Its date functions round to milliseconds, so they get the text without its fraction.
        whole = f"substr({text}, 1, 19) || ltrim(substr({text}, 20), '.0123456789')"
        fraction = f"round(CAST(substr({text}, 20, 7) AS REAL) * 1e6)"
        is_fraction = f"(substr({text}, 20, 1) = '.')"
        return f"strftime('%s', {whole}) * 1000000 + {is_fraction} * {fraction}"

    def for_ensembles(self) -> Dialect:
        """Return the dialect in which to write many trees."""
        return _SQLiteForEnsembles()

    def check(self, expression: str) -> None:
        """Have Python's own SQLite parse the expression, which a view does without running it."""
        with closing(sqlite3.connect(":memory:")) as database:
            try:
                database.execute(f"CREATE VIEW tree AS SELECT {expression}")
            except (sqlite3.OperationalError, sqlite3.DataError) as error:
                raise ValueError(
                    f"This model exceeds a limit of SQLite {sqlite3.sqlite_version}: {error}. Fit "
                    "smaller trees, or use another dialect."
                ) from error

    def _quoted(self, name: str) -> str:
        # In double quotes, the name of a column that the table lacks would pass as text.
        return "`" + name.replace("`", "``") + "`"


class _SQLiteForEnsembles(SQLite):
    """Puts each number in a function that does nothing.

    SQLite compares a bare constant with all that came before it, in the hope of sharing one, which
    takes minutes for a forest's. It keeps no list of those that call a function.
    """

    def constant(self, value: Any) -> str:
        """Write a category, or a time in microseconds."""
        return f"ifnull({value}, 0)" if type(value) is int else super().constant(value)

    def number(self, number: float) -> str:
        """Write a double."""
        bare = super().number(number).removeprefix("(").removesuffix(")")
        return f"ifnull({bare}, 0)"


DIALECTS = {"duckdb": DuckDB(), "sqlite": SQLite(), "postgresql": PostgreSQL()}
