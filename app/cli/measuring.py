"""The command that signs values before any document claims them."""

from typing import Annotated

import typer

from reperform.cli.groups import InputFlags, LimitFlags, RecipeFlags, with_groups
from reperform.cli.options import (
    BundleOutput,
    Commit,
    Fresh,
    Gpu,
    HomeLog,
    Image,
    Origins,
    Private,
    Revises,
    SandboxName,
    Signers,
    Sigstore,
    StandardName,
)
from reperform.cli.terminal import AsJson, progress


@with_groups
def measure(
    source: Annotated[
        str, typer.Argument(metavar="[CODE]", help="A repository, folder or archive, by path or URL.")
    ] = ".",
    *,
    metrics: Annotated[
        list[str],
        typer.Option("--metric", metavar="NAME", help="What to read, such as 'test accuracy'. Repeatable."),
    ],
    recipe: RecipeFlags,
    inputs: InputFlags,
    commit: Commit = None,
    image: Image = None,
    sandbox: SandboxName = None,
    gpu: Gpu = False,
    origins: Origins = None,
    standard: StandardName = "default",
    fresh: Fresh = False,
    revises: Revises = None,
    private: Private = False,
    site: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Where you will publish the ledger, for the badge. Default: `public_url`, or site.",
        ),
    ] = None,
    output: BundleOutput = None,
    sigstore: Sigstore = False,
    signers: Signers = None,
    log: HomeLog = None,
    limits: LimitFlags,
    as_json: AsJson = False,
) -> None:
    """Run a command in the sandbox, sign the values that it gives, and print a line for your README.

    There is no claim, so the outcome is `measured` and never `verified`. Exits 0 if every metric was
    measured, and 3 if not.
    """
    from reperform.cli.concluding import conclude
    from reperform.cli.delivery import Delivery
    from reperform.ledger.home import Home
    from reperform.ledger.private import ledger_for_run
    from reperform.ledger.signed_standards import load_standard
    from reperform.runs import pipeline
    from reperform.runs.choices import Choices
    from reperform.runs.inputs.local import pinned
    from reperform.runs.metric_names import all_wanted
    from reperform.runs.request import Request
    from reperform.sandbox.workshop import Workshop
    from reperform.standards.origins import parse_origin

    wanted, flags = all_wanted(metrics), Choices.from_flags(commit=commit, image=image, **recipe.choices)
    home = Home.from_environment()
    ledger = ledger_for_run(home, private=private, revises=revises)
    workshop = Workshop(home, progress, sandbox, gpu=gpu)
    delivery = Delivery(ledger, output, sigstore, signers, log)
    request = Request(
        source,
        flags,
        load_standard(standard, home.limits, ledger),
        limits.over(home.limits.run),
        fresh,
        revises,
        delivery.authorship,
        tuple(map(parse_origin, origins or ())),
        inputs=pinned(workshop, inputs.offers),
        metrics=wanted,
    )
    raise conclude(ledger, pipeline.run(workshop, ledger, request), delivery, as_json, site=site)
