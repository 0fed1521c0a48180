"""A run from beginning to end: source, claims, plan, environment, execution, signed manifest."""

import posixpath
from dataclasses import dataclass, field, replace

from reperform.ledger.history import PastRun, earlier_answer, past_run, revisable
from reperform.ledger.ledger import Ledger
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.runs.brief import brief_for
from reperform.runs.choices import Choices
from reperform.runs.claims.extract import Extraction, extract, select
from reperform.runs.execution import Bench, authors_observer, measure
from reperform.runs.plans.environment import lock_for, needs_of, variables_for
from reperform.runs.plans.plan import Plan
from reperform.runs.sources.locate import Material, locate
from reperform.runs.sources.tree import Tree
from reperform.sandbox.image.build import build_image
from reperform.sandbox.image.conda import host_platform
from reperform.sandbox.image.pythons import image_lock
from reperform.sandbox.machine import describe_machine
from reperform.sandbox.packages.install import Installer
from reperform.sandbox.packages.lock import Uninstallable
from reperform.sandbox.workshop import Workshop
from reperform.standards.errors import InputError
from reperform.standards.judging import judge
from reperform.standards.limits import RunLimits
from reperform.standards.standard import Standard
from reperform.standards.verdicts import Attempt, Cause, Finding, Trouble, leading_cause
from reperform.standards.version import VERSION
from reperform.verify.canonical import canonical, sha256
from reperform.verify.records.recipe import Image, Pointer, Recipe, recipe_digest
from reperform.verify.records.run import Machine, Run


@dataclass(frozen=True)
class Request:
    source: str
    flags: Choices
    standard: Standard
    limits: RunLimits
    fresh: bool = False
    revises: str | None = None
    authorship: Authorship = field(default_factory=Authorship)


@dataclass(frozen=True)
class Answer:
    """`notes` are about this call: a repeat may leave out changes that the first run did not have."""

    run: PastRun
    cached: bool
    notes: tuple[str, ...]


@dataclass
class _Draft:
    """What the manifest will say, filled in as far as the run gets."""

    notes: list[str]
    attachments: Attachments = field(default_factory=Attachments)
    recipe: Recipe | None = None
    pointer: Pointer | None = None
    machine: Machine | None = None
    attempts: list[Attempt] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def run(workshop: Workshop, ledger: Ledger, request: Request) -> Answer:
    ledger.require_writable()
    previous = revisable(ledger, request.revises).record.id if request.revises is not None else None
    # No earlier run names these signers, or revises that run.
    fresh = request.fresh or previous is not None or request.authorship != Authorship()
    request = replace(request, limits=request.standard.cap(request.limits), fresh=fresh, revises=previous)
    with workshop.cache.scratch() as scratch:
        material = locate(workshop, request.source, request.flags, scratch)
        for note in material.notes:
            workshop.progress(note)
        digest = _request_digest(request, material)
        if not request.fresh and (earlier := earlier_answer(ledger, digest)):
            return Answer(earlier, True, material.notes)
        draft = _Draft(list(material.notes))
        extraction = extract(material.document)
        if extraction.claims or request.flags.claim:
            _evaluate(workshop, request, material, extraction, draft)
        record_id = _file(ledger, request, material, digest, draft)
    return Answer(past_run(ledger, record_id), False, material.notes)


def _request_digest(request: Request, material: Material) -> str:
    """Addresses and commits are named by what they led to, so that another spelling is the same request."""
    flags = request.flags.over(material.configured).model_dump(
        mode="json", exclude={"repo", "commit", "document"}
    )
    code = material.tree.code.model_dump(mode="json", exclude={"date"}) if material.tree else None
    source, limits = material.document.source.model_dump(mode="json"), request.limits.model_dump(mode="json")
    return sha256(canonical([source, code, flags, limits, request.standard.digest, VERSION]))


