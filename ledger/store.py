"""Files kept under their SHA-256."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from reperform.ledger.files import chunks_of, replacing
from reperform.standards.errors import IntegrityError
from reperform.verify.canonical import measure, sha256

_RESTORE = "import a bundle that holds it, or copy it from a backup; `reperform audit` lists all damage"


def object_path(digest: str) -> str:
    return f"{digest[:2]}/{digest}"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: str) -> Path:
        return self.folder / object_path(digest)

    def __contains__(self, digest: str) -> bool:
        return self.path(digest).is_file()

    def digests(self) -> set[str]:
        return {path.name for path in self.folder.glob("??/*")}

    def holds_intact(self, digest: str) -> bool:
        if digest not in self:
            return False
        with self.path(digest).open("rb") as file:
            return measure(chunks_of(file))[0] == digest

    def put(self, digest: str, chunks: Iterable[bytes]) -> None:
        """Nothing is written for bytes that are here already, unless they have been damaged."""
        if not self.holds_intact(digest):
            with replacing(self.path(digest)) as file:
                file.writelines(
                    _checked(chunks, digest, f"the bytes given as {digest[:12]} changed meanwhile")
                )

    def put_bytes(self, content: bytes) -> None:
        self.put(sha256(content), [content])

    def chunks(self, digest: str) -> Iterator[bytes]:
        if digest not in self:
            raise IntegrityError(f"the ledger's object {digest} is missing", _RESTORE)
        with self.path(digest).open("rb") as file:
            yield from _checked(chunks_of(file), digest, f"the ledger's object {digest} is damaged")

    def read(self, digest: str) -> bytes:
        return b"".join(self.chunks(digest))


def _checked(chunks: Iterable[bytes], digest: str, otherwise: str) -> Iterator[bytes]:
    running = hashlib.sha256()
    for chunk in chunks:
        running.update(chunk)
        yield chunk
    if running.hexdigest() != digest:
        raise IntegrityError(otherwise, _RESTORE)
