"""Lay the texts of sources out as a tree, which is what a model's tools can search and read."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from reperform.runs.sources.tree import Tree, pack
from reperform.standards.limits import Limits
from reperform.verify.archive import Item
from reperform.verify.inquiries.exhibits import Exhibit
from reperform.verify.records.recipe import Code

_WIDTH, _LINES_IN_A_FILE = 300, 800


def as_tree(exhibits: Sequence[Exhibit], archive: Path) -> Tree:
    """The tools cut long lines and pass over large files, so the texts are wrapped and parted."""

    def listed() -> Iterator[Item]:
        for exhibit in exhibits:
            lines = [part for line in exhibit.text.splitlines() for part in _wrapped(line)]
            yield Item(f"source-{exhibit.number}", "folder")
            for start in range(0, len(lines), _LINES_IN_A_FILE):
                content = "\n".join(lines[start : start + _LINES_IN_A_FILE]).replace("\0", " ").encode()
                path = f"source-{exhibit.number}/{start // _LINES_IN_A_FILE + 1:04}.txt"
                yield Item(path, "file", len(content), io.BytesIO(content))

    limits = Limits()
    digest = pack(listed(), archive, limits)
    code = Code(kind="folder", repository="sources", tree=digest, format="tar", date="1970-01-01T00:00:00Z")
    return Tree(code, archive, limits)


def _wrapped(line: str) -> Iterator[str]:
    start = 0
    while len(line) - start > _WIDTH:
        gap = max(line.rfind(mark, start + _WIDTH // 2, start + _WIDTH) for mark in " ,")
        end = gap + 1 if gap > 0 else start + _WIDTH
        yield line[start:end]
        start = end
    yield line[start:]
