"""The parts of a document, whatever its markup. Lines count from 1."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    """It holds no text: quotes are cut from the document's own lines."""

    line: int
    last_line: int


@dataclass(frozen=True)
class Cell:
    line: int
    text: str


@dataclass(frozen=True)
class Table:
    line: int
    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    caption: str = ""


@dataclass(frozen=True)
class Listing:
    """A block of code or pasted output. `line` is that of its first line of text."""

    line: int
    language: str
    lines: tuple[str, ...]


Block = Heading | Paragraph | Table | Listing
