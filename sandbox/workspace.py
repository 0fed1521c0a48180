"""Lay code out for a job, and look afterwards at what the job did, without following any link."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from reperform.verify.archive import Item

# Every file starts with this time, so that one which the job read or wrote stands out afterwards.
_UNTOUCHED = 946_684_800


def unpack(listed: Iterable[Item], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    links = []
    for item in listed:
        path = folder / item.path
        if item.kind in ("folder", "submodule"):
            path.mkdir()
        elif item.kind == "link":
            links.append((path, item.target))
        else:
            with path.open("xb") as file:
                file.writelines(item.chunks())
            path.chmod(0o755 if item.kind == "executable" else 0o644)
            os.utime(path, (_UNTOUCHED, _UNTOUCHED))
    # Links come last: where letter case is ignored, a later path could otherwise lead through one.
    for path, target in links:
        path.symlink_to(target)


def walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below a folder that can be listed, by its path from there."""
    pending = [""]
    while pending:
        inside = pending.pop()
        with suppress(OSError), os.scandir(folder / inside) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    yield inside + entry.name, status
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(f"{inside}{entry.name}/")


def regular_files(folder: Path) -> dict[str, os.stat_result]:
    return {path: status for path, status in sorted(walk(folder)) if stat.S_ISREG(status.st_mode)}


def was_written(status: os.stat_result) -> bool:
    return int(status.st_mtime) != _UNTOUCHED


def was_read(status: os.stat_result) -> bool:
    return int(status.st_atime) != _UNTOUCHED


def records_reads(folder: Path) -> bool:
    """Whether this disk keeps access times, without which `was_read` is always false."""
    probe = folder / "access-time-probe"
    probe.write_bytes(b"probe")
    os.utime(probe, (_UNTOUCHED, _UNTOUCHED))
    probe.read_bytes()
    return was_read(probe.stat())
