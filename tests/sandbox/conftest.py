import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from reperform.sandbox.cache import remove
from reperform.sandbox.image.build import build_image
from reperform.sandbox.image.pythons import image_lock
from reperform.sandbox.interface import REPOSITORY, Job
from reperform.standards.limits import RunLimits
from tests.driving import Installation

ORDINARY_USER = 60123
AS_ORDINARY_USER = f"""
import os, pickle, sys
sandbox, job = pickle.load(sys.stdin.buffer)
os.setgroups([]), os.setgid({ORDINARY_USER}), os.setuid({ORDINARY_USER})
sys.stdout.buffer.write(pickle.dumps(sandbox.run(job)))
"""


@pytest.fixture(scope="session")
def public_folder():
    """One that any user can reach, which pytest's own are not."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    remove(folder)


@pytest.fixture(scope="session", params=["root", "ordinary user"] if os.geteuid() == 0 else ["this user"])
def sandboxed(request, public_folder, cache):
    """Run Python code in the real sandbox. Root starts it another way, so under root both ways are tried."""
    workshop = Installation(public_folder / "home", cache, {}).workshop
    sandbox, image = workshop.sandbox, build_image(workshop.conda, image_lock("3.13"))
    lowered = request.param == "ordinary user"
    if lowered:
        image = replace(image, root=shutil.copytree(image.root, public_folder / "image", symlinks=True))
        if sandbox.prefix:
            prefix = shutil.copytree(sandbox.prefix, public_folder / "bubblewrap", symlinks=True)
            sandbox = replace(sandbox, prefix=prefix, program=prefix / "bin/bwrap")

    def run(code, *arguments, **limits):
        scratch = Path(tempfile.mkdtemp(dir=public_folder))
        (scratch / "repo").mkdir()
        command = shlex.join(["python", "-c", textwrap.dedent(code), *map(str, arguments)])
        job = Job(
            image,
            command,
            RunLimits(**{"seconds": 60} | limits),
            scratch,
            writable={REPOSITORY: scratch / "repo"},
        )
        if not lowered:
            return sandbox.run(job)
        for folder in (scratch, scratch / "repo"):
            os.chown(folder, ORDINARY_USER, ORDINARY_USER)
        given = pickle.dumps((sandbox, job))
        return pickle.loads(subprocess.check_output([sys.executable, "-c", AS_ORDINARY_USER], input=given))

    return run
