"""A run from beginning to end: source, claims, plan, trial, signed manifest."""

from dataclasses import dataclass, field, replace
from functools import partial

from reperform.ledger.history import PastRun, earlier_answer, past_run, revisable
from reperform.ledger.ledger import Ledger
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.runs.arrangement import Arrangement
from reperform.runs.asking import asked_for
from reperform.runs.bench import Bench, Site
from reperform.runs.choices import Choices
from reperform.runs.claims.extract import Extraction, extract
from reperform.runs.environments.needs import needs_of, variables_for
from reperform.runs.environments.provision import with_setup_read
from reperform.runs.execution import authors_observer, measure
from reperform.runs.intention import Intention, intention_for, intentions_for_all
from reperform.runs.models.assistant import Assistant
from reperform.runs.models.choice import ChosenModel
from reperform.runs.sources.locate import Material, locate
from reperform.runs.trial import Trial
from reperform.sandbox.discretion import discreet
from reperform.sandbox.downloads.store import Downloads
from reperform.sandbox.workshop import Workshop
from reperform.standards.claims import Claim
from reperform.standards.judging import judge
from reperform.standards.limits import RunLimits
from reperform.standards.standard import Standard
from reperform.standards.verdicts import Attempt, Cause, Finding, Trouble, leading_cause
from reperform.standards.version import VERSION
from reperform.verify.canonical import canonical, sha256
from reperform.verify.records.receipts import ModelUse
from reperform.verify.records.recipe import Pointer, Recipe, recipe_digest
from reperform.verify.records.run import Machine, Repair, Run


@dataclass(frozen=True)
class Request:
    """`origins` are allowed besides the standard's."""

    source: str
    flags: Choices
    standard: Standard
    limits: RunLimits
    fresh: bool = False
    revises: str | None = None
    authorship: Authorship = field(default_factory=Authorship)
    origins: tuple[str, ...] = ()
    every_claim: bool = False
    model: ChosenModel | None = None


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
    repairs: list[Repair] = field(default_factory=list)
    pointer: Pointer | None = None
    machine: Machine | None = None
    attempts: list[Attempt] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    model: ModelUse | None = None


@discreet
def run(workshop: Workshop, ledger: Ledger, request: Request) -> Answer:
    request = _settled(workshop, ledger, request)
    with workshop.cache.scratch() as scratch:
        return _answer(workshop, ledger, request, locate(workshop, request.source, request.flags, scratch))


@discreet
def run_on(workshop: Workshop, ledger: Ledger, request: Request, material: Material) -> Answer:
    """For a caller that has fetched the source already."""
    return _answer(workshop, ledger, _settled(workshop, ledger, request), material)


@discreet
def look_up(workshop: Workshop, ledger: Ledger, request: Request) -> Answer | None:
    """The source is fetched, to see that it is the same, and nothing is run."""
    request = _settled(workshop, ledger, request)
    with workshop.cache.scratch() as scratch:
        material = locate(workshop, request.source, request.flags, scratch)
        return _earlier(ledger, request, material, _request_digest(request, material))


@discreet
def run_all(workshop: Workshop, ledger: Ledger, request: Request) -> tuple[list[Answer], list[Claim]]:
    """One run for each command, and the claims that have none."""
    request = replace(_settled(workshop, ledger, request), every_claim=True)
    with workshop.cache.scratch() as scratch:
        material = locate(workshop, request.source, request.flags, scratch)
        extraction = extract(material.document)
        intentions = intentions_for_all(material, extraction, request.flags)
        each = [
            replace(request, flags=request.flags.model_copy(update={"claim": i.claims[0].id}))
            for i in intentions
        ]
        answers = [_answer(workshop, ledger, one, material) for one in each or [request]]
    judged = {finding.claim.id for answer in answers for finding in answer.run.record.body.findings}
    return answers, [claim for claim in extraction.claims if claim.id not in judged]


def _settled(workshop: Workshop, ledger: Ledger, request: Request) -> Request:
    ledger.require_writable()
    owner = request.authorship.owner
    previous = revisable(ledger, request.revises, owner).record.id if request.revises is not None else None
    # No earlier run names these signers, or revises that run.
    fresh = request.fresh or previous is not None or request.authorship != Authorship()
    own = workshop.home.settings.download_origins
    origins = [origin for origin in request.standard.terms.origins if own is None or origin in own]
    limits = request.standard.for_a_run().cap(request.limits)
    return replace(
        request, limits=limits, fresh=fresh, revises=previous, origins=(*origins, *request.origins)
    )


