"""The words of a PDF, each with its place on the page."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pymupdf

from reperform.runs.markup.inline import RAISED
from reperform.standards.errors import InputError

# No images, and ligatures as their letters.
_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_WHITESPACE
_MARKS = re.compile(r"[\d,−+-]+")
_LOOKALIKES = str.maketrans({"‐": "-", "‑": "-", "\xad": "-", "∼": "~", "∗": "*"})
_BOLD = re.compile(r"bold|black|medi|cmbx|sfbx|semib", re.IGNORECASE)

Span = dict[str, Any]


@dataclass(slots=True)
class Word:
    """`left` and `right` run along the text, and `baseline` down the page, however the page is turned."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    bold: bool = False

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


@contextmanager
def opened(content: bytes, name: str) -> Iterator[Any]:
    pymupdf.TOOLS.mupdf_display_errors(False)
    try:
        with pymupdf.open(stream=content, filetype="pdf") as pdf:
            if pdf.needs_pass:
                raise InputError(f"{name} is encrypted, and needs a password", "save a copy without one")
            # MuPDF makes what it can of a download that broke off, and claims would go missing unnoticed.
            if not pdf.page_count or (pdf.is_repaired and b"%%EOF" not in content[-1024:]):
                raise InputError(f"{name} is a damaged PDF: pages may be missing", "get a whole copy")
            yield pdf
    except (RuntimeError, pymupdf.mupdf.FzErrorBase) as error:
        raise InputError(f"{name} is a damaged PDF: {error}", "get a whole copy") from None


def words_on(page: Any) -> list[Word]:
    """In the order that they were drawn. Text across the page's own direction is a stamp or an axis."""
    lines = [line for block in page.get_text("rawdict", flags=_FLAGS)["blocks"] for line in block["lines"]]
    weights: Counter[tuple[float, float]] = Counter()
    for line in lines:
        line["dir"] = round(line["dir"][0], 1), round(line["dir"][1], 1)
        weights[line["dir"]] += sum(len(span["chars"]) for span in line["spans"])
    direction = max(weights, key=weights.__getitem__, default=(1.0, 0.0))
    words: list[Word] = []
    for line in lines:
        if line["dir"] == direction:
            for span in line["spans"]:
                for piece in _pieces(span, *direction):
                    _append(words, piece)
    for word in words:
        word.text = word.text.strip()
    return [word for word in words if word.text]


def _pieces(span: Span, across: float, down: float) -> Iterator[Word]:
    """A piece that ends in a space is a finished word."""
    bold, piece = bool(span["flags"] & pymupdf.TEXT_FONT_BOLD or _BOLD.search(span["font"])), None
    for character in span["chars"]:
        (x, y), (x0, y0, x1, y1), text = character["origin"], character["bbox"], character["c"]
        start, width = x * across + y * down, abs((x1 - x0) * across + (y1 - y0) * down)
        if piece is None:
            piece = Word("", start, start, y * across - x * down, span["size"], bold)
        if text.isspace():
            piece.text += " "
            yield piece
            piece = None
        else:
            piece.text += text if text.isascii() else _ordinary(text)
            piece.right = start + width
    if piece:
        yield piece


def _ordinary(character: str) -> str:
    """Mathematics has letters and digits of its own."""
    if unicodedata.category(character) == "Cs":
        return "\ufffd"
    is_styled = unicodedata.decomposition(character).startswith(("<font>", "<compat>", "<wide>"))
    return (unicodedata.normalize("NFKC", character) if is_styled else character).translate(_LOOKALIKES)


def _append(words: list[Word], piece: Word) -> None:
    last = words[-1] if words else None
    if last is None or last.text.endswith(" "):
        words += [piece] * (piece.text != " ")
        return
    rise, size = last.baseline - piece.baseline, max(last.size, piece.size)
    if piece.text == " ":
        last.text += " "
    elif abs(rise) > 0.7 * size or not -0.5 * size < piece.left - last.right < 0.15 * size:
        words.append(piece)
    else:
        # A footnote's mark must not become one more digit of the number before it, or after it.
        if piece.size < 0.9 * last.size and rise > 0.15 * size and _MARKS.fullmatch(piece.text.strip()):
            piece.text = piece.text.translate(RAISED)
        elif last.size < 0.9 * piece.size and rise < -0.15 * size and _MARKS.fullmatch(last.text):
            last.text = last.text.translate(RAISED) + " "
            last.baseline, last.size = piece.baseline, piece.size
        elif piece.size < 0.9 * last.size and last.text[-1].isdigit() and piece.text[0].isdigit():
            piece.text = f" ({piece.text.strip()}) "
        last.text += piece.text
        last.right = piece.right
