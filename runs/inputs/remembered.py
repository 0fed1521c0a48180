"""The places that were given as private inputs, so that a forgotten flag does not file one as code."""

import os
from pathlib import Path

from reperform.ledger.home import Home
from reperform.verify.canonical import sha256


def remember(home: Home, path: Path, *, private: bool) -> None:
    mark = _mark(home, path)
    if private:
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    else:
        mark.unlink(missing_ok=True)


def was_private(home: Home, path: Path) -> bool:
    """`path` leads through no link."""
    return _mark(home, path).exists()


def _mark(home: Home, path: Path) -> Path:
    return home.folder / "private-inputs" / sha256(os.fsencode(path))
