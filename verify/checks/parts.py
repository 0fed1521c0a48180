"""Check that the submodules and LFS files of some code are the ones that its commit refers to."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from reperform.standards.model import timestamp
from reperform.verify.archive import Item, git_object_id, git_tree_id, items
from reperform.verify.checks.outcome import require
from reperform.verify.evidence import Objects
from reperform.verify.records.recipe import Code

LARGEST_POINTER = 1024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*"
)


def lfs_pointer(content: bytes) -> tuple[str, int] | None:
    match = _POINTER.fullmatch(content)
    return (match[1].decode(), int(match[2])) if match else None


def commit_date(commit_object: bytes) -> str:
    signed = re.search(rb"^committer .* (\d{1,10}) [-+]\d+$", commit_object, re.MULTILINE)
    return timestamp(datetime.fromtimestamp(int(signed[1]) if signed else 0, UTC))


def require_tree_of(commit: str, commit_object: str, archive: str, objects: Objects) -> None:
    content = objects.read(commit_object, objects.limits.record)
    require(
        git_object_id("commit", len(content), [content], commit) == commit,
        f"the commit object is not commit {commit}",
    )
    with objects.open(archive) as file:
        tree_id = git_tree_id(items(file, "tar", objects.limits), commit)
    require(content.startswith(f"tree {tree_id}\n".encode()), f"the code is not the tree of {commit}")


def require_parts(code: Code, objects: Objects) -> None:
    """A part comes after the submodule that holds it."""
    if not code.parts:
        return
    with objects.open(code.tree) as file:
        references = _references(items(file, code.format, objects.limits), "")
    for part in code.parts:
        kind, named = references.pop(part.path, ("", ""))
        if part.commit_object is None:
            require(
                (kind, named) == ("lfs", part.digest),
                f"{part.path} is not the LFS file that the commit names",
            )
            continue
        require(kind == "submodule", f"the commit has no submodule {part.path}")
        require_tree_of(named, part.commit_object, part.digest, objects)
        with objects.open(part.digest) as file:
            references |= _references(items(file, "tar", objects.limits), f"{part.path}/")


def _references(listed: Iterable[Item], prefix: str) -> dict[str, tuple[str, str]]:
    found = {}
    for item in listed:
        if item.kind == "submodule":
            found[prefix + item.path] = "submodule", item.target
        elif item.size <= LARGEST_POINTER and (pointer := lfs_pointer(b"".join(item.chunks()))):
            found[prefix + item.path] = "lfs", pointer[0]
    return found
