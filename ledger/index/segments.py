"""Parquet segments over ranges of the log: written when first asked for, and merged as they gather."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from reperform.ledger.files import locked, read_given
from reperform.ledger.index.rows import rows_of
from reperform.ledger.index.tables import TABLES, Row
from reperform.ledger.ledger import Ledger
from reperform.ledger.log import Head
from reperform.verify.canonical import sha256, shaped
from reperform.verify.records.listing import Entry

# Segments in another folder are simply not found. Raise the number when rows change and columns do not.
LAYOUT = f"v1-{sha256(json.dumps(TABLES).encode())[:8]}"


@dataclass(frozen=True)
class Segment:
    folder: Path
    start: int
    end: int

    def table(self, name: str) -> Path:
        return self.folder / f"{name}.parquet"


def folder_of(ledger: Ledger) -> Path:
    """Only provenance that verifies is indexed, so another Sigstore root has another index."""
    config = ledger.home.sigstore_config
    return ledger.index_folder / (f"{LAYOUT}-{sha256(read_given(config))[:12]}" if config else LAYOUT)


def connect() -> duckdb.DuckDBPyConnection:
    offline: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "temp_directory": tempfile.gettempdir() + "/reperform-duckdb",
    }
    return without_progress_bar(duckdb.connect(config=offline))


def without_progress_bar(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    # In a Jupyter that lacks ipywidgets, DuckDB can draw no bar, and refuses even to turn it off.
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    return connection


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def scan(table: str, segments: Sequence[Segment]) -> str:
    """A query for all of a table's rows."""
    if not segments:
        return (
            "SELECT "
            + ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in TABLES[table].items())
            + " LIMIT 0"
        )
    return scan_files(segment.table(table) for segment in segments)


def scan_files(paths: Iterable[Path]) -> str:
    return f"SELECT * FROM read_parquet([{', '.join(map(_path, paths))}], hive_partitioning = false)"


def refresh(ledger: Ledger, spare: Path) -> list[Segment]:
    """Segments that cover the whole log. What a read-only ledger lacks is written under `spare`."""
    folder = folder_of(ledger)
    head = ledger.log.head()
    found = covering(folder, head)
    if _end(found) == head.size:
        return found
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(ledger.index_folder / ".lock"):
            return _extend(ledger, folder)
    except OSError:
        return [*found, write_segment(ledger, head, _end(found), spare)]


def up_to(ledger: Ledger, size: int, spare: Path) -> list[Segment]:
    """Segments that cover just the log's first entries."""
    found = [segment for segment in refresh(ledger, spare) if segment.end <= size]
    if _end(found) < size:
        found.append(write_segment(ledger, ledger.log.head(), _end(found), spare, size))
    return found


def rebuild(ledger: Ledger) -> int:
    """Derive the index afresh from the log, and return how many entries it covers."""
    ledger.index_folder.mkdir(exist_ok=True)
    with locked(ledger.index_folder / ".lock"):
        for old in ledger.index_folder.glob("v*"):
            shutil.rmtree(old)
        (ledger.index_folder / "catalog.sqlite").unlink(missing_ok=True)
        folder_of(ledger).mkdir()
        with ledger.catalog():
            return _end(_extend(ledger, folder_of(ledger)))


def covering(folder: Path, head: Head) -> list[Segment]:
    """The longest segments that follow on from the start. A name ties each to the log that it came from."""
    longest: dict[int, Segment] = {}
    for path in sorted(folder.glob("*")):
        if match := re.fullmatch(r"(\d+)-(\d+)-\w+", path.name):
            segment = Segment(path, int(match[1]), int(match[2]))
            belongs = segment.start < segment.end <= head.size and path.name == _name(
                head, segment.start, segment.end
            )
            if belongs and all(segment.table(table).is_file() for table in TABLES):
                longest[segment.start] = segment
    found: list[Segment] = []
    while _end(found) in longest:
        found.append(longest[_end(found)])
    return found


def write_segment(ledger: Ledger, head: Head, start: int, folder: Path, end: int | None = None) -> Segment:
    end = head.size if end is None else end
    entries = zip(range(start, end), head.tiles.entries(start), strict=False)
    rows = (
        row for n, content in entries for row in rows_of(ledger, n, shaped(Entry, content, "a log entry"))
    )
    with staged(TABLES, rows) as queries:
        return _publish(queries.items(), Segment(folder / _name(head, start, end), start, end))


@contextmanager
def staged(
    tables: Mapping[str, Mapping[str, str]], rows: Iterable[tuple[str, Row]]
) -> Iterator[dict[str, str]]:
    """For each table, a query for its rows. They go through files, since inserting one by one is slow."""
    with tempfile.TemporaryDirectory() as scratch:
        lines = {table: Path(scratch, f"{table}.jsonl") for table in tables}
        with ExitStack() as stack:
            files = {
                table: stack.enter_context(path.open("w", encoding="utf-8")) for table, path in lines.items()
            }
            for table, row in rows:
                files[table].write(json.dumps(row) + "\n")
        queries = {}
        for table, path in lines.items():
            columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in tables[table].items())
            longest = min(max(path.stat().st_size, 1024), 2**28)
            options = (
                f"format = 'newline_delimited', maximum_object_size = {longest}, columns = {{{columns}}}"
            )
            queries[table] = f"SELECT * FROM read_json({_path(path)}, {options})"
        yield queries


def _extend(ledger: Ledger, folder: Path) -> list[Segment]:
    head = ledger.log.head()
    found = covering(folder, head)
    if _end(found) < head.size:
        found.append(write_segment(ledger, head, _end(found), folder))
    # Each kept segment is over twice the size of all after it, so a row is rewritten only log n times.
    keep = next((n for n, s in enumerate(found) if s.end - s.start <= 2 * (head.size - s.end)), len(found))
    if merging := found[keep:]:
        merged = Segment(folder / _name(head, merging[0].start, head.size), merging[0].start, head.size)
        found[keep:] = [_publish(((table, scan(table, merging)) for table in TABLES), merged)]
    for path in set(folder.iterdir()) - {segment.folder for segment in found}:
        shutil.rmtree(path, ignore_errors=True)
    return found


def _publish(queries: Iterable[tuple[str, str]], segment: Segment) -> Segment:
    draft = Segment(segment.folder.with_name(".draft"), segment.start, segment.end)
    for stale in (draft.folder, segment.folder):
        shutil.rmtree(stale, ignore_errors=True)
    draft.folder.mkdir()
    with connect() as connection:
        for table, query in queries:
            connection.execute(
                f"COPY ({query}) TO {literal(draft.table(table))} (FORMAT parquet, COMPRESSION zstd)"
            )
    draft.folder.rename(segment.folder)
    return segment


def _name(head: Head, start: int, end: int) -> str:
    return f"{start:012}-{end:012}-{head.tiles.subtree(0, end).hex()[:16]}"


def _end(segments: Sequence[Segment]) -> int:
    return segments[-1].end if segments else 0


def _path(path: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return literal(re.sub(r"[*?\[]", lambda special: f"[{special[0]}]", str(path)))
