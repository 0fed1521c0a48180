"""Root runs no job as itself, so it lends a job's folders to a user who owns nothing else."""

import os
from collections.abc import Iterable
from pathlib import Path

from reperform.sandbox.workspace import walk
from reperform.standards.errors import SetupError

# In the range that Debian reserves and never hands out, unlike `nobody`, which daemons share.
UNPRIVILEGED = 65533


def hand_over(folders: Iterable[Path], user: int) -> None:
    try:
        for folder in folders:
            os.chown(folder, user, user)
            for path, _ in walk(folder):
                if len(os.fsencode(folder / path)) < 4096:
                    os.chown(folder / path, user, user, follow_symlinks=False)
    except OSError as error:
        raise SetupError(
            f"root cannot give the sandbox's files to user {user}: {error.strerror}",
            "run as an ordinary user, or set REPERFORM_CACHE to a local disk",
        ) from None