def _evaluate(
    workshop: Workshop, request: Request, material: Material, extraction: Extraction, draft: _Draft
) -> None:
    flags, configured, tree, terms = request.flags, material.configured, material.tree, request.standard.terms
    chosen = select(extraction.claims, flags.claim or configured.claim)
    if configured.claim and select(extraction.claims, configured.claim) != chosen:
        # Its command and pointer are for its own claim.
        configured = Choices(
            python=configured.python, requirements=configured.requirements, env=configured.env
        )
    choices = flags.over(configured)
    brief = brief_for(chosen, extraction, material.document, tree)
    plan = _overridden(brief.plan, choices, tree, posixpath.dirname(material.document.path or ""))
    draft.pointer = _pointer(choices, plan)
    observer = authors_observer(chosen.id, draft.pointer)
    if plan is None:
        remedy = "--command says what to run" if tree else "--repo names it"
        trouble = Trouble(cause=Cause.NO_COMMAND if tree else Cause.NO_CODE, detail=remedy)
    else:
        draft.notes.append(
            f"the command was chosen because {plan.reason}" if not plan.example else f"ran {plan.reason}"
        )
        try:
            bench = _set_up(workshop, plan, material, extraction, choices, request.limits, draft)
        except Uninstallable as failure:
            trouble = failure.trouble
        else:
            draft.attempts, draft.findings = measure(bench, brief.claims, observer, terms, draft.attachments)
            return
    draft.findings = [judge(brief.claims[0], (), (), trouble, terms.tolerance)]


def _overridden(plan: Plan | None, choices: Choices, tree: Tree | None, folder: str) -> Plan | None:
    if choices.command:
        plan = Plan(choices.command, folder, reason="a flag or reperform.toml gives it")
    if plan is None or choices.directory is None:
        return plan
    item = tree.listing.get(choices.directory) if tree else None
    if choices.directory != "." and (item is None or item.kind != "folder"):
        raise InputError(
            f"the code has no folder {choices.directory}", "give its path from the top, and commit it"
        )
    return replace(plan, directory=item.path if item else "")


def _pointer(choices: Choices, plan: Plan | None) -> Pointer | None:
    """Naming both a claim and its command points at that command's output as a whole."""
    if not (choices.metric_file or choices.metric_pattern or (choices.claim and choices.command)):
        return None
    file = (
        posixpath.join(plan.directory if plan else "", choices.metric_file) if choices.metric_file else None
    )
    return Pointer(file=file, pattern=choices.metric_pattern)


def _set_up(
    workshop: Workshop,
    plan: Plan,
    material: Material,
    extraction: Extraction,
    choices: Choices,
    limits: RunLimits,
    draft: _Draft,
) -> Bench:
    draft.machine = describe_machine(workshop.sandbox.name)
    needs = needs_of(plan, material.tree, extraction.session, choices)
    draft.notes += needs.notes
    python, lock = lock_for(workshop, needs, limits)
    image = build_image(workshop.conda, image_lock(python))
    pin = draft.attachments.add
    draft.recipe = Recipe(
        image=Image(
            digest=image.digest,
            lock=pin("image_lock", image_lock(python)),
            platform=host_platform(),
            python=python,
        ),
        packages=pin("package_lock", canonical(lock)) if lock.packages else None,
        example=pin("example", plan.example) if plan.example else None,
        patches=(),
        command=plan.command,
        directory=plan.directory or None,
        variables=variables_for(plan, material.tree, choices),
        limits=limits,
    )
    packages = Installer(workshop, image, limits).environment(lock.packages) if lock.packages else None
    result_file = draft.pointer.file if draft.pointer else None
    return Bench(
        workshop,
        draft.recipe,
        material.tree,
        image,
        packages,
        plan.example,
        limits,
        material.document.path,
        result_file,
    )


def _file(ledger: Ledger, request: Request, material: Material, request_digest: str, draft: _Draft) -> str:
    tree, pin = material.tree, draft.attachments.add
    pin("source", material.document.content)
    if tree:
        pin("code", tree.archive)
        if tree.commit_object:
            pin("commit", tree.commit_object)
    code, standard, cause = (
        tree.code if tree else None,
        pin("standard", request.standard.content),
        leading_cause(draft.findings),
    )
    return file_new(
        ledger,
        Run,
        draft.attachments,
        request.authorship,
        previous=request.revises,
        request=request_digest,
        source=material.document.source,
        code=code,
        recipe=draft.recipe,
        recipe_digest=recipe_digest(code, draft.recipe) if draft.recipe else None,
        pointer=draft.pointer,
        attempts=tuple(draft.attempts),
        findings=tuple(draft.findings),
        standard=standard,
        notes=tuple(draft.notes),
        verdict=cause.verdict,
        cause=cause,
        machine=draft.machine,
        tool=VERSION,
    ).id
