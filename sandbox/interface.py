"""What every back end must do: run one command in one image, with no network and within limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from reperform.standards.limits import RunLimits

# Where things appear inside. An image has an empty folder at each.
PREFIX = "/opt/env"
PACKAGES = "/opt/venv"
TOOLS = "/opt/tools"
REPOSITORY = "/repo"
JOB = "/job"
RESULTS = "/out"

Limit = Literal["seconds", "memory", "disk", "processes", "output"]


@dataclass(frozen=True)
class BuiltImage:
    root: Path
    digest: str
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Job:
    """Mounts map a place inside to a folder outside. `scratch` is an empty folder for the back end's use."""

    image: BuiltImage
    command: str
    limits: RunLimits
    scratch: Path
    directory: str = REPOSITORY
    variables: Mapping[str, str] = field(default_factory=dict)
    readable: Mapping[str, Path] = field(default_factory=dict)
    writable: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """`exit_status` is None when the job was stopped at a limit."""

    exit_status: int | None
    exceeded: Limit | None
    seconds: float
    peak_memory: int
    stdout: Path
    stderr: Path

    @property
    def succeeded(self) -> bool:
        return self.exit_status == 0 and self.exceeded is None

    def last_words(self, size: int = 16384) -> str:
        ends = []
        for path in (self.stdout, self.stderr):
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - size))
                ends.append(file.read().decode(errors="replace").strip())
        return "\n".join(filter(None, ends))


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, job: Job) -> Outcome:
        """Run `job.command` under bash. No process of the job is alive once this returns or raises."""
