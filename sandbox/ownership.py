"""Let a job reach its files. Root runs no job as itself, so it lends them to a user who owns nothing else."""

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


def open_to_all(folder: Path) -> None:
    """Modes that depend on no umask, and that let an unprivileged sandbox read what root built."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)
