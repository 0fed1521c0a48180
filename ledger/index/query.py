"""Answer SQL from an in-memory DuckDB over the index, so that no reader ever blocks the writer."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from reperform.ledger.files import make_folder
from reperform.ledger.index.rows import TABLES
from reperform.ledger.index.segments import Segment, connect, literal, refresh, scan
from reperform.ledger.ledger import Ledger
from reperform.standards.errors import InputError, IntegrityError
from reperform.standards.model import timestamp
from reperform.verify.trust import Trust

T = TypeVar("T")
_VIEWS = "the views are runs, verdicts, gradings and graded_claims; try `DESCRIBE verdicts` or --examples"


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[tuple[Any, ...]]


def query(ledger: Ledger, sql: str) -> Answer:
    def fetch(relation: duckdb.DuckDBPyRelation) -> Answer:
        # Python needs pytz for a zoned timestamp, and every time here is UTC.
        casts = ("::TIMESTAMP" if "TIMESTAMP WITH" in str(kind)[:14] else "" for kind in relation.types)
        plain = relation.project(", ".join(f"#{n}{cast}" for n, cast in enumerate(casts, 1)))
        return Answer(relation.columns, plain.fetchall())

    return _with_relation(ledger, sql, fetch)


def query_to_parquet(ledger: Ledger, sql: str, destination: Path) -> None:
    make_folder(destination.parent)
    _with_relation(ledger, sql, lambda relation: relation.write_parquet(str(destination)))


def _with_relation(ledger: Ledger, sql: str, use: Callable[[duckdb.DuckDBPyRelation], T]) -> T:
    trust = ledger.home.trust()
    with tempfile.TemporaryDirectory() as spare:
        while True:
            segments: list[Segment] = []
            try:
                segments = refresh(ledger, Path(spare))
                with connect() as connection:
                    _define_views(connection, segments, trust)
                    return _answer(connection, sql, use)
            except (duckdb.Error, InputError) as error:
                # Another process may have merged these segments away since they were listed.
                if any(not segment.table(table).exists() for segment in segments for table in TABLES):
                    continue
                if isinstance(error, InputError):
                    raise
                raise IntegrityError(
                    f"the index cannot be read: {error}", "run `reperform reindex`"
                ) from None


def _answer(
    connection: duckdb.DuckDBPyConnection, sql: str, use: Callable[[duckdb.DuckDBPyRelation], T]
) -> T:
    try:
        statements = connection.extract_statements(sql)
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            raise InputError("`sql` takes exactly one query, and it may only read", _VIEWS)
        return use(connection.sql(sql))
    except (duckdb.Error, OverflowError) as error:
        raise InputError(f"the query failed: {error}", _VIEWS) from None


def _define_views(connection: duckdb.DuckDBPyConnection, segments: Sequence[Segment], trust: Trust) -> None:
    connection.execute("SET TimeZone = 'UTC'; CREATE SCHEMA stored")
    for table in TABLES:
        connection.execute(f"CREATE VIEW stored.{table} AS {scan(table, segments)}")
    now = literal(timestamp(datetime.now(UTC)))
    connection.execute(f"CREATE TABLE stored.clock AS SELECT {now}::TIMESTAMP AS now")
    connection.execute(
        "CREATE TABLE stored.trust (identity TEXT, operator TEXT, author BOOLEAN, grader BOOLEAN)"
    )
    for entry in trust.identities.values():
        row = (entry.id, entry.operator, "author" in entry.roles, "grader" in entry.roles)
        connection.execute("INSERT INTO stored.trust VALUES (?, ?, ?, ?)", row)
    connection.execute(files("reperform.ledger.index").joinpath("views.sql").read_text("utf-8"))
