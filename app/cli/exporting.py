"""The command that makes a bundle."""

from pathlib import Path
from typing import Annotated

import typer

from reperform.cli.terminal import AsJson, print_json, say, say_field


def export(
    record: Annotated[
        str, typer.Argument(metavar="RUN", help="The id of a run or another record, or its start.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: ID.zip.")
    ] = None,
    thin: Annotated[bool, typer.Option("--thin", help="Leave out the document and the code.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a bundle: a run with its code, outputs, gradings and proofs, for anybody to check offline."""
    from reperform.ledger.exporting import export_bundle
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.standards.limits import format_size
    from reperform.verify.checks.outcome import counted

    ledger = Ledger(Home.from_environment())
    named, records = ledger.concerning(record)
    destination = output or Path(f"{named.id[:12]}.zip")
    listing = export_bundle(ledger, named.id, destination, thin=thin)
    size, is_home = (
        destination.stat().st_size,
        (records.judged_of(named) or named).body.log == ledger.identity,
    )
    if as_json:
        held = {"records": listing.records, "withheld": listing.withheld, "complete": is_home}
        print_json({"file": str(destination), "run": named.body.about or named.id, "size": size, **held})
        return
    say(f"wrote {destination}: {named.title}, {counted(len(listing.records), 'record')}, {format_size(size)}")
    if not is_home:
        say_field(
            "note", "this is not the run's home ledger, so readers cannot tell that the bundle is complete"
        )
