"""Choose the Python, the packages and the variables for a plan, as of the code's date."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reperform.runs.choices import Choices
from reperform.runs.markup.session import Step
from reperform.runs.plans.imports import imported_distributions
from reperform.runs.plans.plan import Plan
from reperform.runs.plans.requirements import Declared, declared_requirements, pins_in, required_python
from reperform.runs.sources.tree import Tree
from reperform.sandbox.image.pythons import RELEASED, likely_pythons
from reperform.sandbox.interface import REPOSITORY
from reperform.sandbox.packages.lock import PackageLock, Uninstallable
from reperform.sandbox.packages.resolve import resolve
from reperform.sandbox.workshop import Workshop
from reperform.standards.limits import RunLimits
from reperform.standards.model import moment
from reperform.standards.text import without_credentials
from reperform.standards.verdicts import Cause

# There is no screen to draw on, and bytecode would count as files that the run wrote.
_VARIABLES = {"MPLBACKEND": "Agg", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}


@dataclass(frozen=True)
class Needs:
    """`inferred` are guesses from imports, which the index may never have heard of."""

    declared: list[str]
    inferred: list[str]
    pythons: list[str]
    before: datetime
    notes: list[str]


def needs_of(plan: Plan, tree: Tree | None, session: Sequence[Step], choices: Choices) -> Needs:
    now = datetime.now(UTC)
    # A file uploaded in the very second of the date counts, and the bound is exclusive.
    before = (
        min(moment(tree.code.date), now) + timedelta(seconds=1) if tree else now.replace(minute=0, second=0)
    )
    if choices.requirements is not None:
        declared = Declared(list(choices.requirements))
    elif tree and tree.code.kind == "release":
        declared = Declared([tree.code.repository.removeprefix("pypi:")])
    else:
        declared = declared_requirements(tree, plan.directory, session) if tree else Declared()
    inferred = []
    # An example's imports are the reader's to install, whatever the project itself declares.
    if choices.requirements is None and (plan.example or not declared.requirements):
        pins = {canonicalize_name(pin.name): str(pin) for pin in pins_in(session)}
        names = imported_distributions(plan, tree, follow=not declared.requirements)
        inferred = [pins.get(canonicalize_name(name), name) for name in names]
    required = required_python(tree, plan.directory) if tree else SpecifierSet()
    pythons = [choices.python] if choices.python else likely_pythons(before, required)
    if not pythons:
        versions = f"{next(iter(RELEASED))} to {next(reversed(RELEASED))}"
        raise Uninstallable(
            f"it needs Python {required}, and there are images for {versions}", Cause.NEEDS_PROGRAM
        )
    notes = [
        f"left out the requirement line `{without_credentials(line)[:200]}`" for line in declared.skipped[:20]
    ]
    return Needs(declared.requirements, inferred, pythons, before, notes)


def lock_for(workshop: Workshop, needs: Needs, limits: RunLimits) -> tuple[str, PackageLock]:
    try:
        return resolve(workshop, needs.declared + needs.inferred, needs.pythons, needs.before, limits)
    except Uninstallable:
        # A wrong guess should fail where it is imported, if it ever is, and not before anything has run.
        real = [name for name in needs.inferred if _is_on_the_index(workshop, name, needs.before)]
        if real == needs.inferred:
            raise
    return resolve(workshop, needs.declared + real, needs.pythons, needs.before, limits)


def variables_for(plan: Plan, tree: Tree | None, choices: Choices) -> dict[str, str]:
    """A repository's own package is importable from anywhere, as it would be once installed.

    A release is really installed, and its unpacked source would hide the built package.
    """
    places = []
    if tree and tree.code.kind != "release" and (plan.example or tree.files & {"setup.py", "pyproject.toml"}):
        places = [plan.directory if plan.example else "", "", *(["src"] if "src" in tree.listing else [])]
    path = ":".join(dict.fromkeys(f"{REPOSITORY}/{place}".rstrip("/") for place in places))
    return _VARIABLES | ({"PYTHONPATH": path} if path else {}) | choices.env


def _is_on_the_index(workshop: Workshop, requirement: str, before: datetime) -> bool:
    return any(file.uploaded < before for file in workshop.index.files(Requirement(requirement).name))
