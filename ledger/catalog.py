"""Find log entries by id, subject or request without reading the log. Derived, and safe to delete."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reperform.ledger.log import Head, TileLog
from reperform.verify.canonical import shaped
from reperform.verify.records.listing import Entry

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    position INTEGER PRIMARY KEY, type TEXT, kind TEXT, id TEXT, about TEXT, object TEXT, request TEXT
);
CREATE INDEX IF NOT EXISTS by_id ON entries (id);
CREATE INDEX IF NOT EXISTS by_about ON entries (about) WHERE about IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_request ON entries (request) WHERE request IS NOT NULL;
CREATE INDEX IF NOT EXISTS key_changes ON entries (position) WHERE kind IN ('rotation', 'revocation');
CREATE TABLE IF NOT EXISTS head (size INTEGER, root BLOB);
"""


@dataclass(frozen=True)
class Filed:
    position: int
    entry: Entry


class Catalog:
    """Answers as of one head, whatever has been appended since."""

    def __init__(self, path: Path, log: TileLog, request_of: Callable[[Entry], str | None]) -> None:
        self._path, self._log, self._request_of = path, log, request_of
        self._database = sqlite3.connect(":memory:")
        try:
            path.parent.mkdir(exist_ok=True)
            self.head = self._open(path)
        except (sqlite3.Error, OSError):
            self.head = self._do_without_the_file()

    def close(self) -> None:
        self._database.close()

    def since(self, position: int, count: int = -1) -> list[Filed]:
        return self._select("position >= ?", position, limit=count)

    def key_changes(self) -> list[Filed]:
        return self._select("kind IN ('rotation', 'revocation')")

    def with_id(self, start: str) -> list[Filed]:
        return self._select("id >= ? AND id < ?", start, start + "g", limit=20)

    def about(self, record_id: str) -> list[Filed]:
        return self._select("about = ?", record_id)

    def answering(self, request: str) -> list[Filed]:
        return self._select("request = ?", request)

    def latest(self, kind: str, count: int) -> list[Filed]:
        return self._select("type = 'record' AND kind = ?", kind, limit=count, order="DESC")

    def _select(self, condition: str, *values: str | int, limit: int = -1, order: str = "ASC") -> list[Filed]:
        query = (
            f"SELECT position, type, kind, id, about, object FROM entries WHERE {condition} AND +position < ?"
            f" ORDER BY position {order} LIMIT ?"
        )

        def fetch() -> list[Filed]:
            rows = self._database.execute(query, (*values, self.head.size, limit))
            return [
                Filed(row[0], Entry(**dict(zip(Entry.model_fields, row[1:], strict=True)))) for row in rows
            ]

        try:
            return fetch()
        except (sqlite3.Error, ValueError):
            self._do_without_the_file()
            return fetch()

    def _open(self, place: Path | str) -> Head:
        self._database.close()
        self._database = sqlite3.connect(place, timeout=600, isolation_level=None)
        return _catch_up(self._database, self._log, self._request_of)

    def _do_without_the_file(self) -> Head:
        """A read-only ledger is catalogued in memory, and a damaged file is made afresh the next time."""
        with suppress(OSError):
            self._path.unlink()
        return self._open(":memory:")


def _catch_up(database: sqlite3.Connection, log: TileLog, request_of: Callable[[Entry], str | None]) -> Head:
    database.executescript(_SCHEMA)
    head = log.head()
    if database.execute("SELECT size, root FROM head").fetchone() == (head.size, head.checkpoint.root):
        return head
    database.execute("BEGIN IMMEDIATE")
    # Another process may have gone further while this one waited for the database.
    head = log.head()
    size, root = database.execute("SELECT size, root FROM head").fetchone() or (0, None)
    if not 0 < size <= head.size or head.tiles.subtree(0, size) != root:
        database.execute("DELETE FROM entries")
        size = 0
    entries = (shaped(Entry, content, "a log entry") for content in head.tiles.entries(size))
    database.executemany(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((n, e.type, e.kind, e.id, e.about, e.object, request_of(e)) for n, e in enumerate(entries, size)),
    )
    database.execute("DELETE FROM head")
    database.execute("INSERT INTO head VALUES (?, ?)", (head.size, head.checkpoint.root))
    database.execute("COMMIT")
    return head
