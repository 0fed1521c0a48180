"""The commands that check and mend an installation."""

from typing import Annotated

import typer

from reperform.cli.options import SandboxName
from reperform.cli.terminal import AsJson, coloured, print_json, progress, say, say_table
from reperform.standards.errors import InputError


def audit(as_json: AsJson = False) -> None:
    """Check the ledger and the private one: log, objects, signatures, verdicts, index. Exits 1 for a fault."""
    from reperform.ledger.audit import Audit
    from reperform.ledger.audit import audit as check
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.ledger.private import private_ledger_if_any
    from reperform.standards.errors import IntegrityError
    from reperform.verify.checks.outcome import counted

    result, private = Audit(), None
    try:
        result = check(ledger := Ledger(Home.from_environment()), progress)
        if (kept := private_ledger_if_any(ledger)) and kept is not ledger:
            progress("checking the private ledger")
            private = check(kept, progress)
            result.problems += [f"in the private ledger, {problem}" for problem in private.problems]
    except IntegrityError as error:
        result.problems.append(error.cause)
    if as_json:
        print_json({"ok": result.ok, **vars(result), "private": private and vars(private)})
    else:
        withheld = f"; {result.withheld} withheld by their bundles" if result.withheld else ""
        checked = f"{counted(result.records, 'record')} and {counted(result.objects, 'object')}{withheld}"
        checked += f"; {counted(private.records, 'record')} in the private ledger" if private else ""
        say(coloured("ok" if result.ok else "failed"), f"  {checked}")
        for problem in result.problems:
            say(f"  - {problem}")
        if not result.ok:
            say("  Importing a bundle restores the objects that it holds; other files come from a backup.")
    raise typer.Exit(0 if result.ok else 1)


def reindex(as_json: AsJson = False) -> None:
    """Delete the index and derive it again from the log. No record is touched."""
    from reperform.ledger.home import Home
    from reperform.ledger.index.segments import rebuild
    from reperform.ledger.ledger import Ledger
    from reperform.ledger.private import private_ledger_if_any

    progress("reading the log")
    entries = rebuild(ledger := Ledger(Home.from_environment()))
    if private := private_ledger_if_any(ledger):
        rebuild(private)
    if as_json:
        print_json({"entries": entries})
    else:
        say(f"indexed {entries:,} log entries")


def cache(
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what was not used for 30 days, or as the flags say.")
    ] = False,
    unused_days: Annotated[
        int | None,
        typer.Option(
            min=0, max=10**6, metavar="DAYS", help="Prune what was not used for this long; 0 is all."
        ),
    ] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Prune the least recently used, down to this size.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what the cache holds, and prune it. No record is touched."""
    from reperform.ledger.home import Home
    from reperform.sandbox import usage
    from reperform.sandbox.cache import Cache
    from reperform.standards.limits import format_size, parse_size

    try:
        most = None if max_size is None else int(str(parse_size(max_size)))
    except ValueError as error:
        raise InputError(str(error), "see --help") from None
    folder, pruning = (
        Cache(Home.from_environment().cache_folder),
        prune or (unused_days, most) != (None, None),
    )
    days = 30 if unused_days is None and most is None else unused_days
    freed = sum(kept.size for kept in usage.prune(folder, days, most)) if pruning else 0
    held = usage.contents(folder)
    sizes = {name: [kept.size for kept in held if kept.section == name] for name in usage.SECTIONS}
    total = sum(kept.size for kept in held)
    if as_json:
        sections = [{"name": name, "entries": len(each), "size": sum(each)} for name, each in sizes.items()]
        print_json({"folder": str(folder.folder), "size": total, "freed": freed, "sections": sections})
        return
    rows = (
        (n, str(len(each)), format_size(sum(each)), usage.SECTIONS[n]) for n, each in sizes.items() if each
    )
    say_table(("section", "entries", "size", "holds"), rows)
    say(f"{format_size(total)} in {folder.folder}" + (f"; freed {format_size(freed)}" if pruning else ""))


def doctor(sandbox: SandboxName = None, as_json: AsJson = False) -> None:
    """Check that this machine can run code safely, and say how to mend it if not. Exits 2 if it cannot."""
    from reperform.ledger.home import Home
    from reperform.sandbox.doctor import examine
    from reperform.sandbox.workshop import Workshop

    found = []
    for diagnosis in examine(Workshop(Home.from_environment(), progress, sandbox)):
        found.append(diagnosis)
        if not as_json:
            say(
                coloured(f"{'ok' if diagnosis.ok else 'failed':<8}"),
                f"{diagnosis.name:<15}{diagnosis.detail}",
            )
            if diagnosis.remedy:
                say(f"{'':<23}try: {diagnosis.remedy}")
    ok = all(diagnosis.ok for diagnosis in found)
    if as_json:
        print_json({"ok": ok, "checks": [vars(diagnosis) for diagnosis in found]})
    raise typer.Exit(0 if ok else 2)
