"""Check a whole ledger from its bytes, trusting neither its index nor its catalogue."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from reperform.ledger.index.rows import TABLES
from reperform.ledger.index.segments import LAYOUT, connect, covering, scan, write_segment
from reperform.ledger.ledger import Ledger
from reperform.ledger.log import Head
from reperform.standards.errors import IntegrityError
from reperform.verify.bundle import require_needs_are_pinned
from reperform.verify.canonical import parse_model
from reperform.verify.checks.content import check_content
from reperform.verify.checks.outcome import require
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
            _check_family(ledger, family, result)
        except IntegrityError as error:
            result.problems.append(error.cause)
    if result.ok:
        progress("checking the index")
        _check_index(ledger, head, result)
        with ledger.catalog() as catalog:
            if [filed.entry for filed in catalog.everything()[: head.size]] != entries:
                result.problems.append("the index's catalogue is wrong; run `reperform reindex`")
    result.problems = list(dict.fromkeys(result.problems))
    return result


def _families(entries: list[Entry], result: Audit) -> list[list[Entry]]:
    roots = {entry.id: entry.about or entry.id for entry in entries if entry.type == "record"}
    result.records = len(roots)
    families: dict[str, list[Entry]] = {}
    for entry in entries:
        root = roots.get(entry.id if entry.type == "record" else entry.about or "")
        if root is None:
            result.problems.append(
                f"the attestation {entry.id[:12]} is about a record that is not in the log"
            )
        else:
            families.setdefault(root, []).append(entry)
    return list(families.values())


def _check_family(ledger: Ledger, entries: list[Entry], result: Audit) -> None:
    records = ledger.records(entries)
    derived = {record.entry for record in records.by_id.values()} | {p.entry for p in records.provenance}
    for entry in entries:
        require(entry in derived, f"the log's entry for {entry.id[:12]} does not describe its envelope")
    for attestation in records.provenance:
        record = records.by_id[attestation.about]
        require(attestation.identity in record.body.signers, f"{record.title} is attested by a stranger")
    for record in records.by_id.values():
        require_needs_are_pinned(record)
        excused = record.body.withholdable if record.body.log != ledger.identity else set()
        for pin in record.body.objects:
            if pin.digest in ledger.store:
                continue
            if pin.digest in excused:
                result.withheld += 1
            else:
                result.problems.append(
                    f"the ledger's object {pin.digest} is missing ({pin.role} of {record.title})"
                )
    for outcome in check_content(records, ledger.objects):
        if outcome.result == "failed":
            result.problems.append(outcome.detail)


def _check_index(ledger: Ledger, head: Head, result: Audit) -> None:
    for segment in covering(ledger.index_folder / LAYOUT, head):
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
