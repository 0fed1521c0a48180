"""Choose a Python and package versions as they stood on a date, and lock them by hash."""

import re
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging import tags
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename

from reperform.sandbox.image.build import build_image
from reperform.sandbox.image.conda import GLIBC
from reperform.sandbox.image.pythons import full_version, image_lock
from reperform.sandbox.packages.install import Installer
from reperform.sandbox.packages.lock import Package, PackageLock, Uninstallable
from reperform.sandbox.packages.uv import compile_requirements
from reperform.sandbox.workshop import Workshop
from reperform.standards.errors import InfrastructureError
from reperform.standards.limits import RunLimits
from reperform.standards.model import timestamp
from reperform.verify.canonical import canonical, sha256

_MOST_BUILDS = 20
_DEEPEST_BUILD = 3
_MACHINE = "x86_64"


class _NoSolution(Uninstallable):
    """Nothing was built or run, so another Python is cheap to try."""


def resolve(
    workshop: Workshop,
    requirements: Sequence[str],
    pythons: Sequence[str],
    before: datetime,
    limits: RunLimits,
) -> tuple[str, PackageLock]:
    """The first of these Pythons for which the requirements can be met by files uploaded before a time."""
    if not requirements:
        return pythons[0], PackageLock(packages=())
    failures = []
    for python in pythons:
        try:
            return python, PackageLock(
                packages=_Resolver(workshop, python, before, limits).lock(requirements)
            )
        except _NoSolution as failure:
            failures.append(failure)
    raise failures[0]


