"""Read and extend a Merkle log in the C2SP tlog-tiles layout."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

from reperform.ledger.files import write_durably
from reperform.standards.errors import IntegrityError
from reperform.verify.merkle import EMPTY_ROOT, leaf_hash, node_hash, root_of, split_point

WIDTH = 256
_HASH_SIZE = 32
Level = int | Literal["entries"]


def tile_path(level: Level, index: int, width: int = WIDTH) -> str:
    groups = f"{index:,}".split(",")
    name = "/".join([*(f"x{group:0>3}" for group in groups[:-1]), f"{groups[-1]:0>3}"])
    return f"tile/{level}/{name}" + (f".p/{width}" if width < WIDTH else "")


class Tiles:
    """The log as it was at one size. Later appends never disturb it. `read` gets tiles from elsewhere."""

    def __init__(self, folder: Path, size: int, read: Callable[[str], bytes] | None = None) -> None:
        self.folder, self.size = folder, size
        self._read_file = read or (lambda path: (folder / path).read_bytes())
        self._hashes: dict[tuple[int, int], list[bytes]] = {}

    def root(self) -> bytes:
        return self.subtree(0, self.size) if self.size else EMPTY_ROOT

    def subtree(self, start: int, end: int) -> bytes:
        span = end - start
        if span & (span - 1):
            middle = start + split_point(span)
            return node_hash(self.subtree(start, middle), self.subtree(middle, end))
        level, height = divmod(span.bit_length() - 1, 8)
        index, offset = divmod(start >> 8 * level, WIDTH)
        return root_of(self.hashes(level, index)[offset : offset + (1 << height)])

    def hashes(self, level: int, index: int) -> list[bytes]:
        if (level, index) not in self._hashes:
            width = self._width(level, index)
            content = self._read(level, index, width)
            if len(content) not in (width * _HASH_SIZE, WIDTH * _HASH_SIZE):
                raise _damaged(tile_path(level, index, width), "has the wrong length")
            if len(self._hashes) > 64:
                self._hashes.clear()
            self._hashes[level, index] = [
                content[n * _HASH_SIZE : (n + 1) * _HASH_SIZE] for n in range(width)
            ]
        return self._hashes[level, index]

    def entries(self, start: int = 0) -> Iterator[bytes]:
        for index in range(start // WIDTH, -(-self.size // WIDTH) if start < self.size else 0):
            yield from self._entry_bundle(index)[max(0, start - index * WIDTH) :]

    def has(self, path: str) -> bool:
        """Whether a tile's path is within this size. Tiles past it may be of an append that never happened."""
        found = re.fullmatch(r"tile/(entries|\d)/((?:x\d{3}/){0,6}\d{3})(?:\.p/(\d{1,3}))?", path, re.ASCII)
        if found is None:
            return False
        level, index = 0 if found[1] == "entries" else int(found[1]), int(re.sub(r"\D", "", found[2]))
        return int(found[3] or WIDTH) <= self._width(level, index)

    def check(self) -> None:
        """Recompute every tile above the leaves from the one below it."""
        level = 0
        while count := self.size >> 8 * (level + 1):
            for index in range(count):
                if (
                    root_of(self.hashes(level, index))
                    != self.hashes(level + 1, index // WIDTH)[index % WIDTH]
                ):
                    raise _damaged(tile_path(level, index), "does not match the tile above it")
            level += 1

    def extended(self, entries: Sequence[bytes]) -> "Tiles":
        """Write the tiles of the longer log. They mean nothing until a checkpoint of that size is signed."""
        first = self.size // WIDTH
        pending = [_framed(entry) for entry in (*self._entry_bundle(first), *entries)]
        self._write("entries", first, pending)
        level, added = 0, [leaf_hash(entry) for entry in entries]
        while added:
            first = (self.size >> 8 * level) // WIDTH
            pending = self.hashes(level, first) + added
            self._write(level, first, pending)
            added = [root_of(pending[n : n + WIDTH]) for n in range(0, len(pending) - WIDTH + 1, WIDTH)]
            level += 1
        return Tiles(self.folder, self.size + len(entries))

    def extended_by(self, entries: Iterable[bytes]) -> "Tiles":
        """For more entries than memory should hold."""
        tiles, rest = self, iter(entries)
        while batch := list(islice(rest, WIDTH * WIDTH)):
            tiles = tiles.extended(batch)
        return tiles

    def drop_partial_tiles_since(self, old_size: int) -> None:
        """A full tile holds all of its partial ones, which would otherwise take 128 times its room."""
        levels: list[Level] = ["entries", *range(8)]
        for level in levels:
            shift = 8 if level == "entries" else 8 * (level + 1)
            for index in range(old_size >> shift, self.size >> shift):
                shutil.rmtree(self.folder / f"{tile_path(level, index)}.p", ignore_errors=True)

    def _write(self, level: Level, first: int, parts: list[bytes]) -> None:
        for offset in range(0, len(parts), WIDTH):
            tile = parts[offset : offset + WIDTH]
            write_durably(self.folder / tile_path(level, first + offset // WIDTH, len(tile)), b"".join(tile))

    def _width(self, level: int, index: int) -> int:
        return max(0, min(WIDTH, (self.size >> 8 * level) - index * WIDTH))

    def _read(self, level: Level, index: int, width: int) -> bytes:
        if not width:
            return b""
        for path in (tile_path(level, index, width), tile_path(level, index)):
            try:
                return self._read_file(path)
            except FileNotFoundError:
                continue
        raise _damaged(tile_path(level, index, width), "is missing")

    def _entry_bundle(self, index: int) -> list[bytes]:
        width = self._width(0, index)
        content, position, entries = self._read("entries", index, width), 0, []
        while position < len(content):
            end = position + 2 + int.from_bytes(content[position : position + 2])
            entries.append(content[position + 2 : end])
            position = end
        whole = position == len(content) and len(entries) in (width, WIDTH)
        if not whole or [leaf_hash(entry) for entry in entries[:width]] != self.hashes(0, index):
            raise _damaged(tile_path("entries", index, width), f"does not match {tile_path(0, index, width)}")
        return entries[:width]


def _framed(entry: bytes) -> bytes:
    return len(entry).to_bytes(2) + entry


def _damaged(path: str, problem: str) -> IntegrityError:
    return IntegrityError(f"the log's {path} {problem}", "copy it from a backup or a mirror of this ledger")
