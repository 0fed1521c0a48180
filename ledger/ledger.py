"""A ledger: a folder of objects, one log that names the records among them, and a derived index."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing
from typing import IO

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from filelock import FileLock

from reperform.ledger.catalog import Catalog, Filed
from reperform.ledger.files import make_folder, write_durably
from reperform.ledger.home import Home
from reperform.ledger.log import TileLog
from reperform.ledger.store import Store
from reperform.standards.errors import InputError, IntegrityError, SetupError
from reperform.standards.model import Count, Model
from reperform.verify.canonical import canonical, sha256, shaped
from reperform.verify.checkpoint import NoteKey
from reperform.verify.evidence import Objects, Records, Withheld
from reperform.verify.records.header import Header, Log
from reperform.verify.records.listing import Entry
from reperform.verify.records.record import Provenance, Record, open_provenance, open_record
from reperform.verify.records.run import Run

FORMAT = 1


class _Description(Model):
    format: Count
    log: Log


class Ledger:
    def __init__(self, home: Home) -> None:
        self.home, self.folder, self.limits = home, home.ledger_folder, home.limits
        if not (self.folder / "ledger.json").exists():
            self._create()
        description = shaped(_Description, (self.folder / "ledger.json").read_bytes(), "ledger.json")
        if description.format != FORMAT:
            raise SetupError(
                f"the ledger at {self.folder} has format {description.format}", "upgrade Reperform"
            )
        self.identity = description.log
        self.log = TileLog(self.folder, description.log.note_key)
        self.store = Store(self.folder / "objects")
        self.objects = Objects(self._open_object, self.limits)
        self.index_folder = self.folder / "index"

    def log_key(self) -> Ed25519PrivateKey:
        key = self.home.load_key(_key_name(self.log.key.raw))
        if key is None:
            raise SetupError(
                f"the ledger at {self.folder} belongs to another installation, so it can only be read",
                "set REPERFORM_HOME to the home that made it, or REPERFORM_LEDGER to a new folder",
            )
        return key

    def require_writable(self) -> None:
        """Asked before long work, which would otherwise be lost."""
        self.log_key()
        if not os.access(self.folder, os.W_OK):
            raise SetupError(
                f"the ledger at {self.folder} is read-only", "set REPERFORM_LEDGER to a writable folder"
            )

    def catalog(self) -> AbstractContextManager[Catalog]:
        return closing(Catalog(self.index_folder / "catalog.sqlite", self.log, self._request_of))

    def file(self, signed: Sequence[Record[Header] | Provenance]) -> list[Entry]:
        """Append those that are new, all or none. The objects that they pin must be stored already."""
        key = self.log_key()
        with FileLock(self.folder / ".lock"), self.catalog() as catalog:
            new = {}
            for item in signed:
                known = [filed.entry.object for filed in catalog.with_id(item.id)]
                if not known:
                    new[item.id] = item.entry
                if known in ([], [item.entry.object]):
                    self.store.put_bytes(item.envelope)
            self.log.append([canonical(entry) for entry in new.values()], key)
        return list(new.values())

    def record(self, entry: Entry) -> Record[Header]:
        return open_record(self.store.read(entry.object), f"record {entry.id[:12]}", self.limits)

    def provenance(self, entry: Entry) -> Provenance:
        return open_provenance(self.store.read(entry.object), f"attestation {entry.id[:12]}", self.limits)

    def records(self, entries: Iterable[Entry]) -> Records:
        listed = list(entries)
        return Records(
            [self.record(entry) for entry in listed if entry.type == "record"],
            [self.provenance(entry) for entry in listed if entry.type == "provenance"],
        )

    def concerning(self, name: str) -> tuple[Record[Header], Records]:
        """The record with this id or abbreviation, and everything about its run."""
        with self.catalog() as catalog:
            entry = find(catalog, name)
            records = self.records(filed.entry for filed in family(catalog, entry))
        return records.by_id[entry.id], records

    def _open_object(self, digest: str) -> IO[bytes]:
        if digest not in self.store:
            raise Withheld(digest)
        if not self.store.holds_intact(digest):
            raise IntegrityError(f"the ledger's object {digest} is damaged", "run `reperform audit`")
        return self.store.path(digest).open("rb")

    def _request_of(self, entry: Entry) -> str | None:
        try:
            body = self.record(entry).body if (entry.type, entry.kind) == ("record", "run") else None
        except IntegrityError:
            # One damaged record must not shut the ledger, or no import could restore it.
            return None
        return body.request if isinstance(body, Run) else None

    def _create(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise SetupError(f"the ledger {self.folder} is not a folder", "set REPERFORM_LEDGER to a folder")
        if self.home.folder.is_relative_to(self.folder):
            raise SetupError(
                "the ledger would hold the home's private keys", "give REPERFORM_LEDGER its own folder"
            )
        make_folder(self.folder)
        with FileLock(self.folder / ".lock"):
            if (self.folder / "ledger.json").exists():
                return
            if any(
                not path.name.startswith(".") and path.name != "checkpoint" for path in self.folder.iterdir()
            ):
                raise SetupError(
                    f"{self.folder} is not empty, and has no ledger.json",
                    "set REPERFORM_LEDGER to a ledger or a new folder",
                )
            private = Ed25519PrivateKey.generate()
            raw = private.public_key().public_bytes_raw()
            key = NoteKey(f"reperform/{sha256(raw)[:16]}", raw)
            self.home.save_key(_key_name(raw), private)
            TileLog(self.folder, key).start(private)
            description = _Description(format=FORMAT, log=Log(origin=key.name, key=str(key)))
            write_durably(self.folder / "ledger.json", canonical(description))


def find(catalog: Catalog, name: str) -> Entry:
    start = name.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", start):
        raise InputError(
            f"{name!r} is not a record's id", "give at least four hex digits from `reperform list`"
        )
    found = [filed.entry for filed in catalog.with_id(start) if filed.entry.type == "record"]
    if not found:
        raise InputError(f"this ledger has no record {start}", "see `reperform list`")
    if len(found) > 1:
        raise InputError(f"{start} could be {' or '.join(e.id[:12] for e in found)}", "give more digits")
    return found[0]


def family(catalog: Catalog, entry: Entry) -> list[Filed]:
    """The run that an entry concerns, every record about that run, and the provenance of them all."""
    root = entry.about or entry.id
    direct = [*catalog.with_id(root), *catalog.about(root)]
    comments = [filed for filed in direct if filed.entry.type == "record" and filed.entry.id != root]
    attested = [
        f for comment in comments for f in catalog.about(comment.entry.id) if f.entry.type == "provenance"
    ]
    return sorted([*direct, *attested], key=lambda filed: filed.position)


def _key_name(raw: bytes) -> str:
    return f"log-{sha256(raw)[:16]}"
