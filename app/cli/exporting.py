"""The commands that let a run out: as a bundle, or from the private ledger into the public one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.cli.options import RunId
from reperform.cli.terminal import AsJson, print_json, say, say_field
from reperform.standards.errors import InputError

if TYPE_CHECKING:
    from reperform.ledger.exporting import Contents
    from reperform.ledger.withholding import Part

Preview = Annotated[
    bool, typer.Option("--preview", help="Write nothing, and list all that would be disclosed.")
]


def export(
    record: Annotated[
        str, typer.Argument(metavar="RUN", help="The id of a run or another record, or its start.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: ID.zip.")
    ] = None,
    withhold: Annotated[
        list[str] | None,
        typer.Option(metavar="PART", help="Leave out the code, the document or the logs. Repeatable."),
    ] = None,
    thin: Annotated[bool, typer.Option("--thin", help="Leave out the document and the code.")] = False,
    preview: Preview = False,
    as_json: AsJson = False,
) -> None:
    """Write a bundle: a run with its code, outputs, gradings and proofs, for anybody to check offline.

    A private run can be previewed, but must be released before it is exported.
    """
    from reperform.ledger.exporting import bundle_contents, export_bundle
    from reperform.ledger.home import Home
    from reperform.ledger.private import is_private, ledger_holding
    from reperform.ledger.releasing import plan_release
    from reperform.standards.limits import format_size
    from reperform.verify.checks.outcome import counted

    home, parts = Home.from_environment(), _parts(withhold or [], thin)
    ledger = ledger_holding(home, record)
    named, records = ledger.concerning(record)
    run = named.body.about or named.id
    if preview:
        private = is_private(ledger)
        contents = (
            plan_release(home, named.id).contents(parts)
            if private
            else bundle_contents(ledger, named.id, parts)
        )
        heading = f"{'once released, ' * private}the bundle of {named.title} would disclose:"
        _preview(contents, heading, {"run": run, "private": private}, as_json)
        return
    destination = output or Path(f"{named.id[:12]}.zip")
    contents = export_bundle(ledger, named.id, destination, parts)
    size = destination.stat().st_size
    is_home = (records.judged_of(named) or named).body.log == ledger.identity
    ids = sorted(contents.records.by_id)
    if as_json:
        held = {"records": ids, "withheld": sorted(contents.withheld), "still_disclosed": contents.still}
        print_json({"file": str(destination), "run": run, "size": size, **held, "complete": is_home})
        return
    say(f"wrote {destination}: {named.title}, {counted(len(ids), 'record')}, {format_size(size)}")
    if parts:
        say_field("withheld", f"{counted(len(contents.withheld), 'file')}, of the {' and the '.join(parts)}")
    for piece in contents.still:
        say_field("still in", piece)
    if not is_home:
        say_field(
            "note", "this is not the run's home ledger, so readers cannot tell that the bundle is complete"
        )


def release(record: RunId, preview: Preview = False, as_json: AsJson = False) -> None:
    """File a private run in the public ledger, with its earlier revisions and all that is about them.

    It cannot be undone. Later revisions stay private, and releasing twice changes nothing.
    """
    from reperform.ledger.home import Home
    from reperform.ledger.releasing import plan_release

    plan = plan_release(Home.from_environment(), record)
    facts: dict[str, object] = {
        "run": plan.run.id,
        "released": [each.id for each in plan.new],
        "still_private": [each.id for each in plan.later],
    }
    titles = ", ".join(each.title for each in plan.new)
    if preview:
        heading = f"releasing would file {titles or 'nothing new'}; the public ledger would then disclose:"
        _preview(plan.contents(), heading, facts, as_json)
        return
    plan.carry_out()
    if as_json:
        print_json(facts)
        return
    say(f"released {titles}" if plan.new else f"{plan.run.title} is in the public ledger already")
    for each in plan.later:
        say_field("private", f"the revision {each.id[:12]} stays so")
    if plan.new:
        say_field("note", "`publish` and `serve` now disclose all of it, whatever an `export` withholds")


def _parts(named: list[str], thin: bool) -> "list[Part]":
    from reperform.ledger.withholding import ROLES, THIN

    words = {word.strip().lower() for name in named for word in name.split(",")}
    for unknown in sorted(words - ROLES.keys()):
        raise InputError(f"{unknown!r} cannot be withheld", f"give --withhold one of {', '.join(ROLES)}")
    return [part for part in ROLES if part in words or (thin and part in THIN)]


def _preview(contents: "Contents", heading: str, facts: dict[str, object], as_json: bool) -> None:
    from reperform.cli.present_disclosure import say_disclosure
    from reperform.views.disclosure import disclosure_json

    disclosure = disclosure_json(contents)
    if as_json:
        print_json({"preview": True, **facts, **disclosure})
    else:
        say(heading)
        say_disclosure(disclosure)
