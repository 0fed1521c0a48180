"""A run from beginning to end: source, claims, plan, trial, signed manifest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from reperform.ledger.history import PastRun, earlier_answer, past_run, revisable
from reperform.ledger.ledger import Ledger
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.runs.arrangement import Arrangement
from reperform.runs.asking import asked_for
from reperform.runs.bench import Bench, Site
from reperform.runs.choices import Choices
from reperform.runs.claims.extract import extract
from reperform.runs.environments.needs import needs_of, variables_for
from reperform.runs.environments.provision import with_setup_read
from reperform.runs.execution import Aim, Evidence, authors_observer, measure
from reperform.runs.inputs.beside_code import require_no_copy, require_room
from reperform.runs.inputs.local import LocalInput
from reperform.runs.intention import Intention, intention_for, intentions_for_all
from reperform.runs.markup.session import Step
from reperform.runs.measuring import code_to_measure, intention_to_measure
from reperform.runs.metric_names import Wanted
from reperform.runs.models.assistant import Assistant
from reperform.runs.models.choice import ChosenModel
from reperform.runs.sources.locate import Material, locate
from reperform.runs.trial import Trial
from reperform.sandbox.discretion import discreet
from reperform.sandbox.downloads.store import Downloads
from reperform.sandbox.workshop import Workshop
from reperform.standards.claims import Claim
from reperform.standards.limits import RunLimits
from reperform.standards.standard import Standard
from reperform.standards.verdicts import Cause, Trouble
from reperform.standards.version import VERSION
from reperform.verify.canonical import canonical, sha256
from reperform.verify.records.receipts import ModelUse
from reperform.verify.records.recipe import Pointer, Recipe, recipe_digest
from reperform.verify.records.run import Machine, Repair, Run


@dataclass(frozen=True)
class Request:
    """`origins` are allowed besides the standard's. With `metrics`, it is a measurement and reads no claim."""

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
    inputs: tuple[LocalInput, ...] = ()
    metrics: tuple[Wanted, ...] = ()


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
    evidence: Evidence = field(default_factory=Evidence)
    model: ModelUse | None = None


@discreet
def run(workshop: Workshop, ledger: Ledger, request: Request) -> Answer:
    request = _settled(workshop, ledger, request)
    with workshop.cache.scratch() as scratch:
        return _answer(workshop, ledger, request, material_for(workshop, request, scratch))


@discreet
def run_on(workshop: Workshop, ledger: Ledger, request: Request, material: Material) -> Answer:
    """For a caller that has fetched the source already."""
    return _answer(workshop, ledger, _settled(workshop, ledger, request), material)


@discreet
def look_up(workshop: Workshop, ledger: Ledger, request: Request) -> Answer | None:
    """The source is fetched, to see that it is the same, and nothing is run."""
    request = _settled(workshop, ledger, request)
    with workshop.cache.scratch() as scratch:
        material = material_for(workshop, request, scratch)
        return _earlier(ledger, request, material, _request_digest(workshop, request, material))


@discreet
def run_all(workshop: Workshop, ledger: Ledger, request: Request) -> tuple[list[Answer], list[Claim]]:
    """One run for each command, and the claims that have none."""
    request = replace(_settled(workshop, ledger, request), every_claim=True)
    with workshop.cache.scratch() as scratch:
        material = material_for(workshop, request, scratch)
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
    for gpu in workshop.driver.gpus if workshop.gpu else ():
        workshop.progress(f"using the GPU: {gpu}")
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


def material_for(workshop: Workshop, request: Request, scratch: Path) -> Material:
    workshop.not_code = tuple(each.path for each in request.inputs)
    if request.metrics:
        return code_to_measure(workshop, request.source, request.flags, request.metrics, scratch)
    return locate(workshop, request.source, request.flags, scratch)


def _answer(workshop: Workshop, ledger: Ledger, request: Request, material: Material) -> Answer:
    for note in material.notes:
        workshop.progress(note)
    digest = _request_digest(workshop, request, material)
    if earlier := _earlier(ledger, request, material, digest):
        return earlier
    require_no_copy(material.tree, request.inputs)
    require_room(material.tree, request.inputs)
    draft = _Draft(list(material.notes))
    with Assistant(request.model, request.standard, workshop.progress) as assistant:
        if request.metrics:
            intention = intention_to_measure(material, request.flags, request.metrics)
            _evaluate(workshop, request, material, [], intention, draft, assistant)
        else:
            found = assistant.claims_if_lacking(material, extract(material.document), request.flags.claim)
            if found.claims or request.flags.claim:
                intention = intention_for(material, found, request.flags, pointing=not request.every_claim)
                intention = assistant.plan_if_lacking(material, intention)
                _evaluate(workshop, request, material, found.session, intention, draft, assistant)
    draft.notes += assistant.notes
    draft.model = assistant.use([f.claim for f in draft.evidence.findings], draft.repairs, draft.attachments)
    filed = past_run(ledger, _file(workshop, ledger, request, material, digest, draft))
    return Answer(filed, False, (*material.notes, *assistant.account))


