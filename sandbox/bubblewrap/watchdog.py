"""Measure a sandbox's memory, tasks and disk from outside. No rlimit covers a whole tree of processes."""

import os
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from reperform.sandbox.disk import DiskMeter
from reperform.sandbox.interface import Limit
from reperform.standards.limits import RunLimits


class Watchdog:
    def __init__(self, limits: RunLimits, folders: Sequence[Path]) -> None:
        self._limits, self._folders = limits, folders
        self.peak_memory = 0
        self._disk = DiskMeter(limits.disk, folders)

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
        if self._disk.due() and self.over_disk(processes):
            return "disk"
        return None

    def over_disk(self, processes: Sequence[Path] = ()) -> bool:
        return self._disk.over(lambda sizes: self._count_deleted(processes, sizes))

    def _count_deleted(self, processes: Sequence[Path], sizes: dict[Hashable, int]) -> bool:
        whole = True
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
        return whole


def _field(usage: str, *names: str) -> int:
    """The first of these that the kernel reports, in bytes."""
    for name in names:
        if match := re.search(rf"^{name}: +(\d+) kB", usage, re.MULTILINE):
            return int(match[1]) * 1024
    return 0
