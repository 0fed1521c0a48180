"""Build wheels and environments from a lock, inside the sandbox and with no network."""

import json
import re
import shlex
import shutil
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from reperform.sandbox.image.conda import open_to_all
from reperform.sandbox.interface import JOB, PACKAGES, PREFIX, REPOSITORY, RESULTS, TOOLS, BuiltImage, Job
from reperform.sandbox.machine import tuning
from reperform.sandbox.packages.lock import Package, PackageLock, Uninstallable
from reperform.sandbox.packages.uv import uv_program
from reperform.sandbox.trouble import trouble_of
from reperform.sandbox.workshop import Workshop
from reperform.sandbox.workspace import regular_files, unpack
from reperform.standards.errors import IntegrityError
from reperform.standards.limits import MB, RunLimits
from reperform.standards.verdicts import Cause, Verdict
from reperform.verify.archive import items
from reperform.verify.canonical import canonical, sha256
from reperform.verify.checks.outcome import counted

_LEGACY_BUILD = {"requires": ["setuptools", "wheel"], "build-backend": "setuptools.build_meta:__legacy__"}


@dataclass(frozen=True)
class Installer:
    """`limits` bind the build scripts of source releases, which are other people's code like any other."""

    workshop: Workshop
    image: BuiltImage
    limits: RunLimits

    def environment(self, packages: Sequence[Package]) -> Path:
        """A virtual environment with exactly these packages, to be mounted read-only."""

        def build(folder: Path) -> None:
            self.workshop.progress(f"fetching and installing {counted(len(packages), 'package')}")
            prebuilt = self.workshop.index.fetch([package for package in packages if package.build is None])
            built = [self.wheel(package) for package in packages if package.build is not None]
            uv = f"{TOOLS}/uv --quiet --offline --no-cache --no-config"
            command = f"{uv} venv --allow-existing --python {PREFIX}/bin/python {PACKAGES}"
            if packages:
                options = "--no-index --no-deps --no-build --link-mode copy"
                command += f"\n{uv} pip install --python {PACKAGES}/bin/python {options} {JOB}/*.whl"
                # Not by uv, which cannot compile for Python 3.6. Packages often ship a file that does not compile.
                workers = tuning()["OMP_NUM_THREADS"]
                command += f"\n{PREFIX}/bin/python -I -m compileall -qq -j {workers} {PACKAGES}/lib 2>/dev/null || true"
            limits = self.workshop.limits
            roomy = limits.run.model_copy(update={"disk": limits.environment})
            self._run(
                "installing", command, [*prebuilt, *built], {TOOLS: self._tools()}, {PACKAGES: folder}, roomy
            )

        return self.workshop.cache.built("environments", self._key(packages), build)

    def wheel(self, package: Package) -> Path:
        def build(folder: Path) -> None:
            with self.workshop.cache.scratch() as scratch:
                self.workshop.progress(f"building {package.file} in the sandbox")
                made = self._call_backend("wheel", package, scratch)
                wheels = [path for path in made if re.fullmatch(r"[\w.+!-]+\.whl", path.name, re.ASCII)]
                if len(wheels) != 1:
                    raise Uninstallable(f"building {package.file} made no wheel")
                shutil.copyfile(wheels[0], folder / wheels[0].name)

        return next(self.workshop.cache.built("wheels", self._key([package]), build).iterdir())

    def declared_build_requirements(self, package: Package) -> list[str]:
        with self.workshop.cache.scratch() as scratch:
            return _strings(self._unpack(package, scratch)["requires"], package)

    def further_build_requirements(self, package: Package) -> list[str]:
        """What the back end asks for once it runs, such as `setup_requires`."""
        with self.workshop.cache.scratch() as scratch:
            answers = [p for p in self._call_backend("requires", package, scratch) if p.stat().st_size < MB]
            try:
                return _strings(json.loads(answers[0].read_bytes()), package)
            except (IndexError, ValueError, RecursionError):
                raise Uninstallable(f"{package.file} does not say what building it needs") from None

    def _call_backend(self, hook: str, package: Package, scratch: Path) -> list[Path]:
        source, results = scratch / "source", scratch / "results"
        results.mkdir()
        system = self._unpack(package, source)
        backend = _strings([system["build-backend"]], package) + _strings(
            system.get("backend-path", []), package
        )
        command = shlex.join(["python", f"{JOB}/build_hooks.py", hook, *backend])
        readable = {PACKAGES: self.environment(package.build or ())}
        hooks = Path(__file__).with_name("build_hooks.py")
        writable = {REPOSITORY: source, RESULTS: results}
        self._run(f"building {package.file}", command, [hooks], readable, writable, self.limits)
        return [results / path for path in regular_files(results)]

    def _unpack(self, package: Package, folder: Path) -> dict[str, object]:
        """Lay a source release out, and return its [build-system] table."""
        (archive,) = self.workshop.index.fetch([package])
        try:
            with archive.open("rb") as file:
                unpack(
                    items(file, "zip" if archive.suffix == ".zip" else "tar.gz", self.workshop.limits), folder
                )
            project = folder / "pyproject.toml"
            is_plain = not project.is_symlink() and project.is_file()
            declared = tomllib.loads(project.read_text("utf-8")).get("build-system", {}) if is_plain else {}
            return {**_LEGACY_BUILD, **declared}
        except (IntegrityError, ValueError, TypeError) as error:
            raise Uninstallable(f"{package.file} cannot be read: {error}") from None

    def _run(
        self,
        doing: str,
        command: str,
        given: Sequence[Path],
        readable: Mapping[str, Path],
        writable: Mapping[str, Path],
        limits: RunLimits,
    ) -> None:
        with self.workshop.cache.scratch() as scratch:
            (scratch / "job").mkdir()
            for path in given:
                shutil.copyfile(path, scratch / "job" / path.name)
            open_to_all(scratch / "job")
            mounts = {**readable, JOB: scratch / "job"}
            job = Job(self.image, command, limits, scratch, REPOSITORY, tuning(), mounts, writable)
            outcome = self.workshop.sandbox.run(job)
            trouble = None if outcome.succeeded else trouble_of(outcome, limits)
        if trouble:
            denied = trouble.cause.verdict == Verdict.ENVIRONMENT_INCOMPATIBLE
            raise Uninstallable(
                f"{doing}: {trouble.detail}", trouble.cause if denied else Cause.DEPENDENCIES_FAILED
            )

    def _tools(self) -> Path:
        def build(folder: Path) -> None:
            shutil.copy(uv_program(), folder / "uv")
            open_to_all(folder)

        return self.workshop.cache.built("tools", f"uv-{version('uv')}", build)

    def _key(self, packages: Sequence[Package]) -> str:
        return sha256(self.image.digest.encode() + canonical(PackageLock(packages=tuple(packages))))[:32]


def _strings(value: object, package: Package) -> list[str]:
    if isinstance(value, list) and all(isinstance(item, str) and "\0" not in item for item in value):
        return value
    raise Uninstallable(f"{package.file} describes its build in a form that PEP 517 does not allow")
