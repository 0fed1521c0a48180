"""Write files so that a crash leaves the old content or the new, never a part."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from reperform.standards.errors import InputError
from reperform.standards.limits import MB


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """The content appears at the path, durably, when the block ends without an error."""
    make_folder(path.parent)
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)


def write_durably(path: Path, content: bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(content)


def write_if_changed(path: Path, content: bytes) -> None:
    """So that tools which upload by time of change see only what is new."""
    if not path.is_file() or path.read_bytes() != content:
        write_durably(path, content)


def link_or_copy(source: Path, destination: Path) -> None:
    """For a large file that is only to be read at its new place."""
    if source.stat().st_size > MB:
        with suppress(OSError):
            os.link(source.resolve(), destination)
            return
    shutil.copyfile(source, destination)


def locked(path: Path) -> AbstractContextManager[object]:
    """A lock between processes. Its library is slow to import, and most commands only read."""
    from filelock import FileLock

    return FileLock(path)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(MB):
        yield chunk


def open_given(path: Path) -> IO[bytes]:
    """Open a file that the user named."""
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}", "check the path")
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "check its permissions") from None


def read_given(path: Path, most: int = 16 * MB) -> bytes:
    with open_given(path) as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise InputError(f"{path} is too large to be what this command reads", "check the path")
    return content


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses for as long as another process is reading the old file."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1, 2) if sys.platform == "win32" else ():
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    draft.replace(path)


def _sync(folder: Path) -> None:
    # Windows cannot open a folder, and journals the rename by itself.
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
