"""A document's bytes, and the text that quotes are taken from."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from reperform.runs.sources.release import metadata_path
from reperform.runs.sources.tree import Tree
from reperform.standards.errors import InputError, LimitError
from reperform.standards.limits import Limits, format_size
from reperform.standards.text import decode, encoding_of
from reperform.verify.canonical import sha256
from reperform.verify.records.run import Source

_READMES = ("readme.md", "readme.markdown", "readme.rst", "readme.txt", "readme")
_SUPPORTED = "give a Markdown, reStructuredText or plain text file"


@dataclass(frozen=True)
class Document:
    """`path` is where it stands in the code, if it does."""

    address: str
    name: str
    content: bytes
    path: str | None = None
    charset: str | None = None

    def __post_init__(self) -> None:
        if self.content.startswith(b"%PDF-"):
            raise InputError(f"{self.name} is a PDF, which this version cannot read", _SUPPORTED)
        if re.match(r"\s*<(?:!doctype html|html)\b", self.text, re.IGNORECASE):
            raise InputError(f"{self.name} is a web page, which this version cannot read", _SUPPORTED)

    @cached_property
    def encoding(self) -> str:
        return encoding_of(self.content, self.name)

    @cached_property
    def text(self) -> str:
        return decode(self.content, self.name, self.encoding)

    @property
    def source(self) -> Source:
        digest = sha256(self.content)
        return Source(
            address=self.address, digest=digest, name=self.name, encoding=self.encoding, path=self.path
        )


def check_size(name: str, size: int, limits: Limits) -> None:
    if size > limits.document:
        raise LimitError(f"the document {name}", "document", format_size(limits.document))


def document_in(tree: Tree, folder: str, chosen: str | None) -> Document:
    """The file chosen, else a release's description, else the folder's README."""
    if chosen:
        path = tree.follow(posixpath.join(folder, chosen)) or tree.follow(chosen)
        if path is None:
            raise InputError(
                f"{tree.code.repository} has no file {chosen}", "give its path from the top, and commit it"
            )
    else:
        path = (_description(tree) if tree.code.kind == "release" else None) or _readme(tree, folder)
    check_size(path, tree.listing[path].size, tree.limits)
    return Document(tree.code.repository, posixpath.basename(path), tree.read(path), path)


def _description(tree: Tree) -> str | None:
    path = metadata_path(tree)
    has_one = path and re.search(
        r"^Description: (?!UNKNOWN)|\n\n+(?!UNKNOWN)\S", tree.text(path), re.MULTILINE
    )
    has_readme = any(file.lower() in _READMES for file in tree.files)
    return path if has_one or not has_readme else None


def _readme(tree: Tree, folder: str) -> str:
    for place in (folder, posixpath.join(folder, ".github"), posixpath.join(folder, "docs")):
        names = {posixpath.basename(p).lower(): p for p in tree.listing if posixpath.dirname(p) == place}
        others = sorted(name for name in names if re.fullmatch(r"read_?me\b.*\.(?:md|rst|txt)", name))
        for name in (*_READMES, *others):
            if name in names and (path := tree.follow(names[name])):
                return path
    where = f"{tree.code.repository}/{folder}".rstrip("/")
    raise InputError(
        f"{where} has no README", "name the file that states the results with --document, and commit it"
    )
