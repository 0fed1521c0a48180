"""Records together with the objects that they pin, wherever those are kept."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, TypeVar

from reperform.standards.errors import InputError, IntegrityError
from reperform.standards.limits import MB, Limits, format_size
from reperform.standards.standard import Standard, parse_standard
from reperform.verify.records.header import Header
from reperform.verify.records.record import Provenance, Record
from reperform.verify.records.run import Run

K = TypeVar("K", bound=Header)


class Withheld(Exception):
    """An object that a check needs was left out, so the check cannot be made."""


class Records:
    """A set of records, and who has attested each."""

    def __init__(self, records: Iterable[Record[Header]], provenance: Iterable[Provenance]) -> None:
        self.by_id = {record.id: record for record in records}
        self.provenance = list(provenance)
        self._attesters: dict[str, set[str]] = defaultdict(set)
        for attestation in self.provenance:
            self._attesters[attestation.about].add(attestation.identity)

    def __add__(self, other: "Records") -> "Records":
        return Records([*self.by_id.values(), *other.by_id.values()], self.provenance + other.provenance)

    def of(self, shape: type[K]) -> list[Record[K]]:
        return [found for record in self.by_id.values() if (found := record.of(shape))]

    def signers_of(self, record: Record[Header]) -> list[str]:
        """Anybody can attest any id, so only the identities that the record itself names count."""
        return sorted(self._attesters[record.id].intersection(record.body.signers))

    def run_of(self, record: Record[Header]) -> Record[Run] | None:
        concerned = self.by_id.get(record.body.about or record.id)
        return concerned.of(Run) if concerned else None


@dataclass(frozen=True)
class Objects:
    """`open` gives bytes whose digest has been checked, and raises Withheld for those left out."""

    open: Callable[[str], IO[bytes]]
    limits: Limits

    def read(self, digest: str, most: int) -> bytes:
        with self.open(digest) as file:
            content = file.read(most + 1)
        if len(content) > most:
            raise IntegrityError(f"the object {digest[:12]} is over its limit of {format_size(most)}")
        return content

    def standard_of(self, run: Run) -> Standard:
        try:
            return parse_standard(self.read(run.standard, MB), "the run's standard")
        except InputError as error:
            raise IntegrityError(error.cause) from None
