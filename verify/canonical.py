"""JSON with exactly one spelling (RFC 8785), and the digests and encodings built on it."""

import base64
import binascii
import hashlib
import json
from collections.abc import Iterable
from typing import Any, TypeVar

import rfc8785
from pydantic import ValidationError

from reperform.standards.errors import IntegrityError
from reperform.standards.model import Model, first_problem

M = TypeVar("M", bound=Model)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def measure(chunks: Iterable[bytes]) -> tuple[str, int]:
    """The SHA-256 and the size."""
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
    return digest.hexdigest(), size


def canonical(value: Any) -> bytes:
    return rfc8785.dumps(value.model_dump(mode="json", by_alias=True) if isinstance(value, Model) else value)


def parse_canonical(content: bytes, what: str, depth: int = 64) -> Any:
    value, spelling = _parsed(content, what, depth)
    if spelling != content:
        raise IntegrityError(f"{what} is not in canonical form (RFC 8785)")
    return value


def parse_json(content: bytes, what: str, depth: int = 64) -> Any:
    """For others' formats, in any layout. The value is one that `canonical` can write."""
    return _parsed(content, what, depth)[0]


def _parsed(content: bytes, what: str, depth: int) -> tuple[Any, bytes]:
    """Refuse anything that two parsers could read differently."""
    try:
        value = json.loads(content, object_pairs_hook=_without_duplicates)
        if _deeper_than(value, depth):
            raise RecursionError
        return value, rfc8785.dumps(value)
    except RecursionError:
        raise IntegrityError(f"{what} is nested deeper than the limit of {depth} levels") from None
    except ValueError as error:
        raise IntegrityError(f"{what} is not valid JSON: {error}") from None


def parse_model(shape: type[M], content: bytes, what: str, depth: int = 64) -> M:
    parse_canonical(content, what, depth)
    return shaped(shape, content, what)


def shaped(shape: type[M], content: bytes, what: str) -> M:
    try:
        return shape.model_validate_json(content, strict=True)
    except ValidationError as error:
        raise IntegrityError(f"{what} is malformed: {first_problem(error)}") from None


def to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def from_base64(text: str, what: str) -> bytes:
    """Decoders ignore the spare bits of the last character, so a changed byte could otherwise go unseen."""
    try:
        content = base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        raise IntegrityError(f"{what} is not base64") from None
    if to_base64(content) != text:
        raise IntegrityError(f"{what} is not canonical base64")
    return content


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"duplicate key {key[:80]!r}")
        members[key] = value
    return members


def _deeper_than(value: Any, depth: int) -> bool:
    level = [value]
    for _ in range(depth + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True
