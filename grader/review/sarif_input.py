"""The part of SARIF 2.1.0 that says what was found, and where."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Self, TypeVar
from urllib.parse import unquote

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from reperform.standards.model import Model

T = TypeVar("T")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:(?://[^/]*)?(?=/)")


class Raised(NamedTuple):
    check: str | None
    level: str | None
    path: str | None
    line: int | None
    message: str


class _Part(Model):
    model_config = ConfigDict(alias_generator=to_camel)


class _Message(_Part):
    text: str | None = None
    markdown: str | None = None
    id: str | None = None
    arguments: list[str] = Field(default_factory=list)


class _Address(_Part):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class _Artifact(_Part):
    location: _Address | None = None


class _Region(_Part):
    start_line: int | None = None


class _PhysicalLocation(_Part):
    artifact_location: _Address | None = None
    region: _Region | None = None


class _Location(_Part):
    physical_location: _PhysicalLocation | None = None


class _Configuration(_Part):
    level: str | None = None


class _Rule(_Part):
    id: str | None = None
    index: int = -1
    short_description: _Message = Field(default_factory=_Message)
    message_strings: dict[str, _Message] = Field(default_factory=dict)
    default_configuration: _Configuration = Field(default_factory=_Configuration)


class _Driver(_Part):
    name: str
    rules: list[_Rule] = Field(default_factory=list)
    global_message_strings: dict[str, _Message] = Field(default_factory=dict)


class _Tool(_Part):
    driver: _Driver


class _Result(_Part):
    message: _Message
    rule_id: str | None = None
    rule_index: int = -1
    rule: _Rule = Field(default_factory=_Rule)
    kind: str = "fail"
    level: str | None = None
    locations: list[_Location] | None = None
    analysis_target: _Address | None = None


class _Run(_Part):
    tool: _Tool
    results: list[_Result] | None = None
    artifacts: list[_Artifact] = Field(default_factory=list)
    original_uri_base_ids: dict[str, _Address] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_scanned(self) -> Self:
        # SARIF writes an empty list for nothing found, and no list for a scan that did not happen.
        if self.results is None:
            raise ValueError("a run has no `results`, so its scanner did not finish")
        return self

    def raised(self) -> Iterator[Raised]:
        rules = self.tool.driver.rules
        by_id = {rule.id: rule for rule in rules}
        for result in self.results or ():
            if result.kind in ("pass", "notApplicable"):
                continue
            named = result.rule_id or result.rule.id
            indexed = None if named else _at(rules, max(result.rule_index, result.rule.index))
            rule = by_id.get(named) or indexed or result.rule
            physical = (location.physical_location for location in result.locations or ())
            place = next(filter(None, physical), _PhysicalLocation())
            yield Raised(
                named or rule.id,
                result.level or rule.default_configuration.level,
                self._path(place.artifact_location or result.analysis_target),
                place.region.start_line if place.region else None,
                self._text(result.message, rule),
            )

    def _path(self, address: _Address | None) -> str | None:
        """A base that the log leaves open is taken for the top of the code."""
        if address and address.uri is None and (artifact := _at(self.artifacts, address.index)):
            address = artifact.location
        if address is None or not address.uri:
            return None
        uri, bases = address.uri, dict(self.original_uri_base_ids)
        while not _SCHEME.match(uri) and not uri.startswith("/") and address.uri_base_id in bases:
            address = bases.pop(address.uri_base_id or "")
            uri = f"{address.uri.removesuffix('/')}/{uri}" if address.uri else uri
        scheme = _SCHEME.match(uri)
        return re.sub(r"^/(?=[A-Za-z]:/)", "", unquote(uri[scheme.end() if scheme else 0 :]))

    def _text(self, message: _Message, rule: _Rule) -> str:
        named = (self.tool.driver.global_message_strings | rule.message_strings).get(message.id or "")
        text = message.text or message.markdown or (named or rule.short_description).text or ""
        if not message.arguments:
            return text

        def filled(match: re.Match[str]) -> str:
            return match[0][0] if match[1] is None else _at(message.arguments, int(match[1])) or match[0]

        return re.sub(r"\{\{|\}\}|\{([0-9]{1,4})\}", filled, text)


class SarifLog(_Part):
    version: Literal["2.1.0"]
    runs: list[_Run]


def _at(items: Sequence[T], index: int) -> T | None:
    return items[index] if 0 <= index < len(items) else None
