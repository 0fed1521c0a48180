"""Headings, tables, code and text in the HTML that READMEs embed."""

from html.parser import HTMLParser

from reperform.runs.markup.blocks import Block, Cell, Heading, Listing, Paragraph, Table
from reperform.runs.markup.inline import plain

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BREAKS = ("p", "li", "div", "summary", "blockquote", "caption", "dd", "dt")
_WIDEST_SPAN = 50


def html_blocks(text: str, first_line: int) -> list[Block]:
    reader = _Reader(first_line)
    reader.feed(text)
    reader.close()
    reader.end_table()
    return sorted(reader.blocks, key=lambda block: block.line)


class _Reader(HTMLParser):
    def __init__(self, first_line: int) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._first_line = first_line
        self._inside: str | None = None
        self._text, self._text_line, self._span = "", 0, (1, 1)
        self._rows: list[dict[int, Cell]] = []
        self._row, self._rows_with_data = -1, set[int]()
        self._paragraph_is_open = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("td", "th", "tr") and self._inside in ("td", "th"):
            self.handle_endtag(self._inside)
        if tag == "tr":
            self._row += 1
        elif tag in (*_HEADINGS, "td", "th", "pre", "script", "style") and self._inside is None:
            self._inside, self._text, self._text_line = tag, "", self._line
            spans = [
                value if (value := dict(attrs).get(name) or "").isdecimal() else "1"
                for name in ("rowspan", "colspan")
            ]
            self._span = (
                min(int(spans[0][:3]) or 1, _WIDEST_SPAN),
                min(int(spans[1][:3]) or 1, _WIDEST_SPAN),
            )
        elif tag == "br":
            self._text += " "
        elif tag in _BREAKS:
            self._paragraph_is_open = False

    def handle_data(self, data: str) -> None:
        leading = data[: len(data) - len(data.lstrip())].count("\n")
        if self._inside:
            if not self._text.strip() and self._inside != "pre":
                self._text_line = self._line + leading
            self._text += data
        elif data.strip():
            first, last = self._line + leading, self._line + data.rstrip().count("\n")
            earlier = self.blocks[-1] if self.blocks else None
            if isinstance(earlier, Paragraph) and (self._paragraph_is_open or earlier.last_line >= first):
                first = self.blocks.pop().line
            self.blocks.append(Paragraph(first, last))
            self._paragraph_is_open = True

    def handle_endtag(self, tag: str) -> None:
        if tag in ("tr", "table") and self._inside in ("td", "th"):
            self.handle_endtag(self._inside)
        if tag == "table":
            self.end_table()
        if tag != self._inside:
            return
        self._inside = None
        if tag in _HEADINGS:
            self.blocks.append(Heading(self._text_line, int(tag[1]), plain(self._text)))
        elif tag == "pre":
            self.blocks.append(Listing(self._text_line, "", tuple(self._text.split("\n"))))
        elif tag in ("td", "th"):
            self._place(Cell(self._text_line, plain(self._text)), tag)

    def end_table(self) -> None:
        width = max((max(row) + 1 for row in self._rows if row), default=0)
        grid = [[row.get(column, Cell(0, "")) for column in range(width)] for row in self._rows]
        depth = max(1, min(self._rows_with_data, default=1))
        if len(grid) > depth and width:
            header = (
                " ".join(dict.fromkeys(row[n].text for row in grid[:depth])).strip() for n in range(width)
            )
            line = max(cell.line for cell in grid[0])
            self.blocks.append(Table(line, tuple(header), tuple(map(tuple, grid[depth:]))))
        self._rows, self._row, self._rows_with_data = [], -1, set()

    def _place(self, cell: Cell, tag: str) -> None:
        top, (height, width) = max(self._row, 0), self._span
        self._rows += [{} for _ in range(top + height - len(self._rows))]
        left = next(column for column in range(len(self._rows[top]) + 1) if column not in self._rows[top])
        for row in self._rows[top : top + height]:
            row.update(dict.fromkeys(range(left, left + width), cell))
        if tag == "td":
            self._rows_with_data.add(top)

    @property
    def _line(self) -> int:
        return self._first_line + self.getpos()[0] - 1
