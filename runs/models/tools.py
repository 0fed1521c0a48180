"""What a model may do in one tree: list, read and search. They see only its archive, and never a disk."""

import posixpath
from collections.abc import Callable, Iterator
from itertools import islice

from pydantic import Field

from reperform.runs.models.blinding import Blindfold
from reperform.runs.plans.reach import is_vendored
from reperform.runs.sources.tree import Tree
from reperform.standards.limits import MB
from reperform.standards.model import Model

_MOST_FILES, _MOST_LINES, _MOST_MATCHES, _LONGEST_LINE, _LONGEST_RESULT = 200, 300, 40, 400, 16_000


class ToolCall(Model):
    tool: str
    path: str = Field(description="A file or folder, from the top of the repository")
    text: str = Field("", description="What to search for")
    line: int = Field(0, description="The line to read from")


class Refused(Exception):
    """Why a call is not carried out."""


class Tools:
    """Text is masked before it is searched or cut, or a search for a number would confirm it."""

    def __init__(self, tree: Tree, allowed: tuple[str, ...], blindfold: Blindfold) -> None:
        self._tree, self._blindfold = tree, blindfold
        # Files go by their masked names, so that guessing at a name confirms no number.
        self._files = {blindfold.mask(path): path for path in sorted(tree.listing) if tree.follow(path)}
        known: dict[str, Callable[[str, ToolCall], str]] = {
            "list": self._list,
            "read": self._read,
            "search": self._search,
        }
        self._tools = {name: tool for name, tool in known.items() if name in allowed}

    @property
    def names(self) -> list[str]:
        return list(self._tools)

    def use(self, call: ToolCall) -> str:
        path = posixpath.normpath(call.path or ".")
        if call.tool not in self._tools:
            raise Refused("the standard allows no such tool")
        if path.startswith("/") or path.split("/")[0] == "..":
            raise Refused("the path is outside the repository")
        return self._tools[call.tool](path, call)[:_LONGEST_RESULT]

    def _files_in(self, path: str) -> list[str]:
        inside = (f for f in self._files if path in (".", f) or f.startswith(f"{path}/"))
        return sorted((f for f in inside if not is_vendored(f)), key=lambda f: (f.count("/"), f))

    def _shown(self, line: str) -> str:
        return self._blindfold.mask(line[: 2 * _LONGEST_LINE])[:_LONGEST_LINE]

    def _list(self, path: str, call: ToolCall) -> str:
        files = self._files_in(path)
        more = ["(and more)"] * (len(files) > _MOST_FILES)
        return "\n".join(files[:_MOST_FILES] + more) or "(no files)"

    def _read(self, path: str, call: ToolCall) -> str:
        if path not in self._files:
            raise Refused("the repository has no such file")
        lines, start = self._tree.text(self._files[path]).splitlines(), max(call.line - 1, 0)
        shown = [self._shown(line) for line in lines[start : start + _MOST_LINES]]
        return "\n".join(shown + ["(and more)"] * (len(lines) > start + _MOST_LINES)) or "(no text)"

    def _search(self, path: str, call: ToolCall) -> str:
        return "\n".join(islice(self._matches(path, call.text.lower()), _MOST_MATCHES)) or "(no match)"

    def _matches(self, path: str, wanted: str) -> Iterator[str]:
        for file in self._files_in(path):
            real = self._files[file]
            text = self._tree.text(real) if self._tree.listing[real].size <= MB else ""
            for number, line in enumerate(text.splitlines(), 1):
                if wanted in line.lower() and wanted in (shown := self._shown(line)).lower():
                    yield self._blindfold.mask(f"{file}:{number}: ") + shown
