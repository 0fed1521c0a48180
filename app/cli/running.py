"""The commands that read a source or run code. Each imports what it uses, so that the others start quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.cli.groups import InputFlags, LimitFlags, RecipeFlags, with_groups
from reperform.cli.options import (
    BundleOutput,
    ClaimName,
    Commit,
    Document,
    Evidence,
    Fresh,
    Gpu,
    HomeLog,
    Image,
    ModelName,
    NoModel,
    Origins,
    Private,
    Repo,
    Revises,
    RunId,
    SandboxName,
    Signers,
    Sigstore,
    Source,
    StandardName,
    Validators,
)
from reperform.cli.reviewing import Afterwards
from reperform.cli.terminal import AsJson, print_json, progress, say
from reperform.standards.errors import InputError

if TYPE_CHECKING:
    from reperform.runs.sources.document import Document as ReadDocument
    from reperform.standards.claims import Claim


def claims(
    source: Source,
    commit: Commit = None,
    document: Document = None,
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="OUT.pdf", help="Write the paper with its claims highlighted, by verdict."),
    ] = None,
    model: ModelName = None,
    no_model: NoModel = False,
    as_json: AsJson = False,
) -> None:
    """List the results that a source asserts, the most prominent first. Nothing is run."""
    from reperform.cli.present import say_claims
    from reperform.ledger.home import Home
    from reperform.runs.choices import Choices
    from reperform.runs.claims.extract import extract
    from reperform.runs.models.choice import chosen_model
    from reperform.runs.sources.locate import locate
    from reperform.sandbox.workshop import Workshop
    from reperform.standards.standard import built_in
    from reperform.views.runs import claim_json

    workshop = Workshop(Home.from_environment(), progress)
    chosen = chosen_model(workshop.home.settings.model, model, no_model)
    with workshop.cache.scratch() as scratch:
        flags = Choices.from_flags(commit=commit, document=document)
        material = locate(workshop, source, flags, scratch, with_code=False)
    for note in material.notes:
        progress(note)
    read, extraction, notes = material.document, extract(material.document), material.notes
    if chosen:
        # It brings in all that a run needs, which is slow to import.
        from reperform.runs.models.assistant import Assistant

        with Assistant(chosen, built_in("default"), progress) as assistant:
            extraction = assistant.claims(read, extraction)
        notes = (*notes, *assistant.notes, *assistant.account)
    found = extraction.claims
    if annotate:
        _annotate(read, found, annotate)
    if as_json:
        place = {"source": read.address, "document": read.path or read.name, "notes": notes}
        print_json({**place, "claims": [claim_json(claim) for claim in found]})
    elif found:
        say_claims(found)
    else:
        say(f"{read.name} asserts no result that these rules can find.")


def _annotate(paper: "ReadDocument", found: "list[Claim]", destination: Path) -> None:
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.runs.annotating import annotate

    unplaced = annotate(Ledger(Home.from_environment()), paper, found, destination)
    progress(f"wrote {destination}" + f"; only a note marks {', '.join(unplaced)}" * bool(unplaced))


@with_groups
def run(
    source: Source,
    *,
    claim: ClaimName = None,
    every_claim: Annotated[bool, typer.Option("--all", help="Check every claim that has a command.")] = False,
    repo: Repo = None,
    commit: Commit = None,
    document: Document = None,
    recipe: RecipeFlags,
    inputs: InputFlags,
    image: Image = None,
    sandbox: SandboxName = None,
    gpu: Gpu = False,
    model: ModelName = None,
    no_model: NoModel = False,
    origins: Origins = None,
    standard: StandardName = "default",
    fresh: Fresh = False,
    review: Annotated[
        bool, typer.Option("--review", help="Then review it, and exit 1 if a concern stands.")
    ] = False,
    revises: Revises = None,
    private: Private = False,
    output: BundleOutput = None,
    sigstore: Sigstore = False,
    signers: Signers = None,
    log: HomeLog = None,
    limits: LimitFlags,
    as_json: AsJson = False,
) -> None:
    """Run the code behind a claim in the sandbox, judge it, and file a signed manifest.

    Exits 0 for verified, 1 for contradicted, and 3 for any other verdict.
    """
    from reperform.cli.concluding import conclude, conclude_all
    from reperform.cli.delivery import Delivery
    from reperform.ledger.home import Home
    from reperform.ledger.private import ledger_for_run
    from reperform.ledger.signed_standards import load_standard
    from reperform.runs import pipeline
    from reperform.runs.choices import Choices
    from reperform.runs.inputs.local import pinned
    from reperform.runs.models.choice import chosen_model
    from reperform.runs.request import Request
    from reperform.sandbox.workshop import Workshop
    from reperform.standards.origins import parse_origin

    if every_claim and (claim or output or revises or recipe.metric_file or recipe.metric_pattern):
        raise InputError(
            "--all makes several runs, and those flags are for one",
            "leave out --claim, --revises, -o and --metric-…",
        )
    flags = Choices.from_flags(
        claim=claim, repo=repo, commit=commit, document=document, image=image, **recipe.choices
    )
    home = Home.from_environment()
    ledger = ledger_for_run(home, private=private, revises=revises)
    workshop = Workshop(home, progress, sandbox, gpu=gpu)
    delivery, rules = (
        Delivery(ledger, output, sigstore, signers, log),
        load_standard(standard, home.limits, ledger),
    )
    allowed = tuple(map(parse_origin, origins or ()))
    chosen = chosen_model(home.settings.model, model, no_model)
    request = Request(
        source,
        flags,
        rules,
        limits.over(home.limits.run),
        fresh,
        revises,
        delivery.authorship,
        allowed,
        model=chosen,
        inputs=pinned(workshop, inputs.offers),
    )
    reviews = Afterwards(workshop, ledger, request) if review else None
    if every_claim:
        raise conclude_all(*pipeline.run_all(workshop, ledger, request), delivery, as_json, reviews)
    raise conclude(ledger, pipeline.run(workshop, ledger, request), delivery, as_json, reviews)


@with_groups
def reverify(
    record: RunId,
    inputs: InputFlags,
    evidence: Evidence = None,
    validators: Validators = 0,
    model: ModelName = None,
    output: BundleOutput = None,
    sigstore: Sigstore = False,
    sandbox: SandboxName = None,
    gpu: Gpu = False,
    as_json: AsJson = False,
) -> None:
    """Run the recipe of a run of yours again, as a new revision with a new expiry.

    Its gradings and disputes stay on view, and the new revision starts unconfirmed. Exits as `run` does.
    A decision is asked again, of its sources as they are now and of any that disputes or --evidence bring.
    """
    from reperform.cli.asking import revise
    from reperform.cli.concluding import conclude
    from reperform.cli.delivery import Delivery
    from reperform.ledger.history import past_of
    from reperform.ledger.home import Home
    from reperform.ledger.private import ledger_for_run
    from reperform.runs import reverify as reverifying
    from reperform.runs.pipeline import Answer
    from reperform.sandbox.workshop import Workshop
    from reperform.verify.records.decision import Decision

    ledger = ledger_for_run(Home.from_environment(), private=False, revises=record)
    delivery = Delivery(ledger, output, sigstore)
    workshop = Workshop(ledger.home, progress, sandbox, gpu=gpu)
    if decided := past_of(ledger, record).of(Decision):
        raise revise(workshop, decided, evidence or [], validators, model, delivery, as_json)
    if evidence or validators or model:
        raise InputError("--evidence, --validators and --model are for a decision", "leave them out")
    revision = reverifying.reverify(workshop, ledger, record, inputs=inputs.offers)
    raise conclude(ledger, Answer(revision, False, ()), delivery, as_json)
