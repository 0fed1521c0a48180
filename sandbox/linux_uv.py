"""A `uv` that runs inside an image, whatever the host is."""

import shutil
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

from reperform.sandbox.cache import Cache
from reperform.sandbox.image.conda import open_to_all
from reperform.sandbox.packages.index import PackageIndex
from reperform.sandbox.packages.lock import Package
from reperform.sandbox.packages.uv import uv_program
from reperform.sandbox.platforms import host_platform, names_of

PINNED_VERSION = "0.13.15"
# Static builds, which need no C library of the image.
_WHEELS = {
    "x86_64": (
        "musllinux_1_1_x86_64",
        "cbcd4a8fac06e9877de0351aca0dc0a5960cbf4fb56a4033cdc294ffa5e63a18",
    ),
    "aarch64": (
        "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
        "90cdd39dec3db716a6cfcc3b90747c380c47ec5b5996f3c68df472f58ec34e77",
    ),
}


def linux_uv(cache: Cache, index: PackageIndex, platform: str, *, static: bool = False) -> Path:
    """The folder that holds it."""

    def copy(folder: Path) -> None:
        shutil.copy(uv_program(), folder / "uv")
        open_to_all(folder)

    def fetch(folder: Path) -> None:
        tags, digest = _WHEELS[names_of(platform).kernel]
        file = f"uv-{PINNED_VERSION}-py3-none-{tags}.whl"
        (wheel,) = index.fetch([Package(name="uv", version=PINNED_VERSION, file=file, sha256=digest)])
        with zipfile.ZipFile(wheel) as archive:
            (folder / "uv").write_bytes(archive.read(f"uv-{PINNED_VERSION}.data/scripts/uv"))
        (folder / "uv").chmod(0o755)

    if sys.platform == "linux" and platform == host_platform() and not static:
        return cache.built("tools", f"uv-{version('uv')}", copy)
    return cache.built("tools", f"uv-{PINNED_VERSION}-{platform}", fetch)
