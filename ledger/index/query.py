"""Answer SQL from an in-memory DuckDB over the index, so that no reader ever blocks the writer."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from reperform.ledger.files import make_folder, write_if_changed
from reperform.ledger.index.rows import TABLES
from reperform.ledger.index.segments import Segment, connect, literal, refresh, scan, staged
from reperform.ledger.index.standings import READER_TABLES, reader_rows
from reperform.ledger.ledger import Ledger
from reperform.standards.errors import InputError, IntegrityError
from reperform.standards.model import timestamp

T = TypeVar("T")
VIEWS = (
    "runs",
    "verdicts",
    "gradings",
    "graded_claims",
    "disputes",
    "external_runs",
    "external_attempts",
    "external_regrades",
)
_VIEWS = f"the views are {', '.join(VIEWS)}; try `DESCRIBE verdicts` or --examples"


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

    return _with_views(ledger, lambda connection: _answer(connection, sql, fetch))


def query_to_parquet(ledger: Ledger, sql: str, destination: Path) -> None:
    make_folder(destination.parent)
    _with_views(
        ledger, lambda views: _answer(views, sql, lambda found: found.write_parquet(str(destination)))
    )


def views_to_parquet(ledger: Ledger, destinations: Mapping[str, Path]) -> None:
    """Whole views, in an order of their own, so that a file changes only when its rows do."""

    def write(connection: duckdb.DuckDBPyConnection) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for view, destination in destinations.items():
                connection.sql(f"FROM {view} ORDER BY ALL").write_parquet(f"{scratch}/{view}")
                write_if_changed(destination, Path(scratch, view).read_bytes())

    _with_views(ledger, write)


def _with_views(ledger: Ledger, use: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
    with tempfile.TemporaryDirectory() as spare:
        while True:
            segments: list[Segment] = []
            try:
                segments = refresh(ledger, Path(spare))
                with connect() as connection:
                    _define_views(ledger, connection, segments)
                    return use(connection)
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


def _define_views(ledger: Ledger, connection: duckdb.DuckDBPyConnection, segments: Sequence[Segment]) -> None:
    connection.execute("SET TimeZone = 'UTC'; CREATE SCHEMA stored; CREATE SCHEMA reader")
    for table in TABLES:
        connection.execute(f"CREATE VIEW stored.{table} AS {scan(table, segments)}")
    now = datetime.now(UTC)
    connection.execute(f"CREATE TABLE reader.clock AS SELECT {literal(timestamp(now))}::TIMESTAMP AS now")
    with staged(READER_TABLES, reader_rows(ledger, connection, now)) as queries:
        for table, rows in queries.items():
            connection.execute(f"CREATE TABLE reader.{table} AS {rows}")
    connection.execute(files("reperform.ledger.index").joinpath("views.sql").read_text("utf-8"))
