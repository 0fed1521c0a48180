"""Faults for the program to meet: death at a chosen step, and a disk of its own that fills or turns read-only."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

# The calls through which Python, SQLite and DuckDB change files.
_WRITING = {
    *("open", "write", "writelines", "flush", "close", "__exit__", "replace", "rename", "mkdir", "unlink"),
    *("remove", "rmdir", "link", "execute", "executemany"),
}


def dying_at(step, folder, tally=None):
    """A `prepare` that sends SIGKILL right after the call that changes the folder for the `step`th time."""
    return partial(_watch, step, folder, tally)


def _watch(step, folder, tally):
    state, changes = _state_of(folder), 0

    def after_call(frame, event, called):
        nonlocal state, changes
        if event != "c_return" or called.__name__ not in _WRITING or isinstance(called.__self__, str | bytes):
            return
        if (now := _state_of(folder)) != state:
            state, changes = now, changes + 1
            if tally:
                tally.write_text(str(changes))
            if changes == step:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(after_call)


def _state_of(folder):
    state = {}
    with suppress(FileNotFoundError):
        for found in os.scandir(folder):
            with suppress(FileNotFoundError):
                state[found.name] = (
                    _state_of(found) if found.is_dir() else (found.inode(), found.stat().st_size)
                )
    return state


@dataclass
class Disk:
    """A tmpfs in namespaces of its own. The program finds it at `mount` once it has `enter`ed, and tests at `seen`."""

    mount: Path
    shell: subprocess.Popen

    @property
    def seen(self):
        return Path(f"/proc/{self.shell.pid}/root{self.mount}")

    @property
    def enter(self):
        return partial(_enter, self.shell.pid)

    def set(self, options):
        self.shell.stdin.write(f"mount -t tmpfs -o {options} tmpfs '{self.mount}'; echo $?\n")
        self.shell.stdin.flush()
        assert self.shell.stdout.readline() == "0\n"

    def leave_free(self, pages):
        with (self.seen / "ballast").open("wb") as ballast:
            room = os.statvfs(self.seen)
            ballast.write(bytes((room.f_bavail - pages) * room.f_bsize))


@contextmanager
def small_disk(mount):
    mount.mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        disk = Disk(mount, shell)
        disk.set("size=2m")
        yield disk


def _enter(pid):
    for kind in ("user", "mnt"):
        with open(f"/proc/{pid}/ns/{kind}") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
