"""The commands that give a second opinion."""

from pathlib import Path
from typing import Annotated

import typer

from reperform.cli.groups import InputFlags, LimitFlags, with_groups
from reperform.cli.options import (
    BundleOutput,
    Gpu,
    ModelName,
    Origins,
    SandboxName,
    Signers,
    Sigstore,
)
from reperform.cli.suites import Logs
from reperform.cli.terminal import AsJson, print_json, progress, say, say_field
from reperform.standards.errors import InputError

grader = typer.Typer(help="Set up a grader that runs on GitHub.", no_args_is_help=True)


@with_groups
def regrade(
    bundle: Annotated[
        str,
        typer.Argument(
            metavar="FILE|URL|FOLDER", help="The bundle of a run or a decision, or a verified-runs folder."
        ),
    ],
    *,
    output: BundleOutput = None,
    sigstore: Sigstore = False,
    signers: Signers = None,
    inputs: InputFlags,
    origins: Origins = None,
    allow_image: Annotated[
        bool, typer.Option("--allow-image", help="Pull the author's own Docker image, if the run used one.")
    ] = False,
    private: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a score: the private half of a suite not yet revealed."),
    ] = None,
    age_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For sealed tests: an age key. Default: that of `suite key`."),
    ] = None,
    logs: Logs = None,
    tests: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For a FOLDER: its dataset, with TASK/tests/ for each task."),
    ] = None,
    packages: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="PACKAGE", help="For a FOLDER: what its tests need. Repeatable."),
    ] = None,
    live: Annotated[
        bool,
        typer.Option("--live", help="For a decision: fetch its sources again, in place of the pinned bytes."),
    ] = False,
    model: ModelName = None,
    sandbox: SandboxName = None,
    gpu: Gpu = False,
    limits: LimitFlags,
    as_json: AsJson = False,
) -> None:
    """Run somebody's bundle again, and sign agreement or dissent. Your limits cap the recipe's.

    Exits 0 for agreement, 1 for dissent or a bundle that is not intact, and 3 if it could not regrade.
    """
    from reperform.cli.asking import validate
    from reperform.cli.delivery import Delivery
    from reperform.cli.present import say_grading, say_recipe, say_standard
    from reperform.grader import regrade as regrading
    from reperform.grader.suites.private import PrivateHalf
    from reperform.ledger.exchange import import_bundle, intact_bundle
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.sandbox.workshop import Workshop
    from reperform.standards.origins import parse_origin
    from reperform.views.runs import finding_json, gpus_json, measurement_json, recipe_json, standard_json

    home = Home.from_environment()
    ledger, caps = Ledger(home), limits.over(home.limits.run)
    _refuse_to_overwrite(bundle, output)
    delivery = Delivery(ledger, output, sigstore, signers)
    if Path(bundle).is_dir():
        from reperform.cli.sealing import conclude_folder
        from reperform.grader.sealed.external import regrade_folder
        from reperform.grader.suites.definition import Settings

        if tests is None or signers or sigstore:
            raise InputError(
                "a verified-runs folder is regraded with --tests, and without --sigstore or --signer",
                "give --tests the dataset's folder, which has TASK/tests/ for each task",
            )
        needs = Settings(
            name="regrade", form="sealed", python="3.12", requirements=tuple(packages or ()), limits=caps
        )
        workshop = Workshop(home, progress, sandbox)
        raise conclude_folder(regrade_folder(workshop, Path(bundle), tests, needs, output, logs), as_json)
    if tests or packages:
        raise InputError("a bundle pins its own tests and packages", "leave --tests and --with out")
    half = PrivateHalf.read(private) if private else None
    allowance = regrading.Allowance(
        caps, list(map(parse_origin, origins or ())), allow_image, half, age_key, logs, inputs.offers
    )
    with intact_bundle(bundle, home.limits) as opened:
        if opened.judged and opened.judged.kind == "decision":
            import_bundle(ledger, opened)
            wary = Workshop(home.allowing(allowance.origins), progress, sandbox, for_strangers=True)
            raise validate(wary, opened.judged.id, model, live, delivery, as_json)
        if live or model:
            raise InputError("--live and --model are for a decision", "leave them out")
        record = regrading.regrade(
            Workshop(home, progress, sandbox, gpu=gpu), ledger, opened, allowance, delivery.authorship
        )
    assert opened.run and opened.standard, "a bundle with no readable run is not regraded"
    grading, standard, run = record.body, opened.standard, opened.run.body
    progress(f"filed grading {record.id[:12]}")
    delivery.deliver(record.id)
    if as_json:
        judged = zip(grading.findings, grading.opinions, strict=False)
        facts = grading.model_dump(mode="json", include={"agrees", "upstream", "could_not_rebuild", "score"})
        graded = [
            finding_json(finding, grading.attempts) | opinion.model_dump() for finding, opinion in judged
        ]
        facts["measurements"] = [
            measurement_json(each, grading.attempts) | opinion.model_dump()
            for each, opinion in zip(grading.measurements, grading.opinions, strict=False)
        ]
        facts["gpus"] = gpus_json(grading)
        ids = {"grading": record.id, "run": grading.about}
        print_json(
            {**ids, **recipe_json(run), **facts, **standard_json(standard), "claims": graded, **delivery.json}
        )
    else:
        say_grading(record)
        stated = run.scoring.score.cases if run.scoring and run.scoring.score else None
        for theirs, ours in zip(stated or (), (grading.score and grading.score.cases) or (), strict=False):
            if theirs != ours:
                say_field("dissent", f"on {ours.name}: here {ours.verdict}, not {theirs.verdict}")
        say_recipe(run)
        say_standard(standard)
        delivery.say()
        if not output:
            say_field("bundle", f"not written; `reperform export {record.id[:12]}` writes it")
    raise delivery.exit({True: 0, False: 1, None: 3}[grading.agrees])


