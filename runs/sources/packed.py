"""Read the members of a ZIP or tar file as people and their tools make them."""

import bz2
import gzip
import lzma
import stat
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Self

from reperform.runs.sources.addresses import ARCHIVE_NAME
from reperform.standards.errors import InputError
from reperform.standards.limits import KB, MB
from reperform.verify.archive import BROKEN_ARCHIVE, Item, SmallHeaders

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNREADABLE = (*BROKEN_ARCHIVE, zstd.ZstdError, OSError, OverflowError)
_ZIP = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **dict.fromkeys((b"BZh%d1AY&SY" % level for level in range(1, 10)), bz2.open),
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_OTHER_FORMATS = {b"7z\xbc\xaf\x27\x1c": "7-Zip", b"Rar!\x1a\x07": "RAR"}
_REPACK = "unpack it yourself, and give the folder"
_LONGEST_PADDING = 16 * MB

# An item, the time at which it was changed, and for a hard link the path whose content it shares.
Member = tuple[Item, float, str | None]


def is_archive(path: Path, name: str) -> bool:
    """By its first bytes, or else by its name, so that a broken one is reported as an archive."""
    head = _head(path)
    known = head.startswith((*_ZIP, *_COMPRESSED, *_OTHER_FORMATS)) or _is_tar(head)
    return known or bool(ARCHIVE_NAME.fullmatch(name))


def members(path: Path, name: str) -> Iterator[Member]:
    """Paths are as the archive has them, and not yet safe."""
    head = _head(path)
    opener = next((opener for magic, opener in _COMPRESSED.items() if head.startswith(magic)), None)
    if other := next((kind for magic, kind in _OTHER_FORMATS.items() if head.startswith(magic)), None):
        raise InputError(f"{name} is a {other} archive, and only ZIP and tar are read", _REPACK)
    if opener or _is_tar(head):
        with (opener or open)(path, "rb") as stream:
            yield from _tar_members(stream, name)
    elif head.startswith(_ZIP) or zipfile.is_zipfile(path):
        yield from _zip_members(path, name)
    else:
        what = "a web page, not" if head.lstrip().startswith(b"<") else "not" if head else "empty, not"
        raise InputError(
            f"{name} is {what} a ZIP or tar file", "download the archive itself, or check its address"
        )


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(512)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "check its permissions") from None


def _is_tar(head: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(head, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


class _WholeHeaders(SmallHeaders):
    """tarfile takes a missing or broken header for the end, which would lose files silently."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise ValueError(f"{error}" if tar.offset else "what it compresses is not a tar file") from None


def _tar_members(stream: IO[bytes], name: str) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_WholeHeaders, encoding="utf-8") as tar:
        for member in tar:
            if member.isdir():
                item = Item(member.name, "folder")
            elif member.issym():
                item = Item(member.name, "link", target=member.linkname)
            elif member.isreg() or member.islnk():
                content = tar.extractfile(member) if member.isreg() else None
                item = _file(member.name, member.mode, member.size, content)
            else:
                raise InputError(f"{name} holds {member.name[:200]!r}, which is a device or a pipe", _REPACK)
            yield item, member.mtime, member.linkname if member.islnk() else None
    # A compressed stream has its checksum at its end.
    stream.read(_LONGEST_PADDING)


def _zip_members(path: Path, name: str) -> Iterator[Member]:
    if not zipfile.is_zipfile(path):
        raise ValueError("the list of files at its end is missing")
    with zipfile.ZipFile(path) as opened:
        if {"[Content_Types].xml", "mimetype"} & set(opened.namelist()[:30]):
            raise InputError(f"{name} is an office document or an e-book", "save it as PDF, and give that")
        for member in opened.infolist():
            inner, mode, changed = _zip_name(member), member.external_attr >> 16, 0.0
            with suppress(ValueError):
                changed = datetime(*member.date_time, tzinfo=UTC).timestamp()
            if inner.endswith("/") or stat.S_ISDIR(mode):
                yield Item(inner, "folder"), changed, None
                continue
            if member.flag_bits & 1:
                raise InputError(f"{name} is encrypted with a password", _REPACK)
            # zipfile puts no bound on what one read of the others expands to.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{name} uses a ZIP compression other than Deflate", _REPACK)
            with opened.open(member) as content:
                if stat.S_ISLNK(mode):
                    target = content.read(4 * KB).decode(errors="surrogateescape")
                    yield Item(inner, "link", target=target), changed, None
                else:
                    yield _file(inner, mode, member.file_size, content), changed, None


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without the flag that says so, and Windows PowerShell writes backslashes."""
    name = member.filename
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _file(path: str, mode: int, size: int, content: IO[bytes] | None) -> Item:
    return Item(path, "executable" if mode & stat.S_IXUSR else "file", size, content)
