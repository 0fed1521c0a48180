"""A suite's private half, which is a file of the host's and never enters a ledger."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import JsonValue

from reperform.ledger.files import read_given, write_durably
from reperform.standards.errors import InputError, IntegrityError, NotIntact
from reperform.standards.model import Digest, Model
from reperform.standards.strict_json import plain_json
from reperform.standards.suites import compact_json
from reperform.standards.text import decode
from reperform.verify.checks.suites import LARGEST_OPENING
from reperform.verify.keys import identity_of
from reperform.verify.records.record import Record
from reperform.verify.records.suite import Suite
from reperform.verify.scoring import Opening, opened

PRIVATE_NAME, PUBLIC_NAME = "private.json", "public.zip"


class _File(Model):
    format: Literal["reperform-suite-private-1"]
    suite: Digest
    judge_key: Digest
    opening: dict[str, JsonValue]


@dataclass(frozen=True)
class PrivateHalf:
    """`opening` is the very bytes that the suite commits to. Revealing them does not give away `judge_key`."""

    suite: str
    judge_key: Ed25519PrivateKey
    opening: bytes

    @classmethod
    def read(cls, path: Path) -> "PrivateHalf":
        path = path / PRIVATE_NAME if path.is_dir() else path
        content = read_given(path, LARGEST_OPENING)
        try:
            file = _File.model_validate(plain_json(decode(content, path.name)))
        except (ValueError, InputError):
            raise InputError(
                f"{path} is not the private half of a suite",
                f"give the {PRIVATE_NAME} that `suite freeze` wrote",
            ) from None
        key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(file.judge_key))
        return cls(file.suite, key, compact_json(file.opening))

    def write(self, path: Path) -> None:
        key, opening = self.judge_key.private_bytes_raw().hex(), json.loads(self.opening)
        file = _File(format="reperform-suite-private-1", suite=self.suite, judge_key=key, opening=opening)
        write_durably(path, json.dumps(file.model_dump(), indent=1).encode(), 0o600)

    def opening_of(self, suite: Record[Suite]) -> Opening:
        if suite.id != self.suite:
            raise InputError(
                f"the private half is of suite {self.suite[:12]}, not of {suite.title} ({suite.body.name})",
                "each freezing makes a new suite; use the two halves of one",
            )
        try:
            if identity_of(self.judge_key.public_key()) != suite.body.judge:
                raise IntegrityError("its key is not the suite's judge")
            return opened(self.opening, suite.body)
        except IntegrityError as error:
            raise NotIntact(
                f"the private half was changed: {error.cause}", "restore it, or freeze a new suite"
            ) from None
