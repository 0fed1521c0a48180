"""Walk an archive of code without trusting it, and recompute the git tree that it stands for."""

import hashlib
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Literal

from reperform.standards.errors import IntegrityError
from reperform.standards.limits import MB, Limits, format_size
from reperform.verify.records.recipe import ArchiveFormat, is_inner_path

SUBMODULE = "REPERFORM.submodule"
BROKEN_ARCHIVE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, NotImplementedError, RuntimeError),
)
MOST_FILES = 1_000_000
_DEEPEST = 100


@dataclass(frozen=True)
class Item:
    """One path. `content` can be read only until the next item is taken."""

    path: str
    kind: Literal["file", "executable", "link", "folder", "submodule"]
    size: int = 0
    content: IO[bytes] | None = None
    target: str = ""

    def chunks(self) -> Iterator[bytes]:
        try:
            while self.content and (chunk := self.content.read(MB)):
                yield chunk
        except (*BROKEN_ARCHIVE, OSError) as error:
            raise IntegrityError(f"the code's archive is damaged at {self.path!r}: {error}") from None


def items(archive: IO[bytes], format_: ArchiveFormat, limits: Limits) -> Iterator[Item]:
    """Each path once, after its folders, none of which is a link. So writing them out in order is safe."""
    folders: set[str] = {""}
    leaves: set[str] = set()
    total = 0
    try:
        for item in _zip_items(archive) if format_ == "zip" else _tar_items(archive, format_):
            total += item.size
            if total > limits.repository or len(folders) + len(leaves) > MOST_FILES:
                allowed = f"{format_size(limits.repository)} or {MOST_FILES:,} files"
                raise IntegrityError(f"the code unpacks to more than the `repository` limit of {allowed}")
            parts = item.path.split("/")
            if not is_inner_path(item.path) or len(parts) > _DEEPEST:
                raise IntegrityError(f"the code's archive holds an unsafe path: {item.path[:200]!r}")
            is_folder = item.kind == "folder"
            for folder in ("/".join(parts[:n]) for n in range(1, len(parts) + is_folder)):
                if folder in leaves:
                    raise IntegrityError(f"the code's archive uses {folder!r} as both a file and a folder")
                if folder not in folders:
                    folders.add(folder)
                    yield Item(folder, "folder")
            if not is_folder:
                if item.path in leaves or item.path in folders:
                    raise IntegrityError(f"the code's archive holds {item.path!r} twice")
                leaves.add(item.path)
                yield item
    except (*BROKEN_ARCHIVE, OSError) as error:
        raise IntegrityError(f"the code's archive is damaged: {error}") from None


class SmallHeaders(tarfile.TarInfo):
    """tarfile reads extended headers whole, whatever size they claim."""

    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        if self.type not in (tarfile.REGTYPE, tarfile.AREGTYPE) and self.size > MB:
            raise ValueError("a header is too large")
        return super()._proc_member(tar)  # type: ignore[misc,no-any-return]


def _tar_items(archive: IO[bytes], format_: ArchiveFormat) -> Iterator[Item]:
    mode: Literal["r|gz", "r|"] = "r|gz" if format_ == "tar.gz" else "r|"
    with tarfile.open(fileobj=archive, mode=mode, tarinfo=SmallHeaders, encoding="utf-8") as tar:
        for count, member in enumerate(tar):
            # A source release wraps everything in one folder, named for its version.
            path = member.name.partition("/")[2] if format_ == "tar.gz" else member.name
            if count > MOST_FILES:
                raise ValueError("it has too many members")
            if not path:
                continue
            if member.isdir():
                commit = member.pax_headers.get(SUBMODULE)
                yield Item(path, "submodule", target=commit) if commit else Item(path, "folder")
            elif member.issym():
                yield Item(path, "link", target=member.linkname)
            elif member.isreg() and not member.issparse():
                yield _file(path, member.mode, member.size, tar.extractfile(member))
            else:
                raise ValueError(f"{path!r} is not a file, a folder or a symbolic link")


def _zip_items(archive: IO[bytes]) -> Iterator[Item]:
    with zipfile.ZipFile(archive) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        tops = {member.filename.partition("/")[0] for member in members}
        wrapped = len(tops) == 1 and all("/" in member.filename for member in members)
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it uses a compression whose size cannot be bounded")
            path = member.filename.partition("/")[2] if wrapped else member.filename
            with opened.open(member) as content:
                yield _file(path, member.external_attr >> 16, member.file_size, content)


def _file(path: str, mode: int, size: int, content: IO[bytes] | None) -> Item:
    return Item(path, "executable" if mode & stat.S_IXUSR else "file", size, content)


_GIT_MODES = {"file": b"100644", "executable": b"100755", "link": b"120000", "submodule": b"160000"}


def git_object_id(kind: str, size: int, chunks: Iterable[bytes], like: str) -> str:
    """The id under the same hash function as the id `like`."""
    digest = hashlib.new("sha1" if len(like) == 40 else "sha256", f"{kind} {size}\0".encode())
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def git_tree_id(listed: Iterable[Item], like: str) -> str:
    folders: dict[str, list[tuple[bytes, bytes]]] = {"": []}

    def enter(path: str, mode: bytes, object_id: str) -> None:
        parent, _, name = path.rpartition("/")
        raw = name.encode(errors="surrogateescape")
        order = raw + b"/" if mode == b"40000" else raw
        folders[parent].append((order, mode + b" " + raw + b"\0" + bytes.fromhex(object_id)))

    def tree_id(path: str) -> str:
        body = b"".join(line for _, line in sorted(folders[path]))
        return git_object_id("tree", len(body), [body], like)

    for item in listed:
        target = item.target.encode(errors="surrogateescape")
        if item.kind == "folder":
            folders[item.path] = []
        elif item.kind == "submodule":
            if len(item.target) != len(like) or item.target.strip("0123456789abcdef"):
                raise IntegrityError(f"the submodule {item.path!r} names no commit")
            enter(item.path, _GIT_MODES[item.kind], item.target)
        else:
            size, chunks = (
                (len(target), iter([target])) if item.kind == "link" else (item.size, item.chunks())
            )
            enter(item.path, _GIT_MODES[item.kind], git_object_id("blob", size, chunks, like))
    # Folders were met parents first, so in reverse each is whole before its parent needs it.
    for path in reversed(list(folders)[1:]):
        enter(path, b"40000", tree_id(path))
    return tree_id("")
