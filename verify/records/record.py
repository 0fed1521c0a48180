"""Open a signed envelope. A Record or Provenance exists only if its signature holds."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from reperform.standards.errors import IntegrityError
from reperform.standards.limits import Limits, format_size
from reperform.standards.model import Model
from reperform.standards.version import RULES
from reperform.verify.canonical import parse_model, sha256, shaped
from reperform.verify.dsse import IN_TOTO, Envelope
from reperform.verify.keys import Identity, from_pem, key_of
from reperform.verify.records.grading import Grading
from reperform.verify.records.header import Header, Statement, predicate_type, record_subject, statement_of
from reperform.verify.records.listing import Entry, Listing
from reperform.verify.records.run import Run

H = TypeVar("H", bound=Header, covariant=True)
K = TypeVar("K", bound=Header)

KINDS: dict[str, type[Run | Grading | Listing]] = {"run": Run, "grading": Grading, "listing": Listing}


@dataclass(frozen=True)
class Record(Generic[H]):
    """`body` is a bare Header when this version does not know the kind."""

    id: str
    kind: str
    body: H
    envelope: bytes

    @property
    def entry(self) -> Entry:
        digest = sha256(self.envelope)
        return Entry(type="record", kind=self.kind, id=self.id, about=self.body.about, object=digest)

    @property
    def title(self) -> str:
        return f"{self.kind} {self.id[:12]}"

    @property
    def checkable(self) -> bool:
        """Whether this version knows the kind of record, and the rules that it was judged under."""
        return isinstance(self.body, Run | Grading) and self.body.rules == RULES

    def of(self, shape: type[K]) -> "Record[K] | None":
        return Record(self.id, self.kind, self.body, self.envelope) if isinstance(self.body, shape) else None


class Attestation(Model):
    identity: Identity


@dataclass(frozen=True)
class Provenance:
    """An identity's signature on a record's id. It counts only if the record names that identity."""

    id: str
    about: str
    identity: str
    envelope: bytes

    @property
    def entry(self) -> Entry:
        return Entry(
            type="provenance", kind="key", id=self.id, about=self.about, object=sha256(self.envelope)
        )


class _Key(Model):
    key: str


def largest_envelope(limits: Limits) -> int:
    """A record at its limit, once base64 and a signature are added."""
    return limits.record * 4 // 3 + 1024


def open_record(content: bytes, what: str, limits: Limits) -> Record[Header]:
    envelope = _in_toto(content, what, limits)
    outline = parse_model(Statement[_Key], envelope.payload, what, limits.record_depth)
    if not envelope.is_signed_by(from_pem(outline.predicate.key)):
        raise IntegrityError(f"the signature of {what} does not verify")
    kind = outline.predicateType.split(":")[2]
    known = KINDS.get(kind) if outline.predicateType == predicate_type(kind) else None
    body: Header = shaped(statement_of(known or Header), envelope.payload, what).predicate
    if isinstance(body, Run | Grading | Listing) and outline.subject != (body.subject,):
        raise IntegrityError(f"the subject of {what} is not what its predicate examines")
    # Hash the payload, not the envelope: ECDSA signatures are malleable, so envelopes are not unique.
    return Record(sha256(envelope.payload), kind, body, content)


def open_provenance(content: bytes, what: str, limits: Limits) -> Provenance:
    envelope = _in_toto(content, what, limits)
    statement = parse_model(Statement[Attestation], envelope.payload, what, limits.record_depth)
    about = statement.subject[0].digest.get("sha256", "")
    is_digest = len(about) == 64 and not about.strip("0123456789abcdef")
    fits = statement.predicateType == predicate_type("provenance") and statement.subject == (
        record_subject(about),
    )
    if not (is_digest and fits):
        raise IntegrityError(f"{what} is not the provenance of one record")
    if not envelope.is_signed_by(key_of(statement.predicate.identity)):
        raise IntegrityError(f"the signature of {what} does not verify")
    return Provenance(sha256(envelope.payload), about, statement.predicate.identity, content)


def _in_toto(content: bytes, what: str, limits: Limits) -> Envelope:
    envelope = Envelope.parse(content, what)
    if len(envelope.payload) > limits.record:
        raise IntegrityError(f"{what} is over the `record` limit of {format_size(limits.record)}")
    if envelope.payload_type != IN_TOTO:
        raise IntegrityError(f"{what} does not hold an in-toto statement")
    return envelope
