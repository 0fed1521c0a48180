"""Hash large files once. A digest is remembered for as long as the file's inode shows no change."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from reperform.ledger.files import digest_of
from reperform.sandbox.cache import Cache
from reperform.standards.errors import InputError
from reperform.standards.limits import MB, format_size

_SECOND = 10**9


def state_of(status: os.stat_result) -> str:
    """Unlike the time of modification, that of the last change cannot be set back."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digests_of(
    files: Mapping[Path, os.stat_result], cache: Cache, progress: Callable[[str], None]
) -> dict[Path, str]:
    memory = cache.section("inputs") / "digests.sqlite"
    keys = {path: (f"{status.st_dev} {status.st_ino}", state_of(status)) for path, status in files.items()}
    # Windows gives the time of creation for that of the last change, and some network disks no inode.
    keys = {path: key for path, key in keys.items() if os.name == "posix" and files[path].st_ino}
    known = _recalled(memory, keys)
    new = [path for path in files if path not in known]
    if (size := sum(files[path].st_size for path in new)) > MB:
        progress(f"hashing {format_size(size)} of input")
    _let_the_clock_tick(max((files[path].st_ctime_ns for path in new), default=0))
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        hashed = dict(zip(new, pool.map(lambda path: _hashed(path, files[path]), new), strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if rows := [(*keys[path], digest) for path, digest in hashed.items() if path in keys]:
        with suppress(sqlite3.Error), closing(_opened(memory)) as database, database:
            database.executemany("REPLACE INTO digests VALUES (?, ?, ?)", rows)
    return known | hashed


def _recalled(memory: Path, keys: Mapping[Path, tuple[str, str]]) -> dict[Path, str]:
    asking = "SELECT digest FROM digests WHERE inode = ? AND state = ?"
    try:
        with closing(_opened(memory)) as database:
            found = ((path, database.execute(asking, key).fetchone()) for path, key in keys.items())
            return {path: row[0] for path, row in found if row}
    except sqlite3.OperationalError:
        return {}
    except sqlite3.DatabaseError:
        memory.unlink(missing_ok=True)
        return {}


def _opened(memory: Path) -> sqlite3.Connection:
    database = sqlite3.connect(memory, timeout=30)
    database.execute("CREATE TABLE IF NOT EXISTS digests (inode TEXT PRIMARY KEY, state TEXT, digest TEXT)")
    return database


def _let_the_clock_tick(changed: int) -> None:
    """A second change within one tick of the disk's clock would leave the same times."""
    tick = _SECOND // 50 if changed % _SECOND else 2 * _SECOND
    time.sleep(min(max(changed + tick - time.time_ns(), 0), tick) / _SECOND)


def _hashed(path: Path, status: os.stat_result) -> str:
    digest = digest_of(path)
    if state_of(path.stat()) != state_of(status):
        raise InputError(f"{path} changed while it was hashed", "wait until it is written")
    return digest
