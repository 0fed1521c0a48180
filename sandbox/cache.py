"""The folder of images, packages and environments. Evaluated code can never write to it."""

import os
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reperform.sandbox.workspace import walk
from reperform.standards.errors import SetupError

_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def section(self, name: str) -> Path:
        try:
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(
                f"cannot use the cache at {self.folder}: {error.strerror}",
                "set REPERFORM_CACHE to a writable folder",
            ) from None
        return self.folder / name

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder, on the cache's disk because /tmp is often small or held in memory."""
        for leftover in self.section("scratch").glob("[!.]*"):
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    remove(leftover)
        with ExitStack() as stack:
            with self._gate():
                folder = Path(tempfile.mkdtemp(dir=self.section("scratch")))
                # Held while the folder is in use, and let go by the system if this process dies.
                lock = folder.with_name(f".{folder.name}.lock")
                stack.callback(lock.unlink, missing_ok=True)
                stack.enter_context(FileLock(lock))
            stack.callback(remove, folder)
            yield folder

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For pruning. All work has a scratch folder for as long as it needs the cache."""
        with self._gate():
            for lock in self.section("scratch").glob(".*.lock"):
                try:
                    with FileLock(lock, timeout=0):
                        pass
                except Timeout:
                    raise SetupError(
                        "another command is using the cache", "prune it when that has ended"
                    ) from None
                lock.unlink(missing_ok=True)
            yield

    def _gate(self) -> FileLock:
        return FileLock(self.section("scratch").with_name(".gate.lock"))

    def built(self, section: str, key: str, build: Callable[[Path], None]) -> Path:
        """A folder that `build` fills once. It appears whole or not at all, however many ask at once."""
        folder = self.section(section) / key
        if not folder.exists():
            with FileLock(folder.with_name(f".{key}.lock")):
                if not folder.exists():
                    with self.scratch() as scratch:
                        draft = scratch / "draft"
                        draft.mkdir()
                        draft.chmod(0o755)
                        build(draft)
                        draft.rename(folder)
        with suppress(OSError):
            # Pruning goes by this time.
            os.utime(folder)
        return folder


def remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # Evaluated code may leave folders locked or nested very deep. Neither tool follows links.
        if os.name == "posix":
            subprocess.run(["chmod", "-R", "u+rwX", "--", folder], capture_output=True, check=False)
            subprocess.run(["rm", "-rf", "--", folder], capture_output=True, check=False)
        else:
            # Windows will not delete a read-only file, as git's objects are.
            for path, status in walk(folder):
                if stat.S_ISREG(status.st_mode):
                    with suppress(OSError):
                        (folder / path).chmod(stat.S_IWRITE)
            shutil.rmtree(folder, ignore_errors=True)
