"""File a private run in the public ledger, as the same record with the same id."""

from collections.abc import Collection
from dataclasses import dataclass

from reperform.ledger.catalog import Filed
from reperform.ledger.checking import check_family
from reperform.ledger.exporting import Contents, accompanying, contents_of
from reperform.ledger.family import below, family
from reperform.ledger.home import Home
from reperform.ledger.ledger import Ledger
from reperform.ledger.private import (
    carry,
    held_among,
    ledger_holding,
    private_ledger_if_any,
    require_public,
)
from reperform.ledger.withholding import Part
from reperform.verify.evidence import Records
from reperform.verify.records.header import Header, Judged
from reperform.verify.records.record import Record


@dataclass(frozen=True)
class Release:
    """`filed` is all in `source` that goes with the run, `new` what of it is not public yet.

    A bundle holds every earlier revision and every comment, so none of those can be left behind.
    `later` are the revisions that stay private.
    """

    source: Ledger
    public: Ledger
    run: Record[Header]
    filed: list[Filed]
    new: list[Record[Header]]
    later: list[Record[Judged]]

    def contents(self, withhold: Collection[Part] = ()) -> Contents:
        """What the run's bundle will hold once it is released."""
        records = self.source.records(item.entry for item in self.filed)
        with self.public.catalog() as catalog:
            known = family(catalog, records.root_of(self.run).id)
            records += self.public.records(item.entry for item in known)
            records += self.public.records(item.entry for item in accompanying(self.public, catalog, records))
        return contents_of([self.public, self.source], records, withhold)

    def carry_out(self) -> None:
        """One append makes it happen, so after a crash it is whole or absent, and can be asked for again."""
        self.public.require_writable()
        if self.source is not self.public:
            # Nothing can be taken out of the public ledger, so nothing damaged may enter it.
            check_family(self.source, [item.entry for item in self.filed])
            contents_of([self.source], self.source.records(item.entry for item in self.filed))
            carry(self.source, self.filed, self.public)


def plan_release(home: Home, name: str) -> Release:
    """Of the run that this record is, or is about. Nothing is written."""
    public = Ledger(home)
    require_public(public, "released into")
    named, records = ledger_holding(home, name).concerning(name)
    run = records.judged_of(named) or named
    source = private_ledger_if_any(public)
    if source is None or not held_among(source, [run.id]):
        return Release(public, public, run, _up_to(public, run.id)[0], [], [])
    filed, later = _up_to(source, run.id)
    going, staying = (source.records(item.entry for item in each) for each in (filed, later))
    released = held_among(public, [*going.by_id, *staying.by_id])
    new = [record for record in going.by_id.values() if record.id not in released]
    return Release(source, public, run, filed, new, [r for r in staying.of(Judged) if r.id not in released])


def _up_to(ledger: Ledger, run_id: str) -> tuple[list[Filed], list[Filed]]:
    """What goes with a run, and the rest of its family."""
    with ledger.catalog() as catalog:
        members = family(catalog, run_id)
        records = ledger.records(item.entry for item in members)
        line = _line_of(records, run_id)
        others = {r.id for r in records.of(Judged) if r.id not in line}
        staying = set(below(catalog, (item for item in members if item.entry.id in others)))
        going = [item for item in members if item not in staying]
        going += accompanying(ledger, catalog, ledger.records(item.entry for item in going))
    return sorted(set(going), key=lambda item: item.position), sorted(staying, key=lambda item: item.position)


def _line_of(records: Records, record_id: str | None) -> set[str]:
    line = set()
    while record_id in records.by_id and record_id is not None:
        line.add(record_id)
        record_id = records.by_id[record_id].body.previous
    return line