def dispute(
    run: Annotated[str, typer.Argument(metavar="RUN|FILE|URL", help="A run in this ledger, or its bundle.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What is wrong with it.")],
    evidence: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Where to read more. Repeatable.")
    ] = None,
    output: BundleOutput = None,
    sigstore: Sigstore = False,
    signers: Signers = None,
    as_json: AsJson = False,
) -> None:
    """Sign an objection to a run. It makes the run disputed for readers who trust you."""
    from reperform.cli.delivery import Delivery
    from reperform.grader import dispute as disputing
    from reperform.ledger.exchange import filed_id
    from reperform.ledger.history import past_of
    from reperform.ledger.home import Home
    from reperform.ledger.private import ledger_holding

    ledger = ledger_holding(Home.from_environment(), run)
    _refuse_to_overwrite(run, output)
    delivery = Delivery(ledger, output, sigstore, signers)
    past = past_of(ledger, filed_id(ledger, run))
    record = disputing.dispute(ledger, past, reason, evidence or (), delivery.authorship, keyless=sigstore)
    delivery.deliver(record.id)
    if as_json:
        print_json({"dispute": record.id, "run": past.record.id, **delivery.json})
    else:
        say(f"filed {record.title} about {past.record.title}")
        delivery.say()
    raise delivery.exit()


@grader.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, to push to GitHub.")],
    as_json: AsJson = False,
) -> None:
    """Write a repository whose workflow regrades any bundle, with this version of Reperform."""
    from reperform.grader.scaffold import write_grader

    written = write_grader(folder)
    if as_json:
        print_json({"folder": str(folder), "files": written})
    else:
        say(f"wrote a grader in {folder}; its README.md says how to start it")


def _refuse_to_overwrite(bundle: str, output: Path | None) -> None:
    if output and output.resolve() == Path(bundle).resolve():
        raise InputError("the output would overwrite the bundle that it is about", "give -o another name")
