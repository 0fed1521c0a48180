"""What every destination of events offers, and how it gets its secret."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from reperform.ledger.files import read_given
from reperform.ledger.home import Home
from reperform.ledger.report_settings import Subscription
from reperform.reports.events import Event
from reperform.reports.outbox import Outbox
from reperform.standards.errors import InputError, SetupError
from reperform.standards.text import decode

# It gives the address of what it made, if that has one.
Send = Callable[[Event], str | None]


class Destination(Protocol):
    """`key` names it in the outbox, and `name` to people. Neither they nor its errors hold a secret or a path."""

    @property
    def key(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> Subscription: ...

    def secret(self) -> str: ...

    def opened(self, outbox: Outbox, public_url: str | None) -> AbstractContextManager[Send]: ...


def read_secret(home: Home, what: str, variable: str, file: str | None) -> str:
    """A file is read for every delivery, so that it can be renewed under a running server."""
    if file is None:
        secret, place = os.environ.get(variable, ""), variable
    else:
        place = f"its `{what}_file`"
        try:
            secret = decode(read_given(home.folder / Path(file).expanduser()), place)
        except (InputError, OSError, RuntimeError):
            raise SetupError(f"{place} cannot be read", "check that path in settings.toml") from None
    if not re.fullmatch(r"[!-~]+", secret.strip()):
        raise SetupError(f"{place} holds no {what}", f"put the {what} there, and nothing else")
    return secret.strip()
