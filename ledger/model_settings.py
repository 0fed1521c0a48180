"""The `[model]` table of settings.toml. Keys are read from the environment, and never stand here."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from reperform.standards.model import Config
from reperform.standards.origins import origin_of

_DEFAULT_GEMINI = "gemini-3.5-flash"


def full_name(text: str) -> str:
    """PROVIDER:MODEL, where Google's two providers have a default model."""
    name = f"{text}:{_DEFAULT_GEMINI}" if text in ("gemini", "vertex") else text
    if not re.fullmatch(r"(?:gemini|vertex|openai):[A-Za-z0-9][A-Za-z0-9._:/@-]{0,150}", name):
        raise ValueError("write gemini, vertex, gemini:MODEL, vertex:MODEL or openai:MODEL")
    return name


def plain_address(url: str) -> str:
    if origin_of(url) is None or not re.fullmatch(r"[!-~]+", url) or "?" in url or "#" in url:
        raise ValueError("write an http:// or https:// address with no user name, password or query")
    return url.rstrip("/")


class ModelSettings(Config):
    """An address belongs to one provider, so that `--model` cannot send another's key there."""

    name: Annotated[str, AfterValidator(full_name)] | None = None
    urls: dict[Literal["gemini", "vertex", "openai"], Annotated[str, AfterValidator(plain_address)]] = Field(
        default_factory=dict
    )
    project: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.:-]*$")] | None = None
    location: Annotated[str, Field(pattern=r"^[a-z0-9-]+$")] = "global"
    tokens: Annotated[int, Field(ge=1, le=10**9)] = 300_000
    reply_tokens: Annotated[int, Field(ge=1, le=10**6)] = 8192
    seconds: Annotated[int, Field(ge=1, le=3600)] = 120
    retries: Annotated[int, Field(ge=0, le=10)] = 3
    pause: Annotated[float, Field(ge=0, le=60)] = 2
