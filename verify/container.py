"""The ZIP around a bundle, read as if an enemy wrote it. Nothing is ever unpacked by name."""

import os
import re
import stat
import struct
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from typing import IO

from reperform.standards.errors import InputError, IntegrityError
from reperform.standards.limits import MB, Limits, format_size
from reperform.verify.archive import BROKEN_ARCHIVE
from reperform.verify.records.listing import CHECKPOINT, LISTING, PROOFS

_NAME = re.compile(
    r"objects/H|(?:records|provenance)/H\.dsse\.json|provenance/H\.H\.sigstore\.json".replace(
        "H", "[0-9a-f]{64}"
    )
)
_FOLDERS = ("objects/", "records/", "provenance/")
_UNREADABLE = (*BROKEN_ARCHIVE, OSError, struct.error, OverflowError)

# Generous for the longest member name with ZIP64 fields, and so a bound on the directory's size.
_DIRECTORY_BYTES_PER_MEMBER = 256


class Container:
    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        _check_directory_size(file, limits)
        try:
            self._zip = zipfile.ZipFile(file)
        except _UNREADABLE as error:
            file.seek(0)
            if file.read(2) != b"PK":
                raise InputError("it is not a ZIP file", "make a bundle with `reperform export`") from None
            raise IntegrityError(f"the ZIP file is damaged or cut short: {error}") from None
        # Tools that pack an unpacked bundle again add its folders, which hold nothing.
        members = [m for m in self._zip.infolist() if m.orig_filename not in _FOLDERS or m.file_size]
        if len(members) > limits.bundle_members:
            raise _too_many(limits)
        if sum(member.file_size for member in members) > limits.bundle:
            raise IntegrityError(
                f"it unpacks to more than the `bundle` limit of {format_size(limits.bundle)}"
            )
        self.sizes: dict[str, int] = {}
        for member in members:
            _check_member(member)
            if member.filename in self.sizes:
                raise IntegrityError(f"it holds the member {member.filename} twice")
            self.sizes[member.filename] = member.file_size
        ordered = sorted(members, key=lambda member: member.header_offset)
        for earlier, later in pairwise(ordered):
            if earlier.header_offset + earlier.compress_size >= later.header_offset:
                raise IntegrityError(f"the members {earlier.filename} and {later.filename} overlap")

    def open(self, name: str) -> IO[bytes]:
        """For a member whose digest has been checked, and which is therefore known to be readable."""
        return self._zip.open(name)

    def chunks(self, name: str) -> Iterator[bytes]:
        if name not in self.sizes:
            raise IntegrityError(f"the member {name} is missing")
        try:
            with self._zip.open(name) as content:
                while chunk := content.read(MB):
                    yield chunk
        except _UNREADABLE as error:
            raise IntegrityError(f"the member {name} is damaged: {error}") from None

    def read(self, name: str, most: int) -> bytes:
        if self.sizes.get(name, 0) > most:
            raise IntegrityError(f"the member {name} is over its limit of {format_size(most)}")
        return b"".join(self.chunks(name))


def _check_member(member: zipfile.ZipInfo) -> None:
    name = member.orig_filename
    if name.startswith("/") or "\\" in name or ".." in name.split("/"):
        raise IntegrityError(f"the member {name[:200]!r} has a path that leads outside the bundle")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
        raise IntegrityError(f"the member {name[:200]!r} is a link or some other thing than a file")
    if name != member.filename or not (name in (LISTING, CHECKPOINT, PROOFS) or _NAME.fullmatch(name)):
        raise IntegrityError(f"the member {name[:200]!r} is unlisted: no bundle holds such a name")
    # Python inflates bzip2 and LZMA without a bound on each step.
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise IntegrityError(
            f"the member {name} is encrypted, or compressed with something other than deflate"
        )


def _check_directory_size(file: IO[bytes], limits: Limits) -> None:
    """zipfile builds an object for every member before it can be asked how many there are."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 66_000))
    tail = file.read()
    wide, narrow = tail.rfind(b"PK\x06\x06"), tail.rfind(b"PK\x05\x06")
    if narrow >= 76 and wide == narrow - 76:
        directory = int.from_bytes(tail[wide + 40 : wide + 48], "little")
    else:
        directory = int.from_bytes(tail[narrow + 12 : narrow + 16], "little") if narrow >= 0 else 0
    if size >= directory > limits.bundle_members * _DIRECTORY_BYTES_PER_MEMBER:
        raise _too_many(limits)


def _too_many(limits: Limits) -> IntegrityError:
    return IntegrityError(f"it has more members than the `bundle_members` limit of {limits.bundle_members:,}")
