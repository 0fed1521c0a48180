"""Fix a suite for good: lock its environment, commit to its expected results, and sign the public half."""

import json
import secrets
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import pyrage
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from packaging.specifiers import SpecifierSet

from reperform.grader.suites.definition import Definition, Settings
from reperform.grader.suites.private import PRIVATE_NAME, PUBLIC_NAME, PrivateHalf
from reperform.ledger.exchange import check_destination
from reperform.ledger.files import write_durably
from reperform.ledger.ledger import Ledger
from reperform.ledger.signed_standards import load_standard
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.runs.arrangement import Arrangement, set_up
from reperform.runs.bench import Site
from reperform.runs.environments.needs import Needs
from reperform.runs.plans.plan import Plan
from reperform.sandbox.downloads.store import Downloads
from reperform.sandbox.image.pythons import likely_pythons
from reperform.sandbox.packages.lock import Uninstallable
from reperform.sandbox.workshop import Workshop
from reperform.standards.errors import InputError
from reperform.standards.identities import Party
from reperform.standards.standard import BUILT_IN
from reperform.standards.suites import Expectation, compact_json
from reperform.verify.canonical import sha256
from reperform.verify.keys import identity_of
from reperform.verify.records.recipe import Recipe
from reperform.verify.records.record import Record
from reperform.verify.records.suite import Probe, Suite
from reperform.verify.scoring import Opening


def write_example(folder: Path) -> list[str]:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty", "name a new folder")
    example = {each.name: each for each in files("reperform.grader.suites").joinpath("example").iterdir()}
    names = sorted(name for name in example if not name.startswith("_"))
    for name in names:
        write_durably(folder / name, example[name].read_bytes())
    return names


def freeze(
    workshop: Workshop,
    ledger: Ledger,
    definition: Definition,
    runners: Sequence[Party],
    out: Path,
    authorship: Authorship,
) -> Record[Suite]:
    """It writes the private half into `out`. With no runner named anywhere, this installation is the one."""
    ledger.require_writable()
    check_destination(ledger, out / PRIVATE_NAME)
    if any((out / name).exists() for name in (PRIVATE_NAME, PUBLIC_NAME)):
        raise InputError(
            f"{out} holds a frozen suite already", "name another folder: its keys cannot be made again"
        )
    settings, attachments = definition.settings, Attachments()
    own = () if settings.workflows else (Party(id=ledger.home.identity),)
    named = tuple(dict.fromkeys((*settings.runners, *runners))) or own
    if len(named) + len(settings.workflows) > 64:
        raise InputError("a suite names at most 64 runners", "name fewer")
    place = settings.standard if settings.standard in BUILT_IN else str(definition.folder / settings.standard)
    standard, recipe = load_standard(place, ledger.limits, ledger), _recipe(workshop, settings, attachments)
    identity, judge = pyrage.x25519.Identity.generate(), Ed25519PrivateKey.generate()
    expected = tuple(
        Expectation(name=c.name, expected=c.expected, tolerance=c.tolerance) for c in definition.cases
    )
    opening = compact_json(
        Opening(salt=secrets.token_hex(32), identity=str(identity), cases=expected).model_dump()
    )
    inputs = json.dumps([{"name": case.name, "input": case.input} for case in definition.cases]).encode()
    record = file_new(
        ledger,
        Suite,
        attachments,
        authorship,
        name=settings.name,
        form="blind",
        recipe=recipe,
        probe=Probe(name=settings.probe, digest=attachments.add("probe", definition.probe)),
        inputs=attachments.add("inputs", inputs),
        total=len(expected),
        commitment=sha256(opening),
        recipient=str(identity.to_public()),
        judge=identity_of(judge.public_key()),
        runners=named,
        workflows=settings.workflows,
        accept=settings.accept,
        attempts=settings.attempts,
        shows_cases=settings.show_cases,
        standard=attachments.add("standard", standard.content),
    )
    PrivateHalf(record.id, judge, opening).write(out / PRIVATE_NAME)
    return record


def _recipe(workshop: Workshop, settings: Settings, attachments: Attachments) -> Recipe:
    now = datetime.now(UTC)
    pythons = (settings.python,) if settings.python else tuple(likely_pythons(now, SpecifierSet()))
    command = shlex.join(settings.command or ("python", settings.probe))
    variables = {"PYTHONDONTWRITEBYTECODE": "1", **settings.env}
    site = Site(workshop, None, settings.limits, Downloads(workshop, ()), None, None, settings.image)
    arrangement = Arrangement(
        Plan(command, ""), Needs(settings.requirements, (), (), (), pythons, now), variables
    )
    try:
        return set_up(site, arrangement, attachments).recipe
    except Uninstallable as failure:
        raise InputError(
            f"the suite's packages cannot be installed: {failure}", "check `requirements`"
        ) from None
