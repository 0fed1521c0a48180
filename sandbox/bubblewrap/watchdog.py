"""Measure a sandbox's memory, tasks and disk from outside. No rlimit covers a whole tree of processes."""

import os
import re
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from reperform.sandbox.interface import Limit
from reperform.sandbox.workspace import walk
from reperform.standards.limits import RunLimits

_SMALLEST_FILE = 4096
_LONGEST_PATH = 3800


class Watchdog:
    def __init__(self, limits: RunLimits, folders: Sequence[Path]) -> None:
        self._limits, self._folders = limits, folders
        self.peak_memory = 0
        self._given, _ = self._disk_used([])
        self._written, self._walk_again = 0, time.monotonic() + 1
        self._free_at_start = self._free_at_walk = self._free()

    def exceeded(self, init: int) -> Limit | None:
        """`init` is the host's id for the sandbox's first process, whose /proc lists all the others."""
        root = Path(f"/proc/{init}/root")
        try:
            # Until it has changed its root, that process still shows the host's /proc.
            if (root / "proc").stat().st_dev == Path("/proc").stat().st_dev:
                return None
            processes = [root / "proc" / name for name in os.listdir(root / "proc") if name.isdigit()]
            shm = os.statvfs(root / "dev/shm")
        except OSError:
            return None
        tasks = private = shared = 0
        for process in processes:
            # Any process may end while it is looked at.
            with suppress(OSError, IndexError):
                threads = os.listdir(process / "task")
                tasks += len(threads)
                # The first thread may have exited, and then shows no memory.
                usage = (process / "task" / threads[-1] / "smaps_rollup").read_text()
                private += _field(usage, "Pss_Anon", "Pss") + _field(usage, "SwapPss")
                shared += _field(usage, "Pss_Shmem")
        self.peak_memory = max(
            self.peak_memory, private + max(shared, (shm.f_blocks - shm.f_bfree) * shm.f_frsize)
        )
        if self.peak_memory > self._limits.memory:
            return "memory"
        if tasks > self._limits.processes + 1:
            return "processes"
        # Free space costs nothing to read, and says when a walk cannot wait.
        suspect = self._written + self._free_at_walk - self._free() > self._limits.disk
        if (suspect or time.monotonic() > self._walk_again) and self.over_disk(processes):
            return "disk"
        return None

    def over_disk(self, processes: Sequence[Path] = ()) -> bool:
        started, self._free_at_walk = time.monotonic(), self._free()
        used, whole = self._disk_used(processes)
        # Of a folder that cannot be listed, only the fall in free space tells.
        self._written = max(used - self._given, 0 if whole else self._free_at_start - self._free_at_walk)
        self._walk_again = time.monotonic() + max(1, 10 * (time.monotonic() - started))
        return self._written >= self._limits.disk

    def _free(self) -> int:
        status = os.statvfs(self._folders[0])
        return status.f_bavail * status.f_frsize

    def _disk_used(self, processes: Sequence[Path]) -> tuple[int, bool]:
        sizes: dict[int, int] = {}
        whole = all(os.access(folder, os.R_OK | os.X_OK) for folder in self._folders)
        for folder in self._folders:
            for path, status in walk(folder):
                sizes[status.st_ino] = max(status.st_blocks * 512, _SMALLEST_FILE)
                if stat.S_ISDIR(status.st_mode):
                    reachable = len(os.fsencode(folder / path)) < _LONGEST_PATH
                    whole = whole and reachable and status.st_mode & 0o500 == 0o500
        device = self._folders[0].stat().st_dev
        for process in processes:
            try:
                descriptors = list((process / "fd").iterdir())
            except OSError as error:
                descriptors, whole = [], whole and not isinstance(error, PermissionError)
            for opened in descriptors:
                with suppress(OSError):
                    status = opened.stat()
                    if status.st_nlink == 0 and status.st_dev == device:
                        sizes[status.st_ino] = status.st_blocks * 512
            with suppress(OSError):
                # A deleted file that only a mapping keeps alive has no size that can be asked for.
                maps = (process / "maps").read_bytes()
                mapped = re.findall(rb"(\d+) +/(?:repo|tmp|out|opt)/.* \(deleted\)$", maps, re.MULTILINE)
                whole = whole and all(int(inode) in sizes for inode in mapped)
        return sum(sizes.values()), whole


def _field(usage: str, *names: str) -> int:
    """The first of these that the kernel reports, in bytes."""
    for name in names:
        if match := re.search(rf"^{name}: +(\d+) kB", usage, re.MULTILINE):
            return int(match[1]) * 1024
    return 0
