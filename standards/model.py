"""The base of every record and setting, and the shapes of their commonest fields."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError


class Model(BaseModel):
    """Immutable data. Unknown fields are ignored, so that a later version may add some."""

    # Schemas are built on first use, since each command needs only a few of them.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Config(Model):
    """Data that people write, where an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid")


def moment(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp)


def timestamp(when: datetime) -> str:
    return when.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _a_real_moment(text: str) -> str:
    moment(text)
    return text


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Seconds = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,9}(\.[0-9]{1,9})?$")]
Timestamp = Annotated[
    str,
    StringConstraints(pattern=r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z$"),
    AfterValidator(_a_real_moment),
]
