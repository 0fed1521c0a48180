"""Whom a reader trusts, and for what."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from reperform.standards.model import Config
from reperform.verify.keys import Identity

Role = Literal["author", "grader", "standards"]


class Trusted(Config):
    id: Identity
    roles: tuple[Role, ...] = Field(min_length=1)
    operator: str | None = Field(None, min_length=1, max_length=200)


class TrustFile(Config):
    identity: tuple[Trusted, ...] = ()


class Trust:
    """Entries for one identity add their roles together, and the last operator named stands."""

    def __init__(self, entries: Iterable[Trusted] = ()) -> None:
        self.identities: dict[str, Trusted] = {}
        for entry in entries:
            earlier = self.identities.get(entry.id, entry)
            roles = tuple(sorted({*earlier.roles, *entry.roles}))
            self.identities[entry.id] = Trusted(
                id=entry.id, roles=roles, operator=entry.operator or earlier.operator
            )

    def as_role(self, identities: Iterable[str], role: Role) -> list[str]:
        return [i for i in identities if i in self.identities and role in self.identities[i].roles]

    def operator_of(self, identity: str) -> str:
        """An identity with no stated operator is its own."""
        entry = self.identities.get(identity)
        return (entry and entry.operator) or identity
