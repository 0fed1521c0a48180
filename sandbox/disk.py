"""Measure, from the host, what a job has written to its folders."""

import os
import shutil
import stat
import time
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

from reperform.sandbox.workspace import walk

_SMALLEST_FILE = 4096
_LONGEST_PATH = 3800

# Adds, by inode, the sizes of files that have no name any more, and says whether it saw them all.
Nameless = Callable[[dict[Hashable, int]], bool]


class DiskMeter:
    def __init__(self, limit: int, folders: Sequence[Path]) -> None:
        self._limit, self._folders = limit, folders
        self._given, _ = self._used(None)
        self._written, self._walk_again = 0, time.monotonic() + 1
        self._free_at_start = self._free_at_walk = self.free()

    def free(self) -> int:
        return shutil.disk_usage(self._folders[0]).free

    def due(self) -> bool:
        """Free space costs nothing to read, and says when a walk cannot wait."""
        suspect = self._written + self._free_at_walk - self.free() > self._limit
        return suspect or time.monotonic() > self._walk_again

    def over(self, nameless: Nameless | None = None) -> bool:
        started, self._free_at_walk = time.monotonic(), self.free()
        used, whole = self._used(nameless)
        # Of a folder that cannot be listed, only the fall in free space tells.
        self._written = max(used - self._given, 0 if whole else self._free_at_start - self._free_at_walk)
        self._walk_again = time.monotonic() + max(1, 10 * (time.monotonic() - started))
        return self._written >= self._limit

    def _used(self, nameless: Nameless | None) -> tuple[int, bool]:
        sizes: dict[Hashable, int] = {}
        whole = all(os.access(folder, os.R_OK | os.X_OK) for folder in self._folders)
        for folder in self._folders:
            for path, status in walk(folder):
                # A listing on Windows has neither inodes nor blocks.
                size = status.st_blocks * 512 if hasattr(status, "st_blocks") else status.st_size
                sizes[status.st_ino or (folder, path)] = max(size, _SMALLEST_FILE)
                if stat.S_ISDIR(status.st_mode):
                    reachable = len(os.fsencode(folder / path)) < _LONGEST_PATH
                    whole = whole and reachable and status.st_mode & 0o500 == 0o500
        whole = (nameless is None or nameless(sizes)) and whole
        return sum(sizes.values()), whole
