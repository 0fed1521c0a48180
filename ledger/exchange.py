"""Carry records out of a ledger and into one, as bundles."""

import re
import stat
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reperform.ledger.catalog import Catalog, Filed
from reperform.ledger.family import cited_by, family, find, key_changes, signed_standards
from reperform.ledger.files import chunks_of, replacing
from reperform.ledger.ledger import Ledger
from reperform.ledger.log import Head
from reperform.ledger.signing import sign
from reperform.ledger.site import opened
from reperform.standards.errors import InputError, IntegrityError, LimitError, NotIntact
from reperform.standards.limits import Limits, format_size
from reperform.standards.text import without_credentials
from reperform.verify.bundle import Bundle, inspect
from reperform.verify.canonical import canonical, sha256
from reperform.verify.checks.content import check_content
from reperform.verify.evidence import Objects, Records
from reperform.verify.merkle import inclusion_proof
from reperform.verify.records.header import Judged
from reperform.verify.records.listing import (
    CHECKPOINT,
    LISTING,
    PROOFS,
    Entry,
    Inclusion,
    Listing,
    Member,
    Proofs,
    object_member,
)
from reperform.verify.trust import joined

_WHOLE = "ask for the whole bundle, made without --thin"


def export_bundle(ledger: Ledger, name: str, destination: Path, *, thin: bool = False) -> Listing:
    check_destination(ledger, destination)
    with ledger.catalog() as catalog:
        main = find(catalog, name)
        filed = bearing_on(ledger, catalog, family(catalog, main.id))
        return write_bundle(ledger, catalog.head, main, filed, destination, thin=thin)


def bearing_on(ledger: Ledger, catalog: Catalog, members: list[Filed]) -> list[Filed]:
    """A family, with what it cites, the signatures of its standards, and what became of its signers' keys."""
    records = ledger.records(filed.entry for filed in members)
    digests = {run.body.standard for run in records.of(Judged)}
    # A signature adds nothing to a standard that names nobody, and anybody could add one to every bundle.
    naming = [d for d in digests if (terms := ledger.objects.standard(d).terms).graders or terms.parties]
    members = [*members, *cited_by(catalog, records), *signed_standards(catalog, naming)]
    keys = {ledger.provenance(f.entry).signer.id for f in members if f.entry.type == "provenance"}
    known = key_changes(catalog)
    changes = ledger.records(filed.entry for filed in known).key_changes()
    lines = joined(change.body.keys for change in changes)
    wanted = {change.id for change in changes if lines[change.body.identity] & keys}
    members += [filed for filed in known if wanted & {filed.entry.id, filed.entry.about}]
    return sorted(set(members), key=lambda filed: filed.position)


def write_bundle(
    ledger: Ledger, head: Head, main: Entry, filed: list[Filed], destination: Path, *, thin: bool = False
) -> Listing:
    key, records = ledger.log_key(), ledger.records(item.entry for item in filed)
    inclusions = tuple(
        Inclusion(
            entry=item.entry,
            index=item.position,
            path=tuple(node.hex() for node in inclusion_proof(item.position, head.size, head.tiles.subtree)),
        )
        for item in filed
    )
    small = {CHECKPOINT: head.note, PROOFS: canonical(Proofs(inclusions=inclusions))}
    small |= {item.entry.member: ledger.store.read(item.entry.object) for item in filed}
    sizes = {pin.digest: pin.size for record in records.by_id.values() for pin in record.body.objects}
    withheld = _withheld(ledger, records, thin)
    objects = {digest: size for digest, size in sorted(sizes.items()) if digest not in withheld}
    members = {name: Member(digest=sha256(content), size=len(content)) for name, content in small.items()}
    members |= {object_member(digest): Member(digest=digest, size=size) for digest, size in objects.items()}
    if sum(member.size for member in members.values()) > ledger.limits.bundle:
        raise LimitError("the bundle", "bundle", format_size(ledger.limits.bundle))
    listing = sign(
        ledger,
        Listing,
        key,
        signers=(),
        objects=(),
        about=main.id,
        members=members,
        records=tuple(sorted(records.by_id)),
        withheld=tuple(sorted(withheld)),
    )
    with replacing(destination) as file, zipfile.ZipFile(file, "w") as archive:
        for member, content in {LISTING: listing.envelope, **small}.items():
            _add(archive, member, len(content), [content])
        for digest, size in objects.items():
            _add(archive, object_member(digest), size, ledger.store.chunks(digest))
    return listing.body


