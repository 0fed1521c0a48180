"""Lock and install conda-forge packages. A lock holds file names and hashes only, so any mirror serves it."""

import asyncio
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from reperform.sandbox.cache import Cache
from reperform.standards.errors import InfrastructureError, IntegrityError, SetupError
from reperform.verify.canonical import sha256

GLIBC = "2.28"
_LINE = re.compile(
    r"([0-9a-f]{64})  ([a-z0-9-]+)/(([\w.+-]+)-([\w.+!]+)-([\w.+]+)\.(?:conda|tar\.bz2))", re.ASCII
)
_RETRY = "check the network, or set `conda_channel` in settings.toml to a mirror of conda-forge"


@dataclass(frozen=True)
class CondaPackage:
    sha256: str
    subdir: str
    file: str
    name: str
    version: str
    build: str


def host_platform() -> str:
    return "linux-" + {"x86_64": "64"}.get(platform.machine(), platform.machine())


def parse_lock(lock: bytes) -> list[CondaPackage]:
    matches = [_LINE.fullmatch(line) for line in lock.decode(errors="replace").splitlines()]
    if not matches or not all(matches):
        raise IntegrityError("the image's lock is not a list of hashes and conda file names")
    return [CondaPackage(*match.groups()) for match in matches if match]


def shipped_lock(name: str) -> bytes:
    lock = files("reperform.sandbox.image.locks").joinpath(f"{name}.{host_platform()}.lock")
    if not lock.is_file():
        raise SetupError(f"this version has no {name} for {host_platform()}", "use Linux on x86_64")
    return lock.read_bytes()


@dataclass(frozen=True)
class Conda:
    cache: Cache
    channel: str
    progress: Callable[[str], None]

    def solve(self, specs: Sequence[str]) -> bytes:
        import rattler

        machine = [
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in (("__glibc", GLIBC), ("__unix", "0"), ("__linux", "4.18"))
        ]
        gateway = rattler.Gateway(cache_dir=self.cache.section("conda") / "repodata")
        try:
            records = asyncio.run(
                rattler.solve([self.channel], specs, gateway=gateway, virtual_packages=machine)
            )
        except Exception as error:
            raise InfrastructureError(
                f"cannot solve {', '.join(specs)} on conda-forge: {error}", _RETRY
            ) from None
        ordered = sorted(records, key=lambda record: record.file_name)
        return "".join(f"{(r.sha256 or b'').hex()}  {r.subdir}/{r.file_name}\n" for r in ordered).encode()

    def install(self, lock: bytes, prefix: Path, seen_as: str) -> None:
        """Files are copied, and no package's own script is run."""
        import rattler

        base = rattler.Channel(self.channel).base_url
        records = [
            rattler.RepoDataRecord(
                rattler.PackageRecord(
                    p.name,
                    p.version,
                    rattler.BuildString(p.build),
                    0,
                    p.subdir,
                    sha256=bytes.fromhex(p.sha256),
                ),
                p.file,
                f"{base}{p.subdir}/{p.file}",
                base,
            )
            for p in parse_lock(lock)
        ]
        installing = rattler.install(
            records,
            prefix,
            cache_dir=self.cache.section("conda") / "packages",
            execute_link_scripts=False,
            show_progress=False,
            client=rattler.Client.default_client(),
            alternative_target_prefix=seen_as,
            config=rattler.Config.from_toml("allow-hard-links = false"),
        )
        try:
            asyncio.run(installing)
        # rattler's exceptions have no base class of their own.
        except Exception as error:
            raise InfrastructureError(f"cannot install from conda-forge: {error}", _RETRY) from None

    def tool(self, name: str, lock: bytes) -> Path:
        """The prefix of a program that runs on the host."""
        key = f"{name}-{sha256(lock)[:16]}"

        def build(prefix: Path) -> None:
            self.progress(f"fetching {name} from conda-forge")
            self.install(lock, prefix, str(self.cache.section("tools") / key))
            open_to_all(prefix)

        return self.cache.built("tools", key, build)


def open_to_all(folder: Path) -> None:
    """Modes that depend on no umask, and that let an unprivileged sandbox read what root built."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)
