"""The command that takes in bundles."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.cli.options import MaintainerKeys
from reperform.cli.terminal import AsJson, print_json, say, say_error
from reperform.standards.errors import InfrastructureError, InputError, IntegrityError

if TYPE_CHECKING:
    from reperform.ledger.ledger import Ledger


def import_bundles(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Bundles, their URLs, or verified-runs folders.")
    ],
    maintainer_keys: MaintainerKeys = None,
    as_json: AsJson = False,
) -> None:
    """File the records of intact bundles in this ledger. Importing is not trusting.

    Nothing is filed from a bundle that fails a check, and filing twice changes nothing.
    """
    from reperform.ledger.home import Home
    from reperform.ledger.ledger import Ledger
    from reperform.standards.text import without_credentials
    from reperform.verify.checks.outcome import counted

    ledger, status = Ledger(Home.from_environment()), 0
    results: list[dict[str, object]] = []
    for name in files:
        shown = without_credentials(name)
        try:
            title, run, filed = _import_one(ledger, name, maintainer_keys or [])
        except (InputError, IntegrityError, InfrastructureError) as error:
            say_error(error.cause, error.remedy)
            results.append({"file": shown, "filed": [], "error": error.cause})
            status = min(status or error.exit_status, error.exit_status)
            continue
        results.append({"file": shown, "run": run, "filed": filed, "error": None})
        if not as_json:
            outcome = f"filed {counted(len(filed), 'new record')}" if filed else "already filed"
            say(f"{shown}: {title}, {outcome}")
    if as_json:
        print_json({"results": results})
    raise typer.Exit(status)


def _import_one(ledger: "Ledger", name: str, maintainer_keys: list[str]) -> tuple[str, str | None, list[str]]:
    """What it is, the id of its run, and the ids of the new records."""
    from reperform.ledger.exchange import import_bundle, intact_bundle

    if Path(name).is_dir():
        from reperform.ledger.external import anchors, import_external

        record, is_new = import_external(ledger, Path(name), anchors(maintainer_keys, ledger.home.trust()))
        return "a run for the view `external_runs`", None, [record] * is_new
    with intact_bundle(name, ledger.limits) as bundle:
        filed = [entry.id for entry in import_bundle(ledger, bundle) if entry.type == "record"]
    return bundle.main.title, bundle.judged.id if bundle.judged else None, filed
