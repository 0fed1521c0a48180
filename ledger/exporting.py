"""Carry records out of a ledger, as a bundle."""

import stat
import zipfile
from collections.abc import Iterable
from pathlib import Path

from reperform.ledger.catalog import Catalog, Filed
from reperform.ledger.family import cited_by, family, find, key_changes, signed_standards
from reperform.ledger.files import replacing
from reperform.ledger.ledger import Ledger
from reperform.ledger.log import Head
from reperform.ledger.signing import sign
from reperform.standards.errors import InputError, IntegrityError, LimitError
from reperform.standards.limits import format_size
from reperform.verify.canonical import canonical, sha256
from reperform.verify.evidence import Records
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
