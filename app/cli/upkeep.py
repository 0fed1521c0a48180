"""The commands that check and mend an installation."""

import typer

from reperform.cli.terminal import AsJson, coloured, print_json, progress, say


def audit(as_json: AsJson = False) -> None:
    """Check the whole ledger: log, objects, signatures, verdicts and index. Exits 1 if anything is wrong."""
    from reperform.ledger.audit import Audit
    from reperform.ledger.audit import audit as check
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.standards.errors import IntegrityError
    from reperform.verify.checks.outcome import counted

    try:
        result = check(Ledger(Home.from_environment()), progress)
    except IntegrityError as error:
        result = Audit(problems=[error.cause])
    if as_json:
        print_json({"ok": result.ok, **vars(result)})
    else:
        withheld = f"; {result.withheld} withheld by thin bundles" if result.withheld else ""
        checked = f"{counted(result.records, 'record')} and {counted(result.objects, 'object')}{withheld}"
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

    progress("reading the log")
    entries = rebuild(Ledger(Home.from_environment()))
    if as_json:
        print_json({"entries": entries})
    else:
        say(f"indexed {entries:,} log entries")


def doctor(as_json: AsJson = False) -> None:
    """Check that this machine can run code safely, and say how to mend it if not. Exits 2 if it cannot."""
    from reperform.ledger.home import Home
    from reperform.sandbox.doctor import examine
    from reperform.sandbox.workshop import Workshop

    found = []
    for diagnosis in examine(Workshop(Home.from_environment(), progress)):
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
