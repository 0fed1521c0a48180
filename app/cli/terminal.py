"""Write to a terminal. Text from documents and outputs stays text: no control code or markup acts."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.standards.text import harmless

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

_COLOURS = {
    "measured": "blue",
    **dict.fromkeys(("verified", "passed", "confirmed", "agrees", "ok", "yes", "PASS"), "green"),
    **dict.fromkeys(("contradicted", "failed", "disputed", "dissents", "FAIL"), "red"),
}

# A piece of a line is plain text, or text and its style.
Piece = str | tuple[str, str]


def coloured(word: str) -> Piece:
    return word, f"bold {_COLOURS.get(word.strip(), 'yellow')}"


def say(*pieces: Piece) -> None:
    """One line. Line breaks in a piece are flattened, so that quoted text cannot pose as a line of ours."""
    if sys.stdout.isatty():
        _console().print(_text(pieces), soft_wrap=True)
    else:
        print("".join(_flat(piece if isinstance(piece, str) else piece[0]) for piece in pieces).rstrip())


def say_field(name: str, *pieces: Piece) -> None:
    say((f"  {name:<10}", "dim"), *pieces)


def say_table(columns: Sequence[str], rows: Iterable[Sequence[Piece]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(_text([column]), overflow="fold")
    for row in rows:
        table.add_row(*(_text([cell]) for cell in row))
    _console().print(table)


def progress(message: str) -> None:
    print(f"· {_flat(message)}", file=sys.stderr, flush=True)


def say_error(cause: str, remedy: str | None) -> None:
    print(f"error: {harmless(cause)}" + (f"\n  try: {harmless(remedy)}" if remedy else ""), file=sys.stderr)


def print_json(value: dict[str, object]) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _flat(text: str) -> str:
    return harmless(re.sub(r"\n\s*", " ", text))


def _text(pieces: Iterable[Piece]) -> "Text":
    from rich.text import Text

    return Text.assemble(*(_flat(p) if isinstance(p, str) else (_flat(p[0]), p[1]) for p in pieces))


def _console() -> "Console":
    from rich.console import Console

    # Into a pipe, a row stays on one line.
    return Console(highlight=False, width=None if sys.stdout.isatty() else 100_000)
