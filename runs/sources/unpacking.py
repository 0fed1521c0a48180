"""Turn archives and loose files into one pinned tree. No member's name is ever used as a path on this machine."""

import errno
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from reperform.runs.sources.packed import UNREADABLE, members
from reperform.runs.sources.tree import Tree, pack
from reperform.standards.errors import InputError, LimitError
from reperform.standards.limits import Limits, format_size
from reperform.standards.model import timestamp
from reperform.verify.archive import MOST_FILES, Item
from reperform.verify.records.recipe import Code, is_inner_path

# A bundle publishes the tree, and .git and .env are where secrets live.
_LITTER = frozenset(
    ("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__", ".git", ".hg", ".svn", ".env")
)
# Reproducible builds stamp every file 1970 or 1980, which says nothing about the code's era.
_EARLIEST_REAL_TIME = datetime(1995, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class _Held:
    item: Item
    offset: int
    changed: float


class Unpacking:
    """Contents wait in one `spool` file, so that the tree can be written in an order of its own."""

    def __init__(self, spool: IO[bytes], limits: Limits) -> None:
        self._spool, self._limits = spool, limits
        self._held: dict[str, _Held] = {}
        self._size = 0

    def add_archive(self, path: Path, name: str) -> None:
        found: dict[str, _Held] = {}
        try:
            for count, (item, changed, original) in enumerate(members(path, name)):
                self._make_room(item.size, name)
                if count > MOST_FILES:
                    raise InputError(f"{name} holds over {MOST_FILES:,} files", "pack only the code")
                inner = _safe_path(item.path, name)
                if not inner or any(part in _LITTER or part.startswith("._") for part in inner.split("/")):
                    continue
                kinds = {item.kind, found[inner].item.kind} if inner in found else None
                if kinds and kinds != {"folder"} and original != item.path:
                    raise InputError(f"{name} holds {inner[:200]!r} twice", "pack it again")
                if original is None:
                    found[inner] = self._keep(item, changed)
                elif shared := found.get(_safe_path(original, name)):
                    self._make_room(shared.item.size, name)
                    found[inner] = shared
                else:
                    raise ValueError(f"{inner[:200]!r} is a hard link to a file that it lacks")
        except UNREADABLE as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            raise InputError(
                f"{name} is cut short or damaged: {error}", "download or pack it again"
            ) from None
        self._held |= _unwrapped(_without_environments(found))
        if all(held.item.kind == "folder" for held in self._held.values()):
            raise InputError(f"{name} holds no files", "check that it is the right archive")

    def add_file(self, path: Path, name: str) -> None:
        """An archive's own file of that name stays."""
        self._make_room(size := path.stat().st_size, name)
        with path.open("rb") as content:
            self._held.setdefault(
                _safe_path(name, "the record"), self._keep(Item(name, "file", size, content), 0)
            )

    def tree(self, address: str, archive: Path, published: datetime | None = None) -> Tree:
        """Its date is that of its newest file, or else the day that it was published."""
        latest = min(published.timestamp(), time.time()) if published else time.time()
        times = (held.changed for held in self._held.values() if held.item.kind != "folder")
        newest = max((changed for changed in times if changed > _EARLIEST_REAL_TIME), default=latest)
        date = timestamp(datetime.fromtimestamp(min(newest, latest), UTC))
        digest = pack(self._in_order(), archive, self._limits)
        code = Code(kind="archive", repository=address, tree=digest, format="tar", date=date)
        tree = Tree(code, archive, self._limits)
        # Listing it refuses a path that goes through a link or a file.
        _ = tree.listing
        return tree

    def _in_order(self) -> Iterator[Item]:
        """Only an empty folder is written, since tools differ in whether they list the others."""
        parents = {path[: slash.start()] for path in self._held for slash in re.finditer("/", path)}
        for path, held in sorted(self._held.items()):
            if held.item.kind != "folder" or path not in parents:
                self._spool.seek(held.offset)
                yield replace(held.item, path=path, content=self._spool)

    def _keep(self, item: Item, changed: float) -> _Held:
        offset = self._spool.tell()
        if item.content:
            shutil.copyfileobj(item.content, self._spool)
        if self._spool.tell() - offset != item.size:
            raise ValueError(f"{item.path[:200]!r} is not of the size that is listed")
        return _Held(replace(item, content=None), offset, changed)

    def _make_room(self, size: int, name: str) -> None:
        self._size += max(size, 0)
        if self._size > self._limits.repository:
            raise LimitError(f"{name}, unpacked,", "repository", format_size(self._limits.repository))


def _safe_path(path: str, name: str) -> str:
    inner = "/".join(part for part in path.split("/") if part not in ("", "."))
    if inner and (not is_inner_path(inner) or re.match(r"/|[A-Za-z]:/", path)):
        raise InputError(
            f"{name} holds a path that leads out of it: {path[:200]!r}", "pack it with relative paths"
        )
    if len(inner) > 4096 or inner.count("/") > 100:
        raise InputError(
            f"{name} holds a path that is too long: {path[:200]!r}", "pack it again without that"
        )
    return inner


def _without_environments(found: dict[str, _Held]) -> dict[str, _Held]:
    inside = tuple(path.removesuffix("pyvenv.cfg") for path in found if path.endswith("/pyvenv.cfg"))
    return {path: held for path, held in found.items() if not f"{path}/".startswith(inside)}


def _unwrapped(found: dict[str, _Held]) -> dict[str, _Held]:
    """Take away the folders that hold everything else. A Python package is code, not a wrapper."""
    while len(tops := {path.partition("/")[0] for path in found}) == 1:
        top = tops.pop()
        if (top in found and found[top].item.kind != "folder") or (
            top.isidentifier() and f"{top}/__init__.py" in found and not _has_readme(found, top)
        ):
            break
        found = {path.partition("/")[2]: held for path, held in found.items() if path != top}
    return found


def _has_readme(found: dict[str, _Held], folder: str) -> bool:
    return any(path.lower().startswith(f"{folder.lower()}/readme") for path in found)