def _earlier(ledger: Ledger, request: Request, material: Material, digest: str) -> Answer | None:
    earlier = None if request.fresh else earlier_answer(ledger, digest)
    # A model that failed then may answer now.
    if earlier is None or (earlier.record.body.model and earlier.record.body.model.failed):
        return None
    return Answer(earlier, True, material.notes)


def _request_digest(workshop: Workshop, request: Request, material: Material) -> str:
    """Addresses and commits are named by what they led to, so that another spelling is the same request."""
    flags = request.flags.over(material.configured).model_dump(
        mode="json", exclude={"repo", "commit", "document"}
    )
    code = material.tree.code.model_dump(mode="json", exclude={"date"}) if material.tree else None
    source, limits = material.document.source.model_dump(mode="json"), request.limits.model_dump(mode="json")
    options = [flags, limits, sorted(request.origins), request.every_claim]
    options += [request.model.identity] if request.model else []
    options += [[each.pin.model_dump(), each.public] for each in request.inputs]
    options += [gpu.model_dump() for gpu in workshop.driver.gpus] if workshop.gpu else []
    return sha256(canonical([source, code, options, request.standard.digest, VERSION]))


def _evaluate(
    workshop: Workshop,
    request: Request,
    material: Material,
    session: list[Step],
    intention: Intention,
    draft: _Draft,
    assistant: Assistant,
) -> None:
    tree, terms, choices, claims = material.tree, request.standard.terms, intention.choices, intention.claims
    plan, draft.pointer = intention.ranking.chosen, intention.pointer
    aims: Sequence[Aim] = request.metrics or claims
    keeps_all = request.every_claim or bool(request.metrics)
    if plan is None:
        lack = Trouble(cause=Cause.NO_COMMAND if tree else Cause.NO_CODE, detail=intention.remedy)
        draft.evidence = Evidence.of((), [(aims[0], [lack])], terms)
        return
    result_file = draft.pointer.file if draft.pointer else None
    store = Downloads(workshop, request.origins)
    site = Site(
        workshop,
        tree,
        request.limits,
        store,
        material.document.path,
        result_file,
        choices.image,
        request.inputs,
    )
    needs = needs_of(plan, tree, session, choices, gpu=workshop.gpu)
    # Somebody's own image brings its own packages.
    needs = (
        replace(needs, notes=()) if choices.image else with_setup_read(workshop, needs, tree, request.limits)
    )
    downloads = tuple(
        Downloads(workshop, None).pin(each.url, each.sha256, each.path) for each in choices.inputs or ()
    )

    def measuring(bench: Bench, attachments: Attachments) -> Evidence:
        observer = authors_observer(aims[0].id, draft.pointer)
        return measure(bench, aims, observer, terms, attachments, keep_unanswered=keeps_all)

    trial = Trial(site, choices, measuring, partial(assistant.repair, claims))
    result = trial.run(Arrangement(plan, needs, variables_for(plan, tree, choices), downloads=downloads))
    draft.notes += [
        intention.explanation,
        *needs.notes,
        *(f"not downloaded: {why}" for why in trial.obstacles[:10]),
    ]
    draft.repairs, draft.attachments = trial.repairs, trial.failures
    if result.bench and result.evidence.attempts:
        draft.recipe, draft.machine, draft.evidence = (
            result.bench.recipe,
            result.bench.machine,
            result.evidence,
        )
        draft.attachments.update(result.attachments)
    else:
        troubles = [result.trouble] if result.trouble else []
        draft.evidence = Evidence.of((), [(aim, troubles) for aim in aims[: None if keeps_all else 1]], terms)


def _file(
    workshop: Workshop,
    ledger: Ledger,
    request: Request,
    material: Material,
    request_digest: str,
    draft: _Draft,
) -> str:
    tree, pin, cause = material.tree, draft.attachments.add, draft.evidence.cause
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
        **vars(draft.evidence),
        standard=standard,
        notes=tuple(draft.notes),
        verdict=cause.verdict,
        cause=cause,
        machine=draft.machine,
        model=draft.model,
        tool=VERSION,
    ).id
