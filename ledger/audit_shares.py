"""The shares of an audit. Each is done by itself, in any process."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from reperform.ledger.catalog import Catalog, Filed
from reperform.ledger.cataloguing import kept_entries
from reperform.ledger.checking import check_family
from reperform.ledger.family import below, parent_of, root_of
from reperform.ledger.home import Home
from reperform.ledger.index.tables import Row
from reperform.ledger.ledger import Ledger
from reperform.ledger.private import home_log
from reperform.ledger.store import Store
from reperform.standards.errors import IntegrityError
from reperform.standards.standard import Standard
from reperform.verify.canonical import parse_canonical
from reperform.verify.evidence import Objects, Withheld
from reperform.verify.records.header import Header
from reperform.verify.records.listing import Entry
from reperform.verify.records.provenance import Provenance
from reperform.verify.records.record import Record
from reperform.verify.records.run import Run

REINDEX = "run `reperform reindex`"
_WRONG_CATALOGUE = f"the index's catalogue is wrong; {REINDEX}"


@dataclass(frozen=True)
class Scope:
    """A ledger as of one checkpoint, with the audit's own catalogue of it. The index reaches `indexed` entries."""

    home: Home
    folder: Path
    catalog: Path
    checkpoint: bytes
    objects_intact: bool = False
    indexed: int = 0


@dataclass
class Share:
    """`rows` are what the index must hold, each with its entry's position, or None if they cannot be told."""

    records: int = 0
    objects: int = 0
    withheld: int = 0
    problems: list[str] = field(default_factory=list)
    lost: set[str] = field(default_factory=set)
    rows: list[tuple[int, str, Row]] | None = None

    def lose(self, digest: str, how: str) -> None:
        self.lost.add(digest)
        self.problems.append(f"the ledger's object {digest} is {how}")


def check_objects(scope: Scope, shelves: Iterable[str]) -> Share:
    share, store = Share(), Store(scope.folder / "objects")
    for digest in (digest for shelf in shelves for digest in store.on_shelf(shelf)):
        share.objects += 1
        if not store.holds_intact(digest):
            share.lose(digest, "damaged")
    return share


def check_records(scope: Scope, span: range) -> Share:
    """Each family whose first record is in the span, and what the catalogue and index say of the span."""
    with closing(_Audited(scope)) as ledger, ledger.catalog() as catalog:
        share, reached = Share(rows=[]), set[int]()
        listed, kept = catalog.since(span.start, len(span)), kept_entries(ledger.catalog_file, span)
        if kept is None or any(entry != filed.entry for (entry, _), filed in zip(kept, listed, strict=False)):
            share.problems.append(_WRONG_CATALOGUE)
        requests = {entry.id: request for entry, request in kept or () if request is not None}
        for filed, leaf in zip(listed, catalog.head.tiles.entries(span.start), strict=False):
            share.records += filed.entry.type == "record"
            try:
                parse_canonical(leaf, "a log entry")
                if parent_of(filed.entry) is None:
                    family = below(catalog, [filed])
                    reached.update(member.position for member in family)
                    _check_family(ledger, [member.entry for member in family], share)
                elif filed.position not in reached and _is_adrift(catalog, filed.entry):
                    raise IntegrityError(
                        f"the entry {filed.entry.id[:12]} is about a record that is not in the log"
                    )
                if filed.entry.id in requests:
                    run = ledger.record(filed.entry).of(Run)
                    share.problems += [_WRONG_CATALOGUE] * bool(run and run.body.request != requests[run.id])
                if filed.position < scope.indexed:
                    _derive_rows(ledger, filed, share)
            except IntegrityError as error:
                share.problems.append(error.cause)
                share.rows = None
        return share


def _is_adrift(catalog: Catalog, entry: Entry) -> bool:
    parent = catalog.with_id(entry.about or "")
    root = catalog.with_id(root_of(catalog, entry.id))
    return not (parent and parent[0].entry.type == "record" and root and parent_of(root[0].entry) is None)


def _check_family(ledger: "_Audited", entries: list[Entry], share: Share) -> None:
    ledger.forget()
    for entry in entries:
        # `check_family` stops at the first that is lost, and a repair needs them all.
        if entry.object not in ledger.store:
            share.lose(entry.object, "missing")
        elif entry.type == "record":
            with suppress(IntegrityError):
                _count_absent_files(ledger, ledger.record(entry), share)
    check_family(ledger, entries)


def _count_absent_files(ledger: Ledger, record: Record[Header], share: Share) -> None:
    for pin in (pin for pin in record.body.objects if pin.digest not in ledger.store):
        if record.body.log != home_log(ledger) and pin.digest in record.body.withholdable:
            share.withheld += 1
        else:
            share.lose(pin.digest, f"missing ({pin.role} of {record.title})")


def _derive_rows(ledger: Ledger, filed: Filed, share: Share) -> None:
    from reperform.ledger.index.rows import rows_of

    try:
        rows = [(filed.position, *row) for row in rows_of(ledger, filed.position, filed.entry)]
    except Withheld:
        share.rows = None
    else:
        if share.rows is not None:
            share.rows += rows


@dataclass(frozen=True)
class _Objects(Objects):
    """Most runs have one of a few standards, which several checks read."""

    standards: dict[str, Standard] = field(default_factory=dict)

    def standard(self, digest: str) -> Standard:
        if digest not in self.standards:
            self.standards[digest] = super().standard(digest)
        return self.standards[digest]


class _Audited(Ledger):
    """Hashes no object that the audit has hashed, and opens the envelopes of the family in hand only once."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope.home, scope.folder)
        head = self.log.head_at(scope.checkpoint)
        self._intact, self._catalog = (
            scope.objects_intact,
            Catalog(scope.catalog, lambda: head, self.request_of),
        )
        self._records: dict[str, Record[Header]] = {}
        self._provenance: dict[str, Provenance] = {}
        self.objects = _Objects(self._open_object, self.limits)

    def close(self) -> None:
        self._catalog.close()

    def forget(self) -> None:
        self._records.clear()
        self._provenance.clear()

    def catalog(self) -> AbstractContextManager[Catalog]:
        return nullcontext(self._catalog)

    def record(self, entry: Entry) -> Record[Header]:
        if entry.object not in self._records:
            self._records[entry.object] = super().record(entry)
        return self._records[entry.object]

    def provenance(self, entry: Entry) -> Provenance:
        # One Sigstore bundle may attest several records.
        if (name := f"{entry.kind} {entry.about} {entry.object}") not in self._provenance:
            self._provenance[name] = super().provenance(entry)
        return self._provenance[name]

    def _open_object(self, digest: str) -> IO[bytes]:
        if not self._intact:
            return super()._open_object(digest)
        try:
            return self.store.open_unchecked(digest)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise Withheld(digest) from None
