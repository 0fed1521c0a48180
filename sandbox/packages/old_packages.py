"""Resolve what uv will not: packages for Python 2, and those whose metadata is no longer valid.

It takes the newest release that fits all that is asked so far, and never backs out of a choice. pip did
no more until 2020, so that is what the authors of such code had.
"""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reperform.sandbox.packages.lock import NoSolution, Package, Uninstallable
from reperform.sandbox.packages.tags import Target
from reperform.standards.limits import MB

_MOST_CHOICES = 500

# The package to use for a name and its versions, with its wheel; None if there is none.
Chooser = Callable[[str, SpecifierSet], tuple[Package, Path] | None]


def resolve_plainly(
    requirements: Sequence[str], constraints: Sequence[str], target: Target, choose: Chooser
) -> tuple[Package, ...]:
    allowed = {canonicalize_name(r.name): r.specifier for r in _applying(constraints, target, "")}
    chosen: dict[str, tuple[Package, Path]] = {}
    pending, followed = list(_applying(requirements, target, "")), set()
    for requirement in pending:
        name = canonicalize_name(requirement.name)
        allowed[name] = allowed.get(name, SpecifierSet()) & requirement.specifier
        if name not in chosen or not allowed[name].contains(chosen[name][0].version, prereleases=True):
            found = choose(name, allowed[name])
            if found is None:
                raise NoSolution(f"no release of {name}{allowed[name]} suits Python {target.python}")
            chosen[name] = found
        package, wheel = chosen[name]
        for extra in {"", *requirement.extras}:
            if (package.file, extra) not in followed:
                followed.add((package.file, extra))
                pending.extend(_applying(_requirements_of(wheel), target, extra))
        if len(followed) > _MOST_CHOICES:
            raise Uninstallable(f"it needs more than {_MOST_CHOICES} packages")
    return tuple(package for _, (package, _) in sorted(chosen.items()))


def _applying(lines: Sequence[str], target: Target, extra: str) -> Iterator[Requirement]:
    for line in lines:
        # Such as pytz>=2011k, which any release since then satisfies.
        unversioned = re.sub(r"^([\w.-]+(?:\[.*?\])?)[^;]*", r"\1", line.strip())
        for text in (line, unversioned):
            with suppress(InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
                requirement = Requirement(text)
                if requirement.marker is None or requirement.marker.evaluate(
                    {**target.markers, "extra": extra}
                ):
                    yield requirement
                break


def _requirements_of(wheel: Path) -> list[str]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            name = next(n for n in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", n))
            with archive.open(name) as metadata:
                return list(
                    map(str, BytesHeaderParser().parsebytes(metadata.read(MB)).get_all("Requires-Dist", []))
                )
    except (zipfile.BadZipFile, StopIteration, NotImplementedError):
        raise Uninstallable(f"{wheel.name} is not a wheel") from None
