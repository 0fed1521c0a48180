"""The commands that read a source or run code. Each imports what it uses, so that the others start quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.cli.options import (
    BundleOutput,
    ClaimName,
    Command,
    Commit,
    Directory,
    Disk,
    Document,
    Evidence,
    Fresh,
    MaxOutput,
    Memory,
    MetricFile,
    MetricPattern,
    ModelName,
    NoModel,
    NoRepair,
    Origins,
    Processes,
    Python,
    Repo,
    Requirements,
    RunId,
    SandboxName,
    Signers,
    Sigstore,
    Source,
    Timeout,
    Validators,
    Variables,
    run_limits,
    variables_of,
    verdict_status,
)
from reperform.cli.reviewing import Afterwards
from reperform.cli.terminal import AsJson, print_json, progress, say, say_field
from reperform.standards.errors import InputError

if TYPE_CHECKING:
    from reperform.cli.delivery import Delivery
    from reperform.ledger.ledger import Ledger
    from reperform.runs.pipeline import Answer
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


def run(
    source: Source,
    claim: ClaimName = None,
    every_claim: Annotated[bool, typer.Option("--all", help="Check every claim that has a command.")] = False,
    repo: Repo = None,
    commit: Commit = None,
    document: Document = None,
    command: Command = None,
    directory: Directory = None,
    python: Python = None,
    require: Requirements = None,
    image: Annotated[
        str | None,
        typer.Option(
            metavar="NAME@sha256:…", help="Run in this Docker image, which must hold the packages too."
        ),
    ] = None,
    sandbox: SandboxName = None,
    no_repair: NoRepair = False,
    model: ModelName = None,
    no_model: NoModel = False,
    origins: Origins = None,
    env: Variables = None,
    metric_file: MetricFile = None,
    metric_pattern: MetricPattern = None,
    standard: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE",
            help="The rules to judge by: a built-in standard, a TOML file, or a signed one.",
        ),
    ] = "default",
    fresh: Fresh = False,
    review: Annotated[
        bool, typer.Option("--review", help="Then review it, and exit 1 if a concern stands.")
    ] = False,
    revises: Annotated[
        str | None, typer.Option(metavar="RUN", help="File it as the next revision of this run of yours.")
    ] = None,
    output: BundleOutput = None,
    sigstore: Sigstore = False,
    signers: Signers = None,
    log: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="Name the ledger with this log key as its home, to import it there."
        ),
    ] = None,
    timeout: Timeout = None,
    memory: Memory = None,
    disk: Disk = None,
    processes: Processes = None,
    max_output: MaxOutput = None,
    as_json: AsJson = False,
) -> None:
    """Run the code behind a claim in the sandbox, judge it, and file a signed manifest.

    Exits 0 for verified, 1 for contradicted, and 3 for any other verdict.
    """
    from reperform.cli.delivery import Delivery
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.ledger.signed_standards import load_standard
    from reperform.runs import pipeline
    from reperform.runs.choices import Choices
    from reperform.runs.models.choice import chosen_model
    from reperform.sandbox.workshop import Workshop
    from reperform.standards.origins import parse_origin

    if every_claim and (claim or output or revises or metric_file or metric_pattern):
        raise InputError(
            "--all makes several runs, and those flags are for one",
            "leave out --claim, --revises, -o and --metric-…",
        )
    flags = Choices.from_flags(
        claim=claim,
        repo=repo,
        commit=commit,
        document=document,
        command=command,
        directory=directory,
        python=python,
        requirements=require,
        image=image,
        repair=False if no_repair else None,
        env=variables_of(env),
        metric_file=metric_file,
        metric_pattern=metric_pattern,
    )
    home = Home.from_environment()
    ledger, limits = Ledger(home), run_limits(home.limits.run, timeout, memory, disk, processes, max_output)
    delivery, rules = (
        Delivery(ledger, output, sigstore, signers, log),
        load_standard(standard, home.limits, ledger),
    )
    allowed = tuple(map(parse_origin, origins or ()))
    chosen = chosen_model(home.settings.model, model, no_model)
    request = pipeline.Request(
        source, flags, rules, limits, fresh, revises, delivery.authorship, allowed, model=chosen
    )
    workshop = Workshop(home, progress, sandbox)
    reviews = Afterwards(workshop, ledger, request) if review else None
    if every_claim:
        raise _conclude_all(*pipeline.run_all(workshop, ledger, request), delivery, as_json, reviews)
    raise _conclude(ledger, pipeline.run(workshop, ledger, request), delivery, as_json, reviews)


def reverify(
    record: RunId,
    evidence: Evidence = None,
    validators: Validators = 0,
    model: ModelName = None,
    output: BundleOutput = None,
    sigstore: Sigstore = False,
    sandbox: SandboxName = None,
    as_json: AsJson = False,
) -> None:
    """Run the recipe of a run of yours again, as a new revision with a new expiry.

    Its gradings and disputes stay on view, and the new revision starts unconfirmed. Exits as `run` does.
    A decision is asked again, of its sources as they are now and of any that disputes or --evidence bring.
    """
    from reperform.cli.asking import revise
    from reperform.cli.delivery import Delivery
    from reperform.ledger.history import past_of
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.runs import reverify as reverifying
    from reperform.runs.pipeline import Answer
    from reperform.sandbox.workshop import Workshop
    from reperform.verify.records.decision import Decision

    ledger = Ledger(Home.from_environment())
    delivery = Delivery(ledger, output, sigstore)
    workshop = Workshop(ledger.home, progress, sandbox)
    if decided := past_of(ledger, record).of(Decision):
        raise revise(workshop, decided, evidence or [], validators, model, delivery, as_json)
    if evidence or validators or model:
        raise InputError("--evidence, --validators and --model are for a decision", "leave them out")
    revision = reverifying.reverify(workshop, ledger, record)
    raise _conclude(ledger, Answer(revision, False, ()), delivery, as_json)


def _conclude(
    ledger: "Ledger", answer: "Answer", delivery: "Delivery", as_json: bool, reviews: Afterwards | None = None
) -> typer.Exit:
    from reperform.cli.present import say_run
    from reperform.ledger.history import past_run
    from reperform.views.runs import run_json

    answer = reviews.review(answer) if reviews else answer
    delivery.deliver(answer.run.record.id, cached=answer.cached)
    past = past_run(ledger, answer.run.record.id) if delivery.keyless else answer.run
    body = past.record.body
    if as_json:
        notes = list(dict.fromkeys(answer.notes + body.notes))
        reviewed = reviews.json(answer) if reviews else {}
        print_json({**run_json(past), "cached": answer.cached, "notes": notes, **reviewed, **delivery.json})
    else:
        say_run(past, in_full=False)
        if answer.cached:
            say_field("cached", f"answered from the ledger, as run at {body.time}; --fresh runs it again")
        if reviews:
            reviews.say(answer)
        delivery.say()
    return delivery.exit(1 if reviews and reviews.has_concerns else verdict_status(body.verdict))


def _conclude_all(
    answers: "list[Answer]",
    skipped: "list[Claim]",
    delivery: "Delivery",
    as_json: bool,
    reviews: Afterwards | None,
) -> typer.Exit:
    """The verdict is `verified` only if every claim that was run is."""
    from reperform.cli.present import say_run
    from reperform.views.runs import claim_json, finding_json, run_json

    answers = list(map(reviews.review, answers)) if reviews else answers
    runs = [answer.run.record.body for answer in answers]
    verdicts = [finding.verdict for run in runs for finding in run.findings] or [runs[0].verdict]
    verdict = min(verdicts, key=lambda each: (each != "contradicted", each == "verified"))
    for answer in answers:
        delivery.deliver(answer.run.record.id, cached=answer.cached)
        if not as_json:
            say_run(answer.run, in_full=False)
            if reviews:
                reviews.say(answer)
            say()
    if as_json:
        each = [
            run_json(answer.run) | {"cached": answer.cached} | (reviews.json(answer) if reviews else {})
            for answer in answers
        ]
        judged = [
            finding_json(finding, run.attempts) | {"run": answer.run.record.id}
            for answer, run in zip(answers, runs, strict=True)
            for finding in run.findings
        ]
        whole = {
            "run": answers[0].run.record.id,
            "verdict": verdict,
            "cached": all(a.cached for a in answers),
        }
        print_json(
            {
                **whole,
                "claims": judged,
                "runs": each,
                "skipped": list(map(claim_json, skipped)),
                **delivery.json,
            }
        )
    else:
        tally = ", ".join(f"{verdicts.count(each)} {each}" for each in dict.fromkeys(verdicts))
        say(tally + (f"; no command for {', '.join(claim.id for claim in skipped)}" if skipped else ""))
    return delivery.exit(1 if reviews and reviews.has_concerns else verdict_status(verdict))
