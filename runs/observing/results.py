"""Choose, among the files that a run wrote, those that are kept and read as its results."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reperform.runs.observing.data_files import holds_data, is_named_as_results, is_named_as_something_else
from reperform.runs.observing.derived import derived_from, from_wide
from reperform.runs.observing.output import Output
from reperform.runs.readings.by_name import readings_by_name
from reperform.runs.readings.files import RECORDS, TABLES, YAML, suffix_of
from reperform.runs.sources.tree import Tree
from reperform.standards.limits import MB
from reperform.verify.records.recipe import Recipe

_KB = 1024
_LARGEST = {".json": 4 * MB, ".xml": 4 * MB, ".eval": 16 * MB, ".log": MB, ".out": MB}
_LARGEST |= dict.fromkeys((*TABLES, *RECORDS), MB) | dict.fromkeys(YAML, 256 * _KB)
# Prose can be anything, so it needs a name that says what it is, or to be no more than a few lines.
_LARGEST_NAMED, _LARGEST_UNNAMED = {".txt": MB, ".md": MB}, {".txt": 4 * _KB}
_QUICKLY_READ = 16 * _KB
_MOST_KEPT, _MOST_OPENED = 200, 1000


def files_asked_for(recipe: Recipe, pointed_at: str | None) -> set[str]:
    """The file that a person pointed at, and any that the command's output is sent to."""
    targets = re.findall(r"(?:>|\btee(?: -a)? )\s*[\"']?([\w./-]+)", recipe.command)
    sent_to = {posixpath.normpath(posixpath.join(recipe.directory or "", target)) for target in targets}
    return sent_to | ({pointed_at} if pointed_at else set())


def result_files(
    workspace: Path,
    written: dict[str, int],
    asked: set[str],
    tree: Tree | None,
    given: Sequence[Output],
    room: int,
    unlisted: Collection[str] = (),
) -> list[Output]:
    """`written` gives each file's size. Those `asked` for are kept whatever they hold, while there is `room`.

    `unlisted` are the metrics sought that we do not know.
    """
    likely = [path for path, size in written.items() if path not in asked and _could_be_results(path, size)]
    likely.sort(key=lambda path: not is_named_as_results(path))
    paths = [path for path in (*sorted(asked & written.keys()), *likely) if path.isprintable()][:_MOST_OPENED]
    grown = [p for p in paths if tree and p in tree.files and 0 < tree.listing[p].size < written[p] <= room]
    committed = dict(tree.read_many(grown)) if tree else {}
    copied = {output.content for output in given}
    kept: list[Output] = []
    for path in paths:
        if written[path] > room or len(kept) >= _MOST_KEPT:
            continue
        try:
            content = (workspace / path).read_bytes()
        except PermissionError:
            continue
        outputs = [_as_found(each, committed.get(path), copied) for each in outputs_of(path, content)]
        size = sum(len(output.content) for output in outputs)
        if size <= room and (path in asked or _holds_results(outputs[-1], unlisted)):
            kept += outputs
            room -= size
    return kept


def _could_be_results(path: str, size: int) -> bool:
    largest = _LARGEST | (_LARGEST_NAMED if is_named_as_results(path) else _LARGEST_UNNAMED)
    return 0 < size <= largest.get(suffix_of(path), 0) and not is_named_as_something_else(path)


def outputs_of(path: str, content: bytes) -> Iterator[Output]:
    yield Output(f"./{path}", content)
    if derived := derived_from(f"./{path}", content):
        yield derived


def _as_found(output: Output, committed: bytes | None, copied: set[bytes]) -> Output:
    """Marks what the run did not make. Appending does not read a file, and leaves the author's results in it."""
    if output.content in copied:
        return replace(output, inherited=len(output.content))
    for earlier in filter(None, (committed, from_wide(committed or b""))):
        if output.content.startswith(earlier):
            return replace(output, inherited=len(earlier))
    return output


def _holds_results(output: Output, unlisted: Collection[str]) -> bool:
    if holds_data(output):
        return False
    if any(readings_by_name(metric, output.name, output.lines) for metric in unlisted):
        return True
    return bool(output.readings if len(output.content) <= _QUICKLY_READ else output.metrics)
