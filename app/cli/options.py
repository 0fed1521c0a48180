"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.standards.errors import InputError

if TYPE_CHECKING:
    from reperform.standards.limits import RunLimits

Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE",
        help="A repository, folder, archive or document, by path or URL; an arXiv id, a DOI, or pypi:NAME==VERSION.",
    ),
]
Commit = Annotated[str | None, typer.Option(metavar="REV", help="The commit, branch or tag. Default: HEAD.")]
Document = Annotated[
    str | None,
    typer.Option(
        metavar="PATH", help="The file in the repository that states the results. Default: its README."
    ),
]
Repo = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE",
        help="The code: a repository, folder, archive or Zenodo record. Default: the document's own.",
    ),
]
ClaimName = Annotated[
    str | None,
    typer.Option(metavar="ID", help="The claim to check: its id, metric or quote. Default: the first."),
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="Ask this model where rules fall short: gemini, vertex or PROVIDER:MODEL.",
    ),
]
NoModel = Annotated[bool, typer.Option("--no-model", help="Use no model, whatever the settings say.")]
Origins = Annotated[
    list[str] | None,
    typer.Option("--allow-origin", metavar="HOST", help="Also let it download from this origin. Repeatable."),
]
SandboxName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="bubblewrap or docker. Default: bubblewrap on Linux, else docker."),
]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="The id of a run, or its start.")]
BundleOutput = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Also write the new record's bundle here."),
]
Sigstore = Annotated[
    bool, typer.Option("--sigstore", help="Also attest it through Sigstore, which publishes your identity.")
]
Signers = Annotated[
    list[str] | None,
    typer.Option(
        "--signer", metavar="ID", help="Name another identity that will attest it later. Repeatable."
    ),
]
MaintainerKeys = Annotated[
    list[str] | None,
    typer.Option(
        "--maintainer-key", metavar="HEX", help="The key that anchors a verified-runs folder. Repeatable."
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
Command = Annotated[str | None, typer.Option(metavar="SHELL", help="The command that produces the number.")]
Directory = Annotated[
    str | None, typer.Option(metavar="PATH", help="The folder of the repository to run it in.")
]
Python = Annotated[
    str | None,
    typer.Option(metavar="VERSION", help="The Python version. Default: that of the commit's day."),
]
Requirements = Annotated[
    list[str] | None,
    typer.Option(metavar="SPEC", help="A package to install in place of those found. Repeatable."),
]
NoRepair = Annotated[bool, typer.Option("--no-repair", help="Run the code only as it stands.")]
Variables = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A variable to set. It is published in the record. Repeatable."),
]
MetricFile = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="Read the value from this file, which the command writes."),
]
MetricPattern = Annotated[
    str | None,
    typer.Option(metavar="REGEX", help="Read the value from the one (group) of its last match."),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Run again even if the ledger has the answer.")]
PrivateOrigins = Annotated[
    list[str] | None,
    typer.Option(
        "--allow-origin",
        metavar="ORIGIN",
        help="Let submitted sources reach this private origin. Repeatable.",
    ),
]
Evidence = Annotated[
    list[str] | None, typer.Option("--evidence", metavar="URL", help="A source of evidence. Repeatable.")
]
Validators = Annotated[
    int,
    typer.Option(
        min=0, max=16, metavar="N", help="Have this many validators of your own repeat a decision, at once."
    ),
]
Server = Annotated[str, typer.Option(metavar="URL", envvar="REPERFORM_SERVER", help="The server's address.")]
ApiKey = Annotated[
    str | None, typer.Option("--key", metavar="KEY", help="Its key. Default, and safer: REPERFORM_KEY.")
]


def variables_of(settings: list[str] | None) -> dict[str, str]:
    if any("=" not in setting for setting in settings or ()):
        raise InputError(
            "--env takes NAME=VALUE", "give the value too: no variable of yours is passed on by name"
        )
    return dict(setting.split("=", 1) for setting in settings or ())


def verdict_status(verdict: str) -> int:
    return {"verified": 0, "contradicted": 1}.get(verdict, 3)


def run_limits(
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