@dataclass(frozen=True)
class _Resolver:
    workshop: Workshop
    python: str
    before: datetime
    limits: RunLimits
    depth: int = 0

    def lock(self, requirements: Sequence[str]) -> tuple[Package, ...]:
        lines = sorted({_by_name(requirement) for requirement in requirements})
        if not lines:
            return ()
        asked = [self.workshop.index.address, self.python, timestamp(self.before), lines]

        def build(folder: Path) -> None:
            day = f"{self.before:%Y-%m-%d}"
            self.workshop.progress(
                f"resolving {', '.join(lines)[:200]} for Python {self.python}, as of {day}"
            )
            (folder / "lock.json").write_bytes(canonical(PackageLock(packages=self._solve(lines))))

        # The depth keeps a package that needs itself to be built from waiting on its own lock.
        folder = self.workshop.cache.built("resolutions", sha256(canonical([*asked, self.depth]))[:32], build)
        return PackageLock.model_validate_json((folder / "lock.json").read_bytes()).packages

    def _solve(self, lines: list[str]) -> tuple[Package, ...]:
        """uv reads only wheels here. A release that has none is built in the sandbox, and offered as one."""
        built: dict[str, Package] = {}
        with self.workshop.cache.scratch() as wheels:
            for _ in range(_MOST_BUILDS):
                done = compile_requirements(
                    self.workshop.cache,
                    "\n".join(lines),
                    *("--format", "pylock.toml", "--find-links", str(wheels)),
                    *("--python-version", full_version(image_lock(self.python))),
                    *("--python-platform", f"{_MACHINE}-manylinux_{GLIBC.replace('.', '_')}"),
                    *("--exclude-newer", timestamp(self.before)),
                    index=self.workshop.index.address,
                )
                if done.returncode == 0:
                    return tuple(
                        self._chosen(p, built) for p in tomllib.loads(done.stdout).get("packages", [])
                    )
                source = self._source_release(done.stderr, built)
                if source is None:
                    raise self._failure(done.stderr)
                package, wheel = self._build(source)
                shutil.copyfile(wheel, wheels / wheel.name)
                built[wheel.name] = package
        raise Uninstallable(f"more than {_MOST_BUILDS} packages would have to be built from source")

    def _source_release(self, complaint: str, built: dict[str, Package]) -> Package | None:
        """The newest fitting release that was published with no wheel at all."""
        for name in re.findall(r"Wheels are required for `([^`]+)`", complaint):
            asked = re.findall(
                rf"(?:depends? on|you require) {re.escape(name)}(?:\[\S*\])?((?:[<>=!~]=?[\w.*+!]*\w\*?,? ?)+)",
                complaint,
            )
            wanted = SpecifierSet(asked[-1].strip(", ") if asked else "")
            files = [file for file in self.workshop.index.files(name) if file.uploaded < self.before]
            with_wheels = {file.version for file in files if file.is_wheel}
            fitting = set(
                wanted.filter({file.version for file in files if not file.yanked or "==" in str(wanted)})
            )
            tried = {package.file for package in built.values()}
            sources = [f for f in files if f.version in fitting - with_wheels and f.package.file not in tried]
            # Where newer releases have wheels for other Pythons, one of those Pythons is the answer.
            if sources and max(fitting) not in with_wheels:
                return max(
                    sources, key=lambda file: (file.version, file.package.file.endswith(".gz"))
                ).package
        return None

    def _build(self, source: Package) -> tuple[Package, Path]:
        if self.depth >= _DEEPEST_BUILD:
            raise Uninstallable(f"building {source.file} needs too long a chain of other builds")
        image = build_image(self.workshop.conda, image_lock(self.python))
        installer, inner = Installer(self.workshop, image, self.limits), replace(self, depth=self.depth + 1)
        declared = installer.declared_build_requirements(source)
        further = installer.further_build_requirements(
            source.model_copy(update={"build": inner.lock(declared)})
        )
        package = source.model_copy(update={"build": inner.lock(declared + further)})
        return package, installer.wheel(package)

    def _chosen(self, entry: dict[str, Any], built: dict[str, Package]) -> Package:
        wheels = {
            wheel.get("name")
            or unquote(urlsplit(wheel.get("url") or wheel["path"]).path.rpartition("/")[2]): wheel
            for wheel in entry["wheels"]
        }
        ranks = {tag: rank for rank, tag in enumerate(_tags(self.python))}
        file = min(
            wheels, key=lambda name: min(ranks.get(tag, len(ranks)) for tag in parse_wheel_filename(name)[3])
        )
        if file in built:
            return built[file]
        digest = wheels[file].get("hashes", {}).get("sha256")
        if digest is None:
            raise InfrastructureError(f"the package index gives no SHA-256 for {file}", "use one that does")
        return Package(
            name=canonicalize_name(entry["name"]), version=entry["version"], file=file, sha256=digest
        )

    def _failure(self, complaint: str) -> Exception:
        # Addresses may hold a password, and paths a user's name. Neither belongs in a record.
        told = complaint.partition("hint:")[0].replace(str(self.workshop.cache.folder), "<cache>")
        told = " ".join(re.sub(r"\w+://\S+", "<index>", told).split())
        refused = re.search(r"\b40[13] (?:Unauthorized|Forbidden)|is missing an upload date", complaint)
        if "No solution found" in told and not refused:
            reason = told.partition("No solution found")[2].partition("Because")[2]
            return _NoSolution(f"for Python {self.python} as of {self.before:%Y-%m-%d}: because{reason}")
        return InfrastructureError(
            f"cannot resolve packages: {refused[0] if refused else told}",
            "check the network, or set `package_index` in settings.toml",
        )


def _by_name(line: str) -> str:
    """Anything but a name could make uv read a local file, or fetch from wherever the code's author likes."""
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        raise Uninstallable(f"{line[:200]!r} is not a valid requirement") from None
    if requirement.url:
        raise Uninstallable(f"{requirement.name} is asked for by address, not from the package index")
    requirement.name = canonicalize_name(requirement.name)
    return str(requirement)


def _tags(python: str) -> list[tags.Tag]:
    """The wheel tags that the image accepts, best first, as pip would rank them."""
    version = tuple(map(int, python.split(".")))
    legacy = {17: "2014", 12: "2010", 5: "1"}
    platforms = [
        f"manylinux{name}_{_MACHINE}"
        for minor in range(int(GLIBC.split(".")[1]), 4, -1)
        for name in filter(None, (f"_2_{minor}", legacy.get(minor)))
    ]
    interpreter = f"cp{version[0]}{version[1]}"
    abi = interpreter + ("m" if version < (3, 8) else "")
    return [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]
