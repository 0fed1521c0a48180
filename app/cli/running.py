"""The commands that read a source or run code. Each imports what it uses, so that the others start quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.cli.terminal import AsJson, print_json, progress, say, say_field
from reperform.standards.errors import InputError

if TYPE_CHECKING:
    from reperform.standards.limits import RunLimits


Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE", help="A git URL or folder, a Markdown, reST or text file, or pypi:NAME==VERSION."
    ),
]
Commit = Annotated[str | None, typer.Option(metavar="REV", help="The commit, branch or tag. Default: HEAD.")]
Document = Annotated[
    str | None,
    typer.Option(
        metavar="PATH", help="The file in the repository that states the results. Default: its README."
    ),
]
Timeout = Annotated[int | None, typer.Option(metavar="SECONDS", help="The time limit. Default: 900.")]
Memory = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The memory limit, such as 8GB. Default: 4GB.")
]
Disk = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The limit on what is written to disk. Default: 4GB.")
]
Processes = Annotated[
    int | None, typer.Option(metavar="COUNT", help="The limit on processes and threads. Default: 256.")
]
MaxOutput = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The limit on what is printed. Default: 64MB.")
]

_EXIT_STATUS = {"verified": 0, "contradicted": 1}


def claims(source: Source, commit: Commit = None, document: Document = None, as_json: AsJson = False) -> None:
    """List the results that a source asserts, the most prominent first. Nothing is run."""
    from reperform.cli.present import claim_json, say_claims
    from reperform.ledger.home import Home
    from reperform.runs.choices import Choices
    from reperform.runs.claims.extract import extract
    from reperform.runs.sources.locate import locate
    from reperform.sandbox.workshop import Workshop

    workshop = Workshop(Home.from_environment(), progress)
    with workshop.cache.scratch() as scratch:
        flags = Choices.from_flags(commit=commit, document=document)
        material = locate(workshop, source, flags, scratch, with_code=commit is not None)
    for note in material.notes:
        progress(note)
    found, read = extract(material.document).claims, material.document
    if as_json:
        place = {"source": read.address, "document": read.path or read.name, "notes": material.notes}
        print_json({**place, "claims": [claim_json(claim) for claim in found]})
    elif found:
        say_claims(found)
    else:
        say(f"{read.name} asserts no result that these rules can find.")


def run(
    source: Source,
    claim: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The claim to check: its id, metric or quote. Default: the first."),
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Where the code is, if not with the document.")
    ] = None,
    commit: Commit = None,
    document: Document = None,
    command: Annotated[
        str | None, typer.Option(metavar="SHELL", help="The command that produces the number.")
    ] = None,
    directory: Annotated[
        str | None, typer.Option(metavar="PATH", help="The folder of the repository to run it in.")
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="The Python version. Default: that of the commit's day."),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="A package to install in place of those found. Repeatable."),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="A variable to set. It is published in the record. Repeatable."
        ),
    ] = None,
    metric_file: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Read the value from this file, which the command writes."),
    ] = None,
    metric_pattern: Annotated[
        str | None,
        typer.Option(metavar="REGEX", help="Read the value from the one (group) of its last match."),
    ] = None,
    standard: Annotated[
        str,
        typer.Option(metavar="NAME|FILE", help="The rules to judge by: a built-in standard, or a TOML file."),
    ] = "default",
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Run again even if the ledger has the answer.")
    ] = False,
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
    from reperform.cli.present import run_json, say_run
    from reperform.ledger.home import Home, load_standard
    from reperform.ledger.ledger import Ledger
    from reperform.runs import pipeline
    from reperform.runs.choices import Choices
    from reperform.sandbox.workshop import Workshop

    if any("=" not in setting for setting in env or ()):
        raise InputError(
            "--env takes NAME=VALUE", "give the value too: no variable of yours is passed on by name"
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
        env=dict(setting.split("=", 1) for setting in env or ()),
        metric_file=metric_file,
        metric_pattern=metric_pattern,
    )
    home = Home.from_environment()
    limits = _limits(home.limits.run, timeout, memory, disk, processes, max_output)
    request = pipeline.Request(source, flags, load_standard(standard), limits, fresh)
    answer = pipeline.run(Workshop(home, progress), Ledger(home), request)
    notes = answer.run.record.body.notes
    if as_json:
        print_json(
            {
                **run_json(answer.run),
                "cached": answer.cached,
                "notes": list(dict.fromkeys(answer.notes + notes)),
            }
        )
    else:
        say_run(answer.run, in_full=False)
        if answer.cached:
            say_field(
                "cached",
                f"answered from the ledger, as run at {answer.run.record.body.time}; --fresh runs it again",
            )
    raise typer.Exit(_EXIT_STATUS.get(answer.run.record.body.verdict, 3))


def regrade(
    bundle: Annotated[Path, typer.Argument(metavar="FILE", help="The bundle of a run.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the grading's bundle here, for the author to import.",
        ),
    ] = None,
    timeout: Timeout = None,
    memory: Memory = None,
    disk: Disk = None,
    processes: Processes = None,
    max_output: MaxOutput = None,
    as_json: AsJson = False,
) -> None:
    """Run somebody's bundle again, and sign agreement or dissent. Your limits cap the recipe's.

    Exits 0 for agreement, 1 for dissent or a bundle that is not intact, and 3 if it could not regrade.
    """
    from reperform.cli.present import finding_json, say_grading, say_standard, standard_json
    from reperform.grader import regrade as grader
    from reperform.ledger.exchange import check_destination, export_bundle, intact_bundle
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.sandbox.workshop import Workshop

    home = Home.from_environment()
    ledger, caps = Ledger(home), _limits(home.limits.run, timeout, memory, disk, processes, max_output)
    if output:
        check_destination(ledger, output)
        if output.resolve() == bundle.resolve():
            raise InputError("the grading would overwrite the bundle that it grades", "give -o another name")
    with intact_bundle(bundle, home.limits) as opened:
        record = grader.regrade(Workshop(home, progress), ledger, opened, caps)
    grading, standard = record.body, opened.standard
    assert standard is not None, "a bundle with no readable standard is not regraded"
    progress(f"filed grading {record.id[:12]}")
    if output:
        export_bundle(ledger, record.id, output)
    if as_json:
        judged = zip(grading.findings, grading.opinions, strict=True)
        facts = grading.model_dump(mode="json", include={"agrees", "upstream", "could_not_rebuild"})
        graded = [
            finding_json(finding, grading.attempts) | opinion.model_dump() for finding, opinion in judged
        ]
        print_json(
            {
                "grading": record.id,
                "run": grading.about,
                **facts,
                **standard_json(standard),
                "claims": graded,
                "file": output and str(output),
            }
        )
    else:
        say_grading(record)
        say_standard(standard)
        say_field(
            "bundle", str(output) if output else f"not written; `reperform export {record.id[:12]}` writes it"
        )
    raise typer.Exit({True: 0, False: 1, None: 3}[grading.agrees])


def _limits(
    settings: "RunLimits",
    seconds: int | None,
    memory: str | None,
    disk: str | None,
    processes: int | None,
    output: str | None,
) -> "RunLimits":
    from pydantic import ValidationError

    from reperform.standards.model import first_problem

    flags = {"seconds": seconds, "memory": memory, "disk": disk, "processes": processes, "output": output}
    try:
        return settings.model_validate(
            settings.model_dump() | {k: v for k, v in flags.items() if v is not None}
        )
    except ValidationError as error:
        raise InputError(f"the limit {first_problem(error)}", "see --help") from None
