"""The commands that make, take in and check bundles."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.cli.terminal import AsJson, coloured, print_json, say, say_error, say_field
from reperform.standards.errors import InputError, IntegrityError

if TYPE_CHECKING:
    from reperform.verify.report import Report

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Bundles.")]


def export(
    record: Annotated[str, typer.Argument(metavar="RUN", help="The id of a run or a grading, or its start.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: ID.zip.")
    ] = None,
    thin: Annotated[bool, typer.Option("--thin", help="Leave out the document and the code.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a bundle: a run with its code, outputs, gradings and proofs, for anybody to check offline."""
    from reperform.ledger.exchange import export_bundle
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.standards.limits import format_size
    from reperform.verify.checks.outcome import counted

    ledger = Ledger(Home.from_environment())
    named, records = ledger.concerning(record)
    destination = output or Path(f"{named.id[:12]}.zip")
    listing = export_bundle(ledger, named.id, destination, thin=thin)
    size, is_home = destination.stat().st_size, (records.run_of(named) or named).body.log == ledger.identity
    if as_json:
        held = {"records": listing.records, "withheld": listing.withheld, "complete": is_home}
        print_json({"file": str(destination), "run": named.body.about or named.id, "size": size, **held})
        return
    say(f"wrote {destination}: {named.title}, {counted(len(listing.records), 'record')}, {format_size(size)}")
    if not is_home:
        say_field(
            "note", "this is not the run's home ledger, so readers cannot tell that the bundle is complete"
        )


def import_bundles(files: Files, as_json: AsJson = False) -> None:
    """File the records of intact bundles in this ledger. Importing is not trusting.

    Nothing is filed from a bundle that fails a check, and filing twice changes nothing.
    """
    from reperform.ledger.exchange import import_bundle, intact_bundle
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.verify.checks.outcome import counted

    ledger, status = Ledger(Home.from_environment()), 0
    results: list[dict[str, object]] = []
    for path in files:
        try:
            with intact_bundle(path, ledger.limits) as bundle:
                filed = [entry.id for entry in import_bundle(ledger, bundle) if entry.type == "record"]
        except (InputError, IntegrityError) as error:
            say_error(error.cause, error.remedy)
            results.append({"file": str(path), "filed": [], "error": error.cause})
            status = min(status or error.exit_status, error.exit_status)
            continue
        results.append(
            {"file": str(path), "run": bundle.run and bundle.run.id, "filed": filed, "error": None}
        )
        if not as_json:
            outcome = f"filed {counted(len(filed), 'new record')}" if filed else "already filed"
            say(f"{path}: {bundle.main.title}, {outcome}")
    if as_json:
        print_json({"results": results})
    raise typer.Exit(status)


def verify(
    files: Files,
    trust: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also trust the identities in this file. Repeatable."),
    ] = None,
    standard: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Judge by this standard in place of the author's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check bundles offline: are they intact, attributed and confirmed?

    The exit status is about the bundle, not the claim: 0 if it is intact and attributed, 1 if it is not
    intact, and 3 if it is unattributed, disputed, expired, short of its quorum or of unknown completeness.
    """
    from reperform.ledger.files import open_given
    from reperform.ledger.home import Home, load_standard
    from reperform.verify.bundle import Inspection, inspect
    from reperform.verify.checks.outcome import Check
    from reperform.verify.report import reports

    home = Home.from_environment()
    trusted, applied = home.trust(trust or ()), load_standard(standard) if standard else None
    inspections, unreadable = [], set()
    for path in files:
        try:
            with open_given(path) as file:
                inspections.append(inspect(file, home.limits))
        except InputError as error:
            say_error(error.cause if str(path) in error.cause else f"{path}: {error.cause}", error.remedy)
            inspections.append(Inspection((Check("container", "failed", error.cause),), None))
            unreadable.add(path)
    results = list(zip(files, reports(inspections, trusted, datetime.now(UTC), applied), strict=True))
    if as_json:
        print_json({"results": [_report_json(path, report) for path, report in results]})
    else:
        for path, report in results:
            if path not in unreadable:
                _say_report(path, report, rejudged=applied is not None)
    statuses = {2 if path in unreadable else report.exit_status for path, report in results}
    raise typer.Exit(next((status for status in (1, 2, 3) if status in statuses), 0))


def _report_json(path: Path, report: "Report") -> dict[str, object]:
    from reperform.cli.present import finding_json, standard_json, vote_json
    from reperform.verify.meaning import does_not_establish, establishes

    bundle, standard, stands = report.bundle, report.standard, report.standing
    run = bundle.run if bundle else None
    return {
        "file": str(path),
        "intact": report.intact,
        "attributed": report.attributed,
        "confirmed": report.confirmed,
        "complete": report.complete,
        "status": stands and stands.status,
        "verdict": report.verdict,
        "record": bundle and bundle.main.id,
        "kind": bundle and bundle.main.kind,
        "run": run and run.id,
        "signers": report.signers,
        **standard_json(standard),
        "claims": [finding_json(finding, run.body.attempts) for finding in report.findings] if run else [],
        "gradings": [vote_json(vote) for vote in stands.votes] if stands else [],
        "checks": [vars(check) for check in report.checks],
        "establishes": establishes(report),
        "does_not_establish": does_not_establish(report),
    }


def _say_report(path: Path, report: "Report", rejudged: bool) -> None:
    from reperform.cli.present import say_findings, say_standard, say_vote
    from reperform.verify.meaning import does_not_establish, establishes

    say((str(path), "bold"), f"  {report.bundle.main.title}" if report.bundle else "")
    for check in report.checks:
        say("  ", coloured(f"{check.result:<10}"), f"{check.name:<14}", (check.detail, "dim"))
    say()
    if report.bundle and report.bundle.run and report.standard and report.standing:
        run = report.bundle.run.body
        say_field("source", run.source.address)
        say_findings(report.findings, run.attempts)
        authors = [f"; under the author's, the verdict is {run.verdict}"] if rejudged else []
        say_standard(report.standard, *authors)
        for vote in report.standing.votes:
            say_vote(vote)
        say_field("status", coloured(report.standing.status))
    answers = {"intact": report.intact, "attributed": report.attributed, "confirmed": report.confirmed}
    say(
        *(
            piece
            for name, yes in answers.items()
            for piece in (f"  {name}: ", coloured("yes" if yes else "no"))
        )
    )
    for title, lines in (
        ("establishes", establishes(report)),
        ("does not establish", does_not_establish(report)),
    ):
        if lines:
            say()
            say((f"  This bundle {title}:", "bold"))
        for line in lines:
            say(f"  - {line}")
