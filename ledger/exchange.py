"""Carry records out of a ledger and into one, as bundles."""

import stat
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from reperform.ledger.files import chunks_of, open_given, replacing
from reperform.ledger.ledger import Ledger, family, find
from reperform.ledger.signing import sign
from reperform.standards.errors import InputError, IntegrityError, LimitError
from reperform.standards.limits import Limits, format_size
from reperform.verify.bundle import Bundle, inspect
from reperform.verify.canonical import canonical, sha256
from reperform.verify.evidence import Records
from reperform.verify.merkle import inclusion_proof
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


def export_bundle(ledger: Ledger, name: str, destination: Path, *, thin: bool = False) -> Listing:
    check_destination(ledger, destination)
    key = ledger.log_key()
    with ledger.catalog() as catalog:
        main, head = find(catalog, name), catalog.head
        filed = family(catalog, main)
    records = ledger.records(item.entry for item in filed)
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
    if destination.resolve().is_relative_to(ledger.folder):
        raise InputError(f"{destination} is inside the ledger", "write it somewhere else")
    if not next(folder for folder in destination.resolve().parents if folder.exists()).is_dir():
        raise InputError(f"{destination.parent} is not a folder", "check the path")


@contextmanager
def intact_bundle(path: Path, limits: Limits) -> Iterator[Bundle]:
    with open_given(path) as file:
        try:
            inspection = inspect(file, limits)
        except InputError as error:
            raise InputError(f"{path}: {error.cause}", error.remedy) from None
        yield inspection.require_intact(str(path))


def import_bundle(ledger: Ledger, bundle: Bundle) -> list[Entry]:
    """File what is new, and return it."""
    ledger.log_key()
    if bundle.standard is None:
        raise InputError(f"this version cannot read {bundle.main.title}", "upgrade Reperform")
    for name, member in bundle.listing.members.items():
        if name == object_member(member.digest):
            with bundle.objects.open(member.digest) as content:
                ledger.store.put(member.digest, chunks_of(content))
    records = bundle.records
    attested = [p for p in records.provenance if p.identity in records.by_id[p.about].body.signers]
    runs_first = sorted(
        records.by_id.values(), key=lambda record: (record.body.about is not None, record.body.time)
    )
    return ledger.file([*runs_first, *attested])


def _withheld(ledger: Ledger, records: Records, thin: bool) -> set[str]:
    optional: set[str] = set()
    needed: set[str] = set()
    for record in records.by_id.values():
        body = record.body
        optional |= body.withholdable
        needed |= {pin.digest for pin in body.objects} - body.withholdable
        for pin in body.objects:
            # Only a record that came in a thin bundle has an excuse for a missing file.
            if body.log == ledger.identity and not thin and pin.digest not in ledger.store:
                raise IntegrityError(f"the ledger's object {pin.digest} is missing", "run `reperform audit`")
    return {digest for digest in optional - needed if thin or digest not in ledger.store}


def _add(archive: zipfile.ZipFile, name: str, size: int, chunks: Iterable[bytes]) -> None:
    member = zipfile.ZipInfo(name)
    member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, size
    member.external_attr = (stat.S_IFREG | 0o644) << 16
    with archive.open(member, "w") as content:
        for chunk in chunks:
            content.write(chunk)
