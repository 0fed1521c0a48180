"""The bytes that an attempt made, as lines of text whose positions lead back to those bytes."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from reperform.runs.readings.labels import split_in
from reperform.runs.readings.reader import STATEMENT_MARK, bare_value, readings_in
from reperform.runs.readings.reading import Reading
from reperform.standards.claims import Label
from reperform.standards.metrics import mentions
from reperform.standards.numbers import Quantity
from reperform.verify.canonical import sha256

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[ -/]?[@-~]|\][^\x07\x1b]{0,500}(?:\x07|\x1b\\))|\ufeff")
# Progress bars redraw with carriage returns and backspaces.
_LINE = re.compile(rb"([^\r\n\x08]*)(?:\r\n|[\r\n]|\x08+|\Z)")


@dataclass(frozen=True)
class Output:
    name: str
    content: bytes

    @cached_property
    def digest(self) -> str:
        return sha256(self.content)

    @cached_property
    def lines(self) -> list[str]:
        return [
            _ESCAPE.sub("", raw) if "\x1b" in raw or "\ufeff" in raw else raw for _, raw in self._raw_lines
        ]

    @cached_property
    def metrics(self) -> set[str]:
        """Those that it names anywhere. This is far quicker to learn than its readings, for a file of data."""
        phrases = set(re.findall(r"[^\W\d][\w^@ -]{0,60}", self.content.decode(errors="replace")))
        return {mention.metric.name for mention in mentions("\n".join(phrases))}

    @cached_property
    def readings(self) -> list[Reading]:
        found = readings_in(self.lines)
        # A file's name, such as train_results.json, says what the values in it are of.
        split = split_in(self.name.rpartition("/")[2], prose=False) if self.name.startswith("./") else None
        if split:
            found = [
                r if r.label.split else replace(r, label=r.label.model_copy(update={"split": split}))
                for r in found
            ]
        return found

    def bare_reading(self, label: Label, statement: int | None) -> Reading | None:
        """The number that is all that a statement printed, taken to be the thing that it was asked for."""
        marks = [
            (row, int(m[1])) for row, line in enumerate(self.lines) if (m := STATEMENT_MARK.fullmatch(line))
        ]
        start = next(
            (row + 1 for row, number in marks if number == statement), 0 if statement is None else None
        )
        if start is None:
            return None
        end = next((row for row, _ in marks if row >= start), len(self.lines))
        alone = bare_value(self.lines[start:end])
        return Reading(label, alone[1], start + alone[0], statement=statement) if alone else None

    def byte_range(self, row: int, quantity: Quantity) -> tuple[int, int] | None:
        """None if colour codes stand inside the number, so that no range of bytes spells it."""
        offset, raw = self._raw_lines[row]
        column = quantity.start
        for escape in _ESCAPE.finditer(raw):
            if escape.start() <= column:
                column += len(escape[0])
        start = offset + len(raw[:column].encode(errors="surrogateescape"))
        value = quantity.value.encode()
        return (start, start + len(value)) if self.content.startswith(value, start) else None

    @cached_property
    def _raw_lines(self) -> list[tuple[int, str]]:
        return [(m.start(), m[1].decode(errors="surrogateescape")) for m in _LINE.finditer(self.content)]
