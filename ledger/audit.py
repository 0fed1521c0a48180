"""Check a whole ledger from its bytes, trusting neither its index nor its catalogue."""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from reperform.ledger.checking import check_family
from reperform.ledger.family import parent_of
from reperform.ledger.index.segments import connect, covering, folder_of, scan, write_segment
from reperform.ledger.index.tables import TABLES
from reperform.ledger.ledger import Ledger
from reperform.ledger.log import Head
from reperform.ledger.private import home_log
from reperform.standards.errors import IntegrityError
from reperform.verify.canonical import parse_model
from reperform.verify.records.listing import Entry


@dataclass
class Audit:
    entries: int = 0
    records: int = 0
    objects: int = 0
    withheld: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems


def audit(ledger: Ledger, progress: Callable[[str], None]) -> Audit:
    result = Audit()
    try:
        head = ledger.log.head()
        head.tiles.check()
        entries = [parse_model(Entry, content, "a log entry") for content in head.tiles.entries()]
    except IntegrityError as error:
        result.problems.append(error.cause)
        return result
    result.entries = len(entries)
    progress(f"checking the objects of {len(entries):,} log entries")
    for path in sorted(ledger.store.folder.glob("??/" + "[0-9a-f]" * 64)):
        result.objects += 1
        if not ledger.store.holds_intact(path.name):
            result.problems.append(f"the ledger's object {path.name} is damaged")
    progress("checking records")
    for family in _families(entries, result):
        try:
            _count_absent_files(ledger, family, result)
            check_family(ledger, family)
        except IntegrityError as error:
            result.problems.append(error.cause)
    if result.ok:
        progress("checking the index")
        _check_index(ledger, head, result)
        with ledger.catalog() as catalog:
            if [filed.entry for filed in catalog.since(0)[: head.size]] != entries:
                result.problems.append("the index's catalogue is wrong; run `reperform reindex`")
    result.problems = list(dict.fromkeys(result.problems))
    return result


def _families(entries: list[Entry], result: Audit) -> list[list[Entry]]:
    records = {entry.id: entry for entry in entries if entry.type == "record"}
    result.records = len(records)
    by_parent: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_parent[parent_of(entry)].append(entry)
    families = [[first] for first in by_parent.pop(None, ())]
    for members in families:
        for entry in members:
            members.extend(by_parent.pop(entry.id, ()) if entry.type == "record" else ())
    for entry in (entry for orphans in by_parent.values() for entry in orphans):
        result.problems.append(f"the entry {entry.id[:12]} is about a record that is not in the log")
    return families


def _count_absent_files(ledger: Ledger, entries: list[Entry], result: Audit) -> None:
    for record in (ledger.record(entry) for entry in entries if entry.type == "record"):
        excused = record.body.withholdable if record.body.log != home_log(ledger) else set()
        for pin in (pin for pin in record.body.objects if pin.digest not in ledger.store):
            if pin.digest in excused:
                result.withheld += 1
            else:
                result.problems.append(
                    f"the ledger's object {pin.digest} is missing ({pin.role} of {record.title})"
                )


def _check_index(ledger: Ledger, head: Head, result: Audit) -> None:
    for segment in covering(folder_of(ledger), head):
        with tempfile.TemporaryDirectory() as scratch, connect() as connection:
            derived = write_segment(ledger, head, segment.start, Path(scratch), segment.end)
            pairs = [(scan(table, [segment]), scan(table, [derived])) for table in TABLES]
            try:
                differs = any(
                    connection.execute(
                        f"({kept} EXCEPT ALL {right}) UNION ALL ({right} EXCEPT ALL {kept})"
                    ).fetchone()
                    for kept, right in pairs
                )
            except duckdb.Error:
                differs = segment.folder.exists()
            if differs:
                result.problems.append(
                    f"the index segment {segment.folder.name} is wrong; run `reperform reindex`"
                )
