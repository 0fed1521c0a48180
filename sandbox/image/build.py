"""Build a root file system from a lock. It holds no file of the host."""

import json
import shutil
from pathlib import Path

from reperform.sandbox.image.conda import Conda, host_platform, open_to_all
from reperform.sandbox.image.oci import describe
from reperform.sandbox.image.pythons import full_version
from reperform.sandbox.interface import JOB, PACKAGES, PREFIX, REPOSITORY, RESULTS, TOOLS, BuiltImage
from reperform.standards.errors import IntegrityError
from reperform.verify.canonical import sha256

# Anything here that changes a byte of the image changes its digest, and old runs can then not be regraded.
# Such a change needs a new layout, kept beside this one.
_LAYOUT = 1

_MOUNT_POINTS = ("/proc", "/dev", "/tmp", PACKAGES, TOOLS, REPOSITORY, JOB, RESULTS)
_SYSTEM_LIBRARIES = ("libgcc_s.so.1", "libstdc++.so.6", "libgomp.so.1", "libz.so.1")
_FILES = {
    "etc/passwd": "root:x:0:0::/:/bin/sh\nsandbox:x:1000:1000::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nsandbox:x:1000:\n",
    "etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}
_LINKS = {
    "bin/sh": f"{PREFIX}/bin/bash",
    "bin/bash": f"{PREFIX}/bin/bash",
    "usr/bin/env": f"{PREFIX}/bin/env",
    "usr/share/zoneinfo": f"{PREFIX}/share/zoneinfo",
    "lib": "lib64",
}


def build_image(conda: Conda, lock: bytes) -> BuiltImage:
    def build(folder: Path) -> None:
        conda.progress(f"building the image for Python {full_version(lock)} from conda-forge")
        root = folder / "root"
        conda.install(lock, root / PREFIX.lstrip("/"), PREFIX)
        variables = _furnish(root)
        open_to_all(root)
        manifest, config = describe(root, host_platform(), variables)
        (folder / "manifest.json").write_bytes(manifest)
        (folder / "config.json").write_bytes(config)

    folder = conda.cache.built("images", f"{_LAYOUT}-{sha256(lock)[:32]}", build)
    settings = json.loads((folder / "config.json").read_bytes())["config"]["Env"]
    digest = sha256((folder / "manifest.json").read_bytes())
    return BuiltImage(
        folder / "root", f"sha256:{digest}", dict(setting.split("=", 1) for setting in settings)
    )


def _furnish(root: Path) -> dict[str, str]:
    """Make a conda prefix look like a Linux system, and return the variables that it needs."""
    prefix = root / PREFIX.lstrip("/")
    sysroot = next(prefix.glob("*-conda-linux-gnu/sysroot"), None)
    if sysroot is None or not (prefix / "bin/bash").exists():
        raise IntegrityError("the image's lock lacks a C library or bash")
    # The first records when and where it was installed; the second is 218 MB that nothing reads.
    shutil.rmtree(prefix / "conda-meta")
    for template in list(sysroot.rglob("locale-archive.tmpl")):
        template.unlink()
    _keep_bytecode_fresh(prefix)

    def inside(path: Path) -> str:
        return f"/{path.relative_to(root)}"

    libraries = [
        *sorted((sysroot / "lib64").glob("*.so*")),
        *(prefix / "lib" / name for name in _SYSTEM_LIBRARIES),
    ]
    links = _LINKS | {f"lib64/{library.name}": inside(library) for library in libraries}
    for folder in (*_MOUNT_POINTS, "etc", "bin", "usr/bin", "usr/share", "lib64"):
        (root / folder.lstrip("/")).mkdir(parents=True)
    for path, target in links.items():
        (root / path).symlink_to(target)
    for path, content in _FILES.items():
        (root / path).write_text(content)
    return {
        "PATH": f"{PACKAGES}/bin:{PREFIX}/bin:/usr/bin:/bin",
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "LOCPATH": inside(sysroot / "usr/lib64/locale"),
        "TZ": "UTC",
    }


def _keep_bytecode_fresh(prefix: Path) -> None:
    """An image has no file times, so Python would compile its library again at every start.

    Marking the bytecode as unchecked (PEP 552) stops that. A source whose size has changed had the prefix
    written into it, so its bytecode really is stale.
    """
    for compiled in prefix.glob("lib/python3.*/**/__pycache__/*.pyc"):
        source = compiled.parent.with_name(compiled.name.partition(".")[0] + ".py")
        content = compiled.read_bytes()
        timed = content[4:8] == bytes(4) and source.exists()
        if timed and int.from_bytes(content[12:16], "little") == source.stat().st_size:
            compiled.write_bytes(content[:4] + (1).to_bytes(4, "little") + bytes(8) + content[16:])
