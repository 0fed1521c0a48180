"""The committed files that a run may have copied a value from, as text."""

import codecs
import pickletools
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from reperform.runs.observing.output import Output
from reperform.runs.sources.tree import Tree
from reperform.standards.limits import MB

_LARGEST_GIVEN, _GIVEN_IN_ALL = 16 * MB, 256 * MB
# A constant in a program is what that program does. Whether it should is a question for a review.
_PROGRAMS = (".py", ".sh", ".pyc", ".so")


def given_files(tree: Tree | None, untouched: Collection[str | None]) -> Iterator[Output]:
    if tree is None:
        return
    sizes = {p: tree.listing[p].size for p in tree.files if p not in untouched and not p.endswith(_PROGRAMS)}
    room, chosen = _GIVEN_IN_ALL, set()
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        if room < 0 or sizes[path] > _LARGEST_GIVEN:
            break
        chosen.add(path)
    for path, content in tree.read_many(chosen):
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            yield Output(ascii(path)[1:-1], content.decode("utf-16", errors="replace").encode())
        elif path.endswith((".pkl", ".pickle", ".p")):
            yield Output(ascii(path)[1:-1], _pickled_values(content))
        elif b"\0" not in content[:1024]:
            yield Output(ascii(path)[1:-1], content)


def _pickled_values(content: bytes) -> bytes:
    """Each number that follows a name. The pickle's opcodes are only listed, never carried out."""
    lines, name = [], ""
    with suppress(ValueError):
        for _, argument, _ in islice(pickletools.genops(content), 100_000):
            if isinstance(argument, str):
                name = argument[:100]
            elif isinstance(argument, float):
                lines.append(f"{name}: {argument!r}" if name else repr(argument))
    return "\n".join(lines).encode(errors="replace")