def check_destination(ledger: Ledger, destination: Path) -> None:
    """Called before long work too, so that a mistyped path does not waste it."""
    if destination.exists() and not destination.is_file():
        raise InputError(f"{destination} is not a file", "name a file to write, such as run.zip")
    ours = (
        ledger.folder,
        *(ledger.home.folder / name for name in ("keys", "mirrors", "trust.toml", "settings.toml")),
    )
    if any(map(destination.resolve().is_relative_to, ours)):
        raise InputError(
            f"{destination} is among the ledger's or the home's own files", "write it somewhere else"
        )
    if not next(folder for folder in destination.resolve().parents if folder.exists()).is_dir():
        raise InputError(f"{destination.parent} is not a folder", "check the path")


@contextmanager
def intact_bundle(address: str | Path, limits: Limits) -> Iterator[Bundle]:
    shown = without_credentials(str(address))
    with opened(str(address), limits.bundle) as file:
        try:
            inspection = inspect(file, limits)
        except InputError as error:
            raise InputError(f"{shown}: {error.cause}", error.remedy) from None
        yield inspection.require_intact(shown)


def import_bundle(ledger: Ledger, bundle: Bundle, only: Collection[str] | None = None) -> list[Entry]:
    """File what is new, and return it. The ledger must hold whatever the records in `only` are about."""
    ledger.require_writable()
    if not (bundle.judged or bundle.main).checkable:
        raise InputError(f"this version cannot read {bundle.main.title}", "upgrade Reperform")
    # The index reads the standard of every run, also of one under rules that this version lacks.
    for run in bundle.records.of(Judged):
        bundle.objects.standard(run.body.standard)
    if bundle.listing.withheld:
        _check_against_what_is_held(ledger, bundle)
    chosen = [record for record in bundle.records.by_id.values() if only is None or record.id in only]
    for digest in sorted({pin.digest for record in chosen for pin in record.body.objects}):
        if object_member(digest) in bundle.listing.members:
            with bundle.objects.open(digest) as content:
                ledger.store.put(digest, chunks_of(content))
    in_order = sorted(chosen, key=lambda record: (record.body.about is not None, record.body.time))
    return ledger.file([*in_order, *(p for record in chosen for p in bundle.records.provenance_of(record))])


def filed_id(ledger: Ledger, name: str) -> str:
    """An id as it is, or else the id of a bundle's record, which is imported."""
    if re.fullmatch(r"\s*[0-9a-fA-F]{4,64}\s*", name):
        return name
    with intact_bundle(name, ledger.limits) as bundle:
        import_bundle(ledger, bundle)
    return bundle.main.id


def _check_against_what_is_held(ledger: Ledger, bundle: Bundle) -> None:
    """Nothing can be taken out of a ledger, so a thin bundle must not put in what an audit would then fail."""

    def open_either(digest: str) -> IO[bytes]:
        return (ledger if digest in bundle.listing.withheld else bundle).objects.open(digest)

    for record in bundle.records.by_id.values():
        for pin in (pin for pin in record.body.objects if pin.digest in bundle.listing.withheld):
            held = ledger.store.path(pin.digest).stat().st_size if pin.digest in ledger.store else None
            if held != pin.size and (held is not None or record.body.log == ledger.identity):
                raise NotIntact(f"{record.title} withholds a file that is not as this ledger has it", _WHOLE)
    for outcome in check_content(bundle.records, Objects(open_either, ledger.limits)):
        if outcome.result == "failed":
            raise NotIntact(f"{bundle.main.title} is not intact: {outcome.name}: {outcome.detail}", _WHOLE)


def _withheld(ledger: Ledger, records: Records, thin: bool) -> set[str]:
    optional: set[str] = set()
    needed: set[str] = set()
    private: set[str] = set()
    for record in records.by_id.values():
        body = record.body
        private |= {pin.digest for pin in body.objects if pin.private} & body.withholdable
        optional |= body.withholdable
        needed |= {pin.digest for pin in body.objects} - body.withholdable
        for pin in body.objects:
            # Only a record that came in a thin bundle has an excuse for a missing file.
            if body.log == ledger.identity and not thin and pin.digest not in ledger.store:
                raise IntegrityError(f"the ledger's object {pin.digest} is missing", "run `reperform audit`")
    return {digest for digest in optional - needed if thin or digest in private or digest not in ledger.store}


def _add(archive: zipfile.ZipFile, name: str, size: int, chunks: Iterable[bytes]) -> None:
    member = zipfile.ZipInfo(name)
    member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, size
    # As made on Unix, wherever it is made.
    member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o644) << 16
    with archive.open(member, "w") as content:
        for chunk in chunks:
            content.write(chunk)