def _answer(workshop: Workshop, ledger: Ledger, request: Request, material: Material) -> Answer:
    for note in material.notes:
        workshop.progress(note)
    digest = _request_digest(request, material)
    if earlier := _earlier(ledger, request, material, digest):
        return earlier
    draft, extraction = _Draft(list(material.notes)), extract(material.document)
    with Assistant(request.model, request.standard, workshop.progress) as assistant:
        extraction = assistant.claims_if_lacking(material, extraction, request.flags.claim)
        if extraction.claims or request.flags.claim:
            intention = intention_for(material, extraction, request.flags, pointing=not request.every_claim)
            intention = assistant.plan_if_lacking(material, intention)
            _evaluate(workshop, request, material, extraction, intention, draft, assistant)
    draft.notes += assistant.notes
    draft.model = assistant.use([f.claim for f in draft.findings], draft.repairs, draft.attachments)
    filed = past_run(ledger, _file(workshop, ledger, request, material, digest, draft))
    return Answer(filed, False, (*material.notes, *assistant.account))


def _earlier(ledger: Ledger, request: Request, material: Material, digest: str) -> Answer | None:
    earlier = None if request.fresh else earlier_answer(ledger, digest)
    # A model that failed then may answer now.
    if earlier is None or (earlier.record.body.model and earlier.record.body.model.failed):
        return None
    return Answer(earlier, True, material.notes)


def _request_digest(request: Request, material: Material) -> str:
    """Addresses and commits are named by what they led to, so that another spelling is the same request."""
    flags = request.flags.over(material.configured).model_dump(
        mode="json", exclude={"repo", "commit", "document"}
    )
    code = material.tree.code.model_dump(mode="json", exclude={"date"}) if material.tree else None
    source, limits = material.document.source.model_dump(mode="json"), request.limits.model_dump(mode="json")
    options = [flags, limits, sorted(request.origins), request.every_claim]
    options += [request.model.identity] if request.model else []
    return sha256(canonical([source, code, options, request.standard.digest, VERSION]))


def _evaluate(
    workshop: Workshop,
    request: Request,
    material: Material,
    extraction: Extraction,
    intention: Intention,
    draft: _Draft,
    assistant: Assistant,
) -> None:
    tree, terms, choices, claims = material.tree, request.standard.terms, intention.choices, intention.claims
    plan, draft.pointer = intention.ranking.chosen, intention.pointer
    if plan is None:
        cause = Cause.NO_COMMAND if tree else Cause.NO_CODE
        draft.findings = [
            judge(claims[0], (), (), Trouble(cause=cause, detail=intention.remedy), terms.tolerance)
        ]
        return
    result_file = draft.pointer.file if draft.pointer else None
    store = Downloads(workshop, request.origins)
    site = Site(workshop, tree, request.limits, store, material.document.path, result_file, choices.image)
    needs = needs_of(plan, tree, extraction.session, choices)
    # Somebody's own image brings its own packages.
    needs = (
        replace(needs, notes=()) if choices.image else with_setup_read(workshop, needs, tree, request.limits)
    )
    inputs = tuple(
        Downloads(workshop, None).pin(each.url, each.sha256, each.path) for each in choices.inputs or ()
    )

    def measuring(bench: Bench, attachments: Attachments) -> tuple[list[Attempt], list[Finding]]:
        observer = authors_observer(claims[0].id, draft.pointer)
        return measure(bench, claims, observer, terms, attachments, keep_unanswered=request.every_claim)

    trial = Trial(site, choices, measuring, partial(assistant.repair, claims))
    result = trial.run(Arrangement(plan, needs, variables_for(plan, tree, choices), downloads=inputs))
    draft.notes += [
        intention.explanation,
        *needs.notes,
        *(f"not downloaded: {why}" for why in trial.obstacles[:10]),
    ]
    draft.repairs, draft.attachments = trial.repairs, trial.failures
    if result.bench and result.attempts:
        draft.recipe, draft.attempts, draft.findings = result.bench.recipe, result.attempts, result.findings
        draft.machine = result.bench.machine
        draft.attachments.update(result.attachments)
    else:
        unmeasured = claims if request.every_claim else claims[:1]
        draft.findings = [judge(claim, (), (), result.trouble, terms.tolerance) for claim in unmeasured]


def _file(
    workshop: Workshop,
    ledger: Ledger,
    request: Request,
    material: Material,
    request_digest: str,
    draft: _Draft,
) -> str:
    tree, pin, cause = material.tree, draft.attachments.add, leading_cause(draft.findings)
    pin("source", material.document.content)
    if material.document.transcript is not None:
        pin("source", material.document.transcript)
    for role, content in tree.pinned() if tree else ():
        pin(role, content)
    code, standard = tree.code if tree else None, pin("standard", request.standard.content)
    return file_new(
        ledger,
        Run,
        draft.attachments,
        request.authorship,
        previous=request.revises,
        request=request_digest,
        asked=asked_for(workshop, request.source, request.flags, every_claim=request.every_claim),
        source=material.document.source,
        code=code,
        recipe=draft.recipe,
        recipe_digest=recipe_digest(code, draft.recipe) if draft.recipe else None,
        repairs=tuple(draft.repairs),
        pointer=draft.pointer,
        attempts=tuple(draft.attempts),
        findings=tuple(draft.findings),
        standard=standard,
        notes=tuple(draft.notes),
        verdict=cause.verdict,
        cause=cause,
        machine=draft.machine,
        model=draft.model,
        tool=VERSION,
    ).id
