"""The commands that publish this ledger, and follow others."""

from pathlib import Path
from typing import Annotated

import typer

from reperform.cli.options import RunId
from reperform.cli.terminal import AsJson, print_json, progress, say, say_error, say_field
from reperform.standards.errors import InputError, ReperformError


def publish(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder for a static host to serve.")],
    no_pages: Annotated[bool, typer.Option("--no-pages", help="Write no web pages.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the whole ledger, with web pages, bundles, Parquet files and badges.

    Only what is new is written again. Publishing discloses the code and output of every run in it.
    """
    from reperform.ledger import publish as publishing
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.pages.files import write_pages
    from reperform.reports.feed import write_feed
    from reperform.verify.checks.outcome import counted

    ledger = Ledger(Home.from_environment())
    done = publishing.publish(ledger, folder, progress)
    write_feed(ledger, folder)
    front, pages = (None, 0) if no_pages else write_pages(ledger, folder, done.entries, progress)
    if as_json:
        written = {**vars(done), "pages": pages, "front_page": front and str(front)}
        print_json({"folder": str(folder), "log": ledger.identity.key, **written})
        return
    say(f"published {ledger.identity.origin} in {folder}")
    say_field("log", f"{done.entries:,} entries, {done.new_entries:,} of them new")
    say_field("bundles", f"{done.bundles:,} written, as bundles/ID.zip")
    say_field("badges", f"{counted(done.badges, 'attributed record')}, as badges/ID.svg")
    if front:
        say_field("pages", f"{pages:,} written; the front page is {front}")


def report(
    run: RunId,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: ID.html.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's or a decision's page as one HTML file that needs no other, to attach or to print."""
    from reperform.ledger.history import past_of
    from reperform.ledger.home import Home
    from reperform.ledger.private import ledger_holding
    from reperform.pages.files import write_report

    ledger = ledger_holding(Home.from_environment(), run)
    past = past_of(ledger, run)
    destination = output or Path(f"{past.record.id[:12]}.html")
    write_report(ledger, past, destination)
    if as_json:
        print_json({"file": str(destination), "run": past.record.id})
    else:
        say(f"wrote {destination}: {past.record.title}")


def follow(
    addresses: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL]...", help="Published ledgers. Default: all that you follow."),
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete these mirrors, and what is remembered of them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Mirror a published ledger, and prove that it has only grown since the last time.

    Exits 1 for a fork, a roll-back or a record that fails its checks. The mirror is kept as it was.
    """
    from reperform.ledger import following
    from reperform.ledger.home import Home
    from reperform.ledger.mirror import remembered
    from reperform.standards.text import without_credentials
    from reperform.verify.checks.outcome import counted

    if forget and not addresses:
        raise InputError("--forget needs an address", "`reperform follow` lists them")
    home, statuses = Home.from_environment(), set()
    results: list[dict[str, object]] = []
    for address in addresses or [memory.address for _, memory in remembered(home) if memory.followed]:
        shown = without_credentials(address)
        try:
            if forget:
                kept = following.forget(home, address)
                results.append({"address": shown, "evidence": kept and str(kept), "error": None})
                said = f"forgot {shown}" + (f"; the evidence is now in {kept}" if kept else "")
            else:
                found = following.follow(home, address, progress)
                results.append({**vars(found), "folder": str(found.folder), "error": None})
                news = counted(found.new_records, "new record")
                said = f"{found.address}: {found.entries:,} entries, consistent; {news}, in {found.folder}"
        except ReperformError as error:
            say_error(error.cause, error.remedy)
            results.append({"address": shown, "error": error.cause})
            statuses.add(error.exit_status)
            continue
        if not as_json:
            say(said)
    if as_json:
        print_json({"results": results})
    elif not results:
        say("You follow no ledger yet.")
    raise typer.Exit(min(statuses, default=0))
