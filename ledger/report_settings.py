"""The `[reports]` table of settings.toml. It says where secrets are, and never holds one."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from reperform.ledger.model_settings import plain_address
from reperform.standards.model import Config
from reperform.standards.origins import origin_of

EventType = Literal["new", "reverified", "verdict_changed", "disputed"]


def repository_name(text: str) -> str:
    name = text.strip().removeprefix("https://github.com/").rstrip("/").removesuffix(".git")
    if not re.fullmatch(r"[\w-]{1,39}/(?!\.\.?$)[\w.-]{1,100}", name, re.ASCII):
        raise ValueError("write the repository as OWNER/NAME")
    return name


def _a_variable(name: str) -> str:
    # The likeliest mistake is the secret itself, which no message may then repeat.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,99}", name):
        raise ValueError("write the name of an environment variable, in capitals, and not its value")
    return name


def _an_endpoint(url: str) -> str:
    if origin_of(url) is None or not re.fullmatch(r"[!-~]+", url):
        raise ValueError("write an http:// or https:// address with no user name or password")
    return url


_Variable = Annotated[str, AfterValidator(_a_variable)]


class Subscription(Config):
    """With `history`, a new destination is also told all that was filed before it was set up."""

    events: tuple[EventType, ...] = Field(get_args(EventType), min_length=1)
    history: bool = False


class GitHubSettings(Subscription):
    repository: Annotated[str, AfterValidator(repository_name)]
    token_variable: _Variable = "GITHUB_TOKEN"
    token_file: str | None = None
    labels: tuple[Annotated[str, Field(min_length=1, max_length=50)], ...] = ()


class WebhookSettings(Subscription):
    url: Annotated[str, AfterValidator(_an_endpoint)]
    secret_variable: _Variable = "REPERFORM_WEBHOOK_SECRET"
    secret_file: str | None = None


class ReportSettings(Config):
    public_url: Annotated[str, AfterValidator(plain_address)] | None = None
    github: tuple[GitHubSettings, ...] = ()
    webhooks: tuple[WebhookSettings, ...] = ()

    @model_validator(mode="after")
    def _each_is_named_once(self) -> Self:
        names = [each.repository.lower() for each in self.github] + [each.url for each in self.webhooks]
        if len(set(names)) < len(names):
            raise ValueError("a repository or a webhook is listed twice")
        return self
