"""What a bundle says of itself: its members, and the proofs that its records are in the log."""

from typing import Literal

from reperform.standards.model import Count, Digest, Model
from reperform.verify.records.header import Header, Subject, Word, record_subject

LISTING = "listing.dsse.json"
CHECKPOINT = "checkpoint"
PROOFS = "proofs.json"


class Entry(Model):
    """A leaf of the log. `object` is the digest of the envelope, and `id` that of its statement."""

    type: Literal["record", "provenance"]
    kind: Word
    id: Digest
    about: Digest | None
    object: Digest

    @property
    def member(self) -> str:
        return f"{'records' if self.type == 'record' else 'provenance'}/{self.id}.dsse.json"


def object_member(digest: str) -> str:
    return f"objects/{digest}"


class Inclusion(Model):
    entry: Entry
    index: Count
    path: tuple[Digest, ...]


class Proofs(Model):
    inclusions: tuple[Inclusion, ...]


class Member(Model):
    digest: Digest
    size: Count


class Listing(Header):
    about: Digest
    members: dict[str, Member]
    records: tuple[Digest, ...]
    withheld: tuple[Digest, ...]

    @property
    def subject(self) -> Subject:
        return record_subject(self.about)
