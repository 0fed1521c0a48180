"""Name a root file system as an OCI image, in a way that depends on its content alone."""

import hashlib
import io
import os
import stat
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from reperform.sandbox.workspace import walk
from reperform.verify.canonical import canonical, sha256

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_ARCHITECTURES = {"linux-64": "amd64", "linux-aarch64": "arm64"}


def describe(root: Path, platform: str, variables: Mapping[str, str]) -> tuple[bytes, bytes]:
    """The image's manifest, whose SHA-256 is its digest, and its configuration.

    The one layer is not compressed, because compressors differ from version to version.
    """
    layer = _Hashing()
    write_layer(root, layer)
    layer_digest = f"sha256:{layer.digest.hexdigest()}"
    config = canonical(
        {
            "architecture": _ARCHITECTURES[platform],
            "os": "linux",
            "config": {"Env": [f"{name}={value}" for name, value in variables.items()], "User": "1000:1000"},
            "rootfs": {"type": "layers", "diff_ids": [layer_digest]},
        }
    )
    media = "application/vnd.oci.image"
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{media}.manifest.v1+json",
        "config": {
            "mediaType": f"{media}.config.v1+json",
            "digest": f"sha256:{sha256(config)}",
            "size": len(config),
        },
        "layers": [{"mediaType": f"{media}.layer.v1.tar", "digest": layer_digest, "size": layer.size}],
    }
    return canonical(manifest), config


def write_layer(root: Path, into: io.RawIOBase) -> None:
    """A tar in path order, with no time and no owner."""
    with tarfile.open(fileobj=into, mode="w|", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar:
        for path, status in sorted(walk(root)):
            member = tarfile.TarInfo(path)
            member.mode = stat.S_IMODE(status.st_mode)
            if stat.S_ISREG(status.st_mode):
                member.size = status.st_size
                with (root / path).open("rb") as content:
                    tar.addfile(member, content)
                continue
            if stat.S_ISLNK(status.st_mode):
                member.type, member.linkname, member.mode = tarfile.SYMTYPE, os.readlink(root / path), 0o777
            else:
                member.type = tarfile.DIRTYPE
            tar.addfile(member)


class _Hashing(io.RawIOBase):
    def __init__(self) -> None:
        self.digest, self.size = hashlib.sha256(), 0

    def write(self, content: "ReadableBuffer") -> int:
        self.digest.update(content)
        self.size += len(memoryview(content))
        return len(memoryview(content))
