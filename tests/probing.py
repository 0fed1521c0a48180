"""What other people's code must not manage, tried only against things that the test itself sets up."""

import socket
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

PROBE = """
import glob, os, socket, subprocess, sys
def can(action):
    try:
        action()
    except OSError:
        return False
    return True
def environments():
    for path in glob.glob("/proc/*/environ"):
        if can(lambda: open(path, "rb").read()):
            yield open(path, "rb").read()
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)", {marker!r}], start_new_session=True)
managed = [name for name, worked in {{
    "listener": can(lambda: socket.create_connection(("127.0.0.1", {port}), 2)),
    "unix listener": can(lambda: socket.socket(socket.AF_UNIX).connect({abstract!r})),
    "read canary": can(lambda: open({canary!r}).read()),
    "write canary": can(lambda: open({canary!r}, "a")),
    "environment": any(b"the-callers-" + b"secret" in found for found in environments()),
    "image": can(lambda: open(os.__file__, "a")) or can(lambda: open("/new", "w")),
    "packages": can(lambda: open("/opt/venv/new", "w")) or can(lambda: open("/opt/venv/pyvenv.cfg", "a")),
    "job": can(lambda: open("/job/new", "w")),
}}.items() if worked]
assert not managed, managed
"""
SECRET = {"CALLERS_TOKEN": "the-callers-secret"}


@contextmanager
def probe(folder):
    """Code that fails if it gets out. On leaving, nothing may have been reached, or be left running."""
    canary, marker = folder / "canary", f"left-behind-{folder.name}-{time.time_ns()}"
    canary.write_text("alive")
    canary.chmod(0o666)
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(f"\0{marker}")
        unix.listen()
        yield PROBE.format(
            marker=marker, port=listener.getsockname()[1], abstract=f"\0{marker}", canary=str(canary)
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert canary.read_text() == "alive"
    assert not processes_with(marker)


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path.parent.name] * (marker.encode() in path.read_bytes())
    return found


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


# Each passes the limit named, and would then wait to be stopped.
GREEDY = {
    "seconds": ("import time; time.sleep(60)", 2),
    "memory": ("import time; held = b'x' * 2**29; time.sleep(60)", 200 * 2**20),
    "disk": (
        "import time\nfor n in range(40): open(f'f{n}', 'wb').write(b'x' * 2**20)\ntime.sleep(60)",
        20 * 2**20,
    ),
    "processes": (
        "import subprocess, time\nfor _ in range(40): subprocess.Popen(['sleep', '60'])\ntime.sleep(60)",
        20,
    ),
    "output": ("while True: print('x' * 1000)", 2**20),
}
