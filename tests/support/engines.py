"""Real SQL engines, each of which holds a polars frame as the table t."""

import datetime as dt
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import polars as pl
import psycopg
import pytest

from histree import export_sql

_LENIENT_COLLATIONS = {
    "duckdb": ["NOCASE", "NOCASE.NOACCENT"],
    "sqlite": ["NOCASE", "RTRIM"],
    "postgresql": ["lenient"],
}
_CREATE_LENIENT = """CREATE COLLATION IF NOT EXISTS lenient
    (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"""


def require(is_present, what):
    """Skip a test that lacks a program, except in CI, which installs them all."""
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, frame):
        self.connection.execute("DROP TABLE IF EXISTS t")
        getattr(self, f"_load_{self.dialect}")(frame.with_row_index("row_number"))

    def load_in_lenient_collations(self, texts):
        """Load a column x, and yield, for each collation that ignores case, accents or spaces."""
        rows = ", ".join(f"({i}, {x!r})" for i, x in enumerate(texts)).replace("None", "NULL")
        if self.dialect == "postgresql":
            self.connection.execute(_CREATE_LENIENT)
        for collation in _LENIENT_COLLATIONS[self.dialect]:
            self.connection.execute("DROP TABLE IF EXISTS t")
            self.connection.execute(f"CREATE TABLE t (row_number INT, x TEXT COLLATE {collation})")
            self.connection.execute(f"INSERT INTO t VALUES {rows}")
            yield collation

    def select(self, expression):
        rows = self.connection.execute(f"SELECT row_number, {expression} FROM t").fetchall()
        return [value for _, value in sorted(rows)]

    def _load_duckdb(self, frame):
        self.connection.from_arrow(frame.to_arrow()).create("t")

    def _load_sqlite(self, frame):
        def stored(value):
            if isinstance(value, dt.timedelta):
                return value // dt.timedelta(microseconds=1)
            return str(value) if isinstance(value, dt.date | dt.time) else value

        self.connection.execute(f"CREATE TABLE t ({', '.join(map(_quoted, frame.columns))})")
        rows = ([stored(value) for value in row] for row in frame.iter_rows())
        self.connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)

    def _load_postgresql(self, frame):
        types = {
            pl.Float32: "real",
            pl.Float64: "float8",
            pl.Boolean: "boolean",
            pl.Binary: "bytea",
            pl.Date: "date",
            pl.Time: "time",
            pl.Duration: "interval",
        }

        def type_of(dtype):
            if dtype == pl.Datetime:
                return "timestamptz" if dtype.time_zone else "timestamp"
            return "bigint" if dtype.is_integer() else types.get(dtype.base_type(), "text")

        columns = (f"{_quoted(name)} {type_of(dtype)}" for name, dtype in frame.schema.items())
        self.connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in frame.iter_rows():
                copy.write_row(row)


def select(engine, model, **options):
    return engine.select(export_sql(model, dialect=engine.dialect, **options))


@contextmanager
def _postgresql():
    """Start a server of our own, which listens only on a socket in a temporary folder."""
    found = [shutil.which("pg_ctl"), *Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")]
    pg_ctl = next(filter(None, found), None)
    require(pg_ctl, "PostgreSQL")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "--silent", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        control("initdb", "-o", "--no-sync -U tester -A trust -E UTF8 --locale=C")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off"
        control("start", "-l", f"{folder}/log", "-o", f"{settings} -c TimeZone=Asia/Tokyo")
        try:
            address = {"host": folder, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**address, autocommit=True) as connection:
                yield connection
        finally:
            control("stop", "-m", "immediate")


CONNECTIONS = {
    "duckdb": lambda: duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}),
    "sqlite": lambda: closing(sqlite3.connect(":memory:")),
    "postgresql": _postgresql,
}
