"""The views as they stand for a reader, kept until the log, the reader's trust or the clock changes them."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

import duckdb

from reperform.ledger.index.answers import VIEWS
from reperform.ledger.index.segments import (
    Segment,
    connect,
    folder_of,
    literal,
    refresh,
    scan,
    staged,
    without_progress_bar,
)
from reperform.ledger.index.standings import READER_TABLES, reader_rows
from reperform.ledger.index.tables import TABLES
from reperform.ledger.ledger import Ledger
from reperform.ledger.mirror import remembered
from reperform.standards.errors import InputError, IntegrityError
from reperform.standards.model import timestamp

T = TypeVar("T")
_MOST_KEPT = 4
_NEXT_EXPIRY = """
SELECT min(expires) FROM (
    SELECT expires FROM stored.runs
    UNION ALL SELECT expires FROM stored.external_runs
    UNION ALL SELECT expires FROM reader.standings
), reader.clock WHERE expires > now
"""


def define_views(
    connection: duckdb.DuckDBPyConnection, ledger: Ledger, now: datetime, others: Sequence[Ledger] = ()
) -> None:
    """Over the schema `stored`, whose rows came from these ledgers."""
    connection.execute("SET GLOBAL TimeZone = 'UTC'; CREATE SCHEMA reader")
    connection.execute(f"CREATE TABLE reader.clock AS SELECT {literal(timestamp(now))}::TIMESTAMP AS now")
    with staged(READER_TABLES, reader_rows(ledger, connection, now, others)) as queries:
        for table, rows in queries.items():
            connection.execute(f"CREATE TABLE reader.{table} AS {rows}")
    connection.execute(files("reperform.ledger.index").joinpath("views.sql").read_text("utf-8"))


class Views:
    """One connection that many threads share, each through a cursor of its own."""

    def __init__(self, ledger: Ledger, basis: object) -> None:
        self._basis, self._scratch, self._exporting = basis, tempfile.TemporaryDirectory(), threading.Lock()
        self._segments: list[Segment] = refresh(ledger, Path(self._scratch.name))
        self._connection, self._exported = connect(), False
        self._next_expiry: list[tuple[datetime | None]] | None = None

    def define(self, ledger: Ledger) -> None:
        connection = self._connection
        connection.execute("CREATE SCHEMA stored")
        for table in TABLES:
            connection.execute(f"CREATE VIEW stored.{table} AS {scan(table, self._segments)}")
        define_views(connection, ledger, datetime.now(UTC))

    def cursor(self) -> duckdb.DuckDBPyConnection:
        return without_progress_bar(self._connection.cursor())

    def exported(self) -> Path:
        """A folder with a Parquet file for each view. It lasts as long as this object."""
        folder = Path(self._scratch.name)
        with self._exporting:
            if not self._exported:
                with self.cursor() as cursor:
                    for view in VIEWS:
                        cursor.sql(f"FROM {view}").write_parquet(str(folder / f"{view}.parquet"))
                self._exported = True
        return folder

    def has_lost_files(self) -> bool:
        """Another process may have merged the segments away since they were listed."""
        return any(not segment.table(table).exists() for segment in self._segments for table in TABLES)

    def still_hold(self, basis: object) -> bool:
        if basis != self._basis:
            return False
        # Asked only now, since a command that makes one query never needs it.
        if self._next_expiry is None:
            self._next_expiry = self._connection.sql(_NEXT_EXPIRY).fetchall()
        ((until,),) = self._next_expiry
        return until is None or datetime.now(UTC) < until.replace(tzinfo=UTC)


_kept: dict[tuple[Path, Path], Views] = {}
_keeping = threading.Lock()


def with_views(ledger: Ledger, use: Callable[[Views], T]) -> T:
    place = (ledger.home.folder, folder_of(ledger))
    while True:
        views = None
        try:
            # Taken before the views are made, so that a change meanwhile makes them stale, never wrong.
            basis = _basis(ledger)
            with _keeping:
                views = _kept.pop(place, None)
                # Another thread may have made newer views while this one waited.
                if views is None or not (
                    views.still_hold(basis) or views.still_hold(basis := _basis(ledger))
                ):
                    views = Views(ledger, basis)
                    views.define(ledger)
                _kept[place] = views
                if len(_kept) > _MOST_KEPT:
                    del _kept[next(iter(_kept))]
            return use(views)
        except (duckdb.Error, InputError) as error:
            if views and views.has_lost_files():
                with _keeping:
                    if _kept.get(place) is views:
                        del _kept[place]
            elif isinstance(error, InputError):
                raise
            else:
                raise IntegrityError(
                    f"the index cannot be read: {error}", "run `reperform reindex`"
                ) from None


def _basis(ledger: Ledger) -> object:
    """All that the views follow from, but the time."""
    home = ledger.home
    checkpoints = [home.ledger_folder / "checkpoint", *home.folder.glob("mirrors/*/checkpoint")]
    return (
        ledger.log.head().checkpoint,
        [path.read_bytes() for path in sorted(checkpoints) if path.exists()],
        [(key.name, key.read_bytes()) for key in sorted(home.folder.glob("keys/[!.]*.pem"))],
        home.added_trust(),
        remembered(home),
    )
