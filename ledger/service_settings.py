"""The [service] table of settings.toml."""

from typing import Annotated

from pydantic import Field

from reperform.standards.limits import KB, MB, Positive, Size
from reperform.standards.model import Config


class ServiceSettings(Config):
    """A rate is requests a minute: writes for each key, and the others for each client address."""

    public_url: Annotated[str, Field(pattern=r"^https?://[!-~]+$")] | None = None
    workers: Annotated[int, Field(ge=1, le=256)] = 2
    queue: Positive = 500
    tries: Annotated[int, Field(ge=1, le=20)] = 3
    job_seconds: Positive = 4 * 3600
    worker_silence: Annotated[int, Field(ge=2, le=3600)] = 30
    regrade_wait: Positive = 3600
    body: Size = 256 * KB
    upload: Size = 256 * MB
    write_rate: Positive = 300
    costly_rate: Positive = 300
    read_rate: Positive = 30_000
