"""Work out what kind of SOURCE the user named, and get its document and code."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path

from reperform.ledger.files import open_given
from reperform.runs.choices import Choices, configured_in
from reperform.runs.sources.document import Document, check_size, document_in
from reperform.runs.sources.folder import snapshot_folder
from reperform.runs.sources.git import Repository, is_git_address, public_address
from reperform.runs.sources.parts import with_parts
from reperform.runs.sources.release import fetch_release
from reperform.runs.sources.tree import Tree
from reperform.sandbox.workshop import Workshop
from reperform.standards.errors import InputError
from reperform.verify.checks.outcome import counted

_KINDS = "give a git URL or folder, a Markdown, reST or text file, or pypi:NAME==VERSION"


@dataclass(frozen=True)
class Located:
    """`folder` is the part of the tree that the user pointed at."""

    tree: Tree | None
    folder: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Material:
    """A document, its code, and the options for running it, the repository's own included."""

    document: Document
    tree: Tree | None
    configured: Choices
    notes: tuple[str, ...]


def locate(
    workshop: Workshop, source: str, flags: Choices, scratch: Path, *, with_code: bool = True
) -> Material:
    if _names_a_document(source):
        document, path = _document(workshop, source)
        own = Located(None)
        if with_code and not flags.repo:
            document, own = _with_surrounding_code(workshop, document, path, flags.commit, scratch / "source")
        configured = configured_in(own.tree, own.folder)
    else:
        revision = None if flags.repo else flags.commit
        own = fetch_code(workshop, source, revision, scratch / "source", whole=with_code and not flags.repo)
        assert own.tree is not None
        configured = configured_in(own.tree, own.folder)
        document = document_in(own.tree, own.folder, flags.document or configured.document)
    elsewhere = flags.repo or configured.repo
    if with_code and (elsewhere or (configured.commit and not flags.commit)):
        commit = flags.commit or (None if flags.repo else configured.commit)
        holder = str(Path(source).resolve().parent) if Path(source).is_file() else source
        code = fetch_code(workshop, elsewhere or holder, commit, scratch / "code")
        if flags.repo:
            configured = configured_in(code.tree, code.folder)
        return Material(replace(document, path=None), code.tree, configured, code.notes)
    return Material(document, own.tree, configured, own.notes)


def _names_a_document(source: str) -> bool:
    if re.fullmatch(r"https?://[^?#]+\.(?:md|markdown|rst|txt)(?:[?#].*)?", source, re.IGNORECASE):
        return True
    return not source.startswith("pypi:") and not is_git_address(source) and Path(source).is_file()


def _document(workshop: Workshop, source: str) -> tuple[Document, Path | None]:
    if is_git_address(source):
        from reperform.ledger.fetch import fetcher

        body, address = io.BytesIO(), public_address(source)
        with fetcher() as client:
            client.read(source, body, workshop.limits.document)
        return Document(address, address.rpartition("/")[2], body.getvalue()), None
    path = Path(source).resolve()
    address = public_address(str(path))
    check_size(source, path.stat().st_size, workshop.limits)
    with open_given(path) as file:
        return Document(address, address.removeprefix("local:"), file.read()), path


def _with_surrounding_code(
    workshop: Workshop, document: Document, path: Path | None, commit: str | None, scratch: Path
) -> tuple[Document, Located]:
    """A file's code is the repository that it stands in. A bare folder could be anything, such as Downloads."""
    around = Repository.around(path.parent) if path else None
    if path is None or around is None or not around[0].tracks(around[1]):
        if commit:
            raise InputError("--commit needs a repository", "name one with --repo")
        return document, Located(None, notes=("the document is in no git repository; --repo names its code",))
    located = fetch_code(workshop, str(path.parent), commit, scratch)
    assert located.tree is not None
    if located.tree.follow(f"{located.folder}/{path.name}".lstrip("/")):
        committed = document_in(located.tree, located.folder, path.name)
        if commit or committed.text == document.text:
            return committed, located
    note = f"{document.name} is read as it is on disk, which is not how it is committed"
    return document, replace(located, notes=(*located.notes, note))


def fetch_code(
    workshop: Workshop, source: str, commit: str | None, scratch: Path, *, whole: bool = True
) -> Located:
    """Only `whole` code has its submodules and LFS files."""
    scratch.mkdir()
    archive, limits = scratch / "tree.tar", workshop.limits
    if source.startswith("pypi:"):
        if commit:
            raise InputError("a release has no commit", "leave --commit out")
        workshop.progress(f"fetching {source}")
        return Located(fetch_release(workshop, source))
    if is_git_address(source):
        workshop.progress(f"fetching {public_address(source)}")
        repository, found = Repository.fetched(source, commit, scratch / "git", limits)
        tree = repository.snapshot(found, public_address(source), archive, limits)
        local = Path(source.removeprefix("file://")) if source.startswith("file:///") else None
        tree, notes = with_parts(workshop, tree, local, source, scratch) if whole else (tree, [])
        return Located(tree, notes=tuple(notes))
    if not source or not Path(source).is_dir():
        raise InputError(f"there is no file or folder {source!r}", _KINDS)
    folder = Path(source).resolve()
    around = Repository.around(folder)
    if around and (not around[1] or commit or around[0].tracks(around[1])):
        repository, inside = around
        tree = repository.snapshot(repository.commit(commit), repository.address(), archive, limits)
        changes = 0 if commit else repository.uncommitted()
        tree, notes = (
            with_parts(workshop, tree, repository.folder, tree.code.repository, scratch)
            if whole
            else (tree, [])
        )
        notes += [f"uncommitted changes to {counted(changes, 'path')} are left out"] if changes else []
        return Located(tree, inside, tuple(notes))
    if commit:
        raise InputError(
            f"{source} is not a git repository, so it has no commit {commit}", "leave --commit out"
        )
    home = workshop.home
    tree = snapshot_folder(
        folder, archive, limits, never=(home.folder, home.ledger_folder, home.cache_folder)
    )
    return Located(tree, notes=("the folder is in no git commit, so its files are pinned by digest",))
