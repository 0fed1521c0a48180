"""An HTML table, whose cells may span rows and columns, as a plain grid."""

import re
from collections.abc import Sequence
from itertools import count

from reperform.runs.markup.blocks import Cell, Table

_WIDEST_SPAN = 50
# Every row is filled out to the widest, so that one long row would multiply all the others.
_WIDEST = 200
_A_VALUE = re.compile(r"\W{0,2}\d[\d,.]*+(?: ?[^\s\d]++){0,2}")


def span_of(attributes: Sequence[tuple[str, str | None]]) -> tuple[int, int]:
    """Its height and width."""
    given = (dict(attributes).get(name) or "" for name in ("rowspan", "colspan"))
    height, width = (min(int(value[:3]) or 1, _WIDEST_SPAN) if value.isdecimal() else 1 for value in given)
    return height, width


class SpannedGrid:
    def __init__(self) -> None:
        self._rows: list[dict[int, Cell]] = []
        self._row, self._column, self._first_with_data = -1, 0, -1

    def next_row(self) -> None:
        self._row, self._column = self._row + 1, 0

    def place(self, cell: Cell, span: tuple[int, int], *, is_data: bool) -> None:
        top, (height, width) = max(self._row, 0), span
        self._rows += [{} for _ in range(top + height - len(self._rows))]
        left = self._column = next(n for n in count(self._column) if n not in self._rows[top])
        for row in self._rows[top : top + height]:
            row.update(dict.fromkeys(range(left, left + width), cell))
        if is_data and self._first_with_data < 0:
            self._first_with_data = top

    def cells(self) -> list[Cell]:
        return list(dict.fromkeys(cell for row in self._rows for cell in row.values()))

    def table(self) -> Table | None:
        width = max((max(row) + 1 for row in self._rows if row), default=0)
        if width > _WIDEST:
            return None
        blank = Cell(0, "")
        grid = [tuple(row.get(column) or blank for column in range(width)) for row in self._rows]
        depth = self._first_with_data if self._first_with_data > 0 else self._unmarked_depth(grid)
        if len(grid) <= depth or width < 2:
            return None
        header = (" ".join(dict.fromkeys(row[n].text for row in grid[:depth])).strip() for n in range(width))
        return Table(max(cell.line for cell in grid[0]), tuple(header), tuple(grid[depth:]))

    @staticmethod
    def _unmarked_depth(grid: Sequence[Sequence[Cell]]) -> int:
        """With no `th`, a second row is a header too if the first has a cell over several columns."""
        if not grid:
            return 0
        values = [[cell.text for cell in row[1:] if _A_VALUE.fullmatch(cell.text)] for row in grid[:2]]
        if any(not value.isdecimal() and not re.fullmatch(r"\d+[- ]?\w+", value) for value in values[0]):
            return 0
        placed = [id(cell) for cell in grid[0] if cell.line]
        has_groups = len(set(placed)) < len(placed)
        return 2 if has_groups and len(grid) > 2 and not values[1] else 1
