"""Arguments and flags that the commands about suites share."""

from pathlib import Path
from typing import Annotated

import typer

Public = Annotated[
    str, typer.Argument(metavar="PUBLIC", help="The suite's public.zip, its folder or its URL.")
]
Logs = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Keep the output of sealed tests or a probe here. It can hold expected results."
    ),
]
Private = Annotated[Path, typer.Argument(metavar="PRIVATE", help="The suite's private.json, or its folder.")]
Commit = Annotated[str | None, typer.Option(metavar="SHA", help="The submission's full SHA.")]
PullRequest = Annotated[
    int | None,
    typer.Option(
        "--pr", metavar="N", min=1, help="A pull request on GitHub: its head, or its commit --commit."
    ),
]
Submitter = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Whose attempt it is. Default: the pull request's author, or the repository's owner.",
    ),
]


def public_half(named: str) -> str:
    from reperform.grader.suites.private import PUBLIC_NAME

    return str(Path(named, PUBLIC_NAME)) if Path(named).is_dir() else named
