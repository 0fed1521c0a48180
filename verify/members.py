"""Hold the members of a bundle to their listed digests, reading each once.

A small member is hashed at once, and kept. A large object is hashed while the first check that needs it reads
it, so nothing that a check concludes may be used before `settle` has returned.
"""

import hashlib
import io
from functools import partial
from typing import IO, cast

from reperform.standards.errors import IntegrityError
from reperform.standards.limits import MB, format_size
from reperform.verify.canonical import sha256
from reperform.verify.container import Container
from reperform.verify.streams import Pieces, Stream, read_ahead

_LARGEST_KEPT, _MOST_KEPT = MB, 2 * MB


class Members:
    def __init__(self, container: Container) -> None:
        self._container, self.sizes = container, container.sizes
        self._kept: dict[str, bytes] = {}
        self._unsettled: dict[str, str] = {}
        self._room = _MOST_KEPT

    def expect(self, name: str, digest: str) -> None:
        if self.sizes[name] <= min(_LARGEST_KEPT, self._room):
            content = self.read(name, _LARGEST_KEPT)
            if sha256(content) != digest:
                raise _changed(name)
            self._kept[name] = content
            self._room -= len(content)
        else:
            self._unsettled[name] = digest

    def settle(self) -> None:
        """Check each digest that is still owed."""
        for name in list(self._unsettled):
            for _ in self._pieces(name):
                pass

    def read(self, name: str, most: int) -> bytes:
        if name not in self.sizes:
            raise IntegrityError(f"the member {name} is missing")
        if self.sizes[name] > most:
            raise IntegrityError(f"the member {name} is over its limit of {format_size(most)}")
        return self._kept[name] if name in self._kept else b"".join(self._pieces(name))

    def open(self, name: str) -> IO[bytes]:
        if name in self._kept:
            return io.BytesIO(self._kept[name])
        stream = Stream(self.sizes[name], partial(self._pieces, name), lambda: name in self._unsettled)
        return cast("IO[bytes]", stream)

    def _pieces(self, name: str) -> Pieces:
        pieces, owed = self._container.pieces(name), self._unsettled.get(name)
        if self.sizes[name] > 4 * MB:
            pieces = read_ahead(pieces)
        if owed is None:
            yield from pieces
            return
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
            yield piece
        if digest.hexdigest() != owed:
            raise _changed(name)
        self._unsettled.pop(name, None)


def _changed(name: str) -> IntegrityError:
    return IntegrityError(f"the member {name} does not have its listed digest")
