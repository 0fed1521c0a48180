"""Carry records out of a ledger and into one, as bundles."""

import stat
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reperform.ledger.files import chunks_of, open_given, replacing
from reperform.ledger.ledger import Ledger, family, find
from reperform.ledger.signing import sign
from reperform.standards.errors import InputError, IntegrityError, LimitError, NotIntact
from reperform.standards.limits import Limits, format_size
from reperform.verify.bundle import Bundle, inspect
from reperform.verify.canonical import canonical, sha256
from reperform.verify.checks.content import check_content
from reperform.verify.evidence import Objects, Records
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

_WHOLE = "ask for the whole bundle, made without --thin"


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
    ours = (ledger.folder, *(ledger.home.folder / name for name in ("keys", "trust.toml", "settings.toml")))
    if any(map(destination.resolve().is_relative_to, ours)):
        raise InputError(
            f"{destination} is among the ledger's or the home's own files", "write it somewhere else"
        )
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
    ledger.require_writable()
    if bundle.standard is None:
        raise InputError(f"this version cannot read {bundle.main.title}", "upgrade Reperform")
    if bundle.listing.withheld:
        _check_against_what_is_held(ledger, bundle)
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
    member.external_attr = (stat.S_IFREG | 0o644) << 16
    with archive.open(member, "w") as content:
        for chunk in chunks:
            content.write(chunk)
