"""The commands about who signs and who is trusted."""

from pathlib import Path
from typing import Annotated

import typer

from reperform.cli.terminal import AsJson, print_json, say, say_table
from reperform.standards.errors import InputError

trust = typer.Typer(help="Choose whose runs and gradings count for you.", no_args_is_help=True)

Operator = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Who controls the identity. Graders with one operator count once."),
]


def identity(operator: Operator = None, as_json: AsJson = False) -> None:
    """Print a trust file for this installation, as author and grader. It holds no secret."""
    from reperform.ledger.home import Home, format_trust_file

    own = Home.from_environment().as_trusted(operator or None)
    if as_json:
        print_json({"identity": own.id, "roles": own.roles, "operator": own.operator})
    else:
        print(format_trust_file([own]), end="")


@trust.command()
def add(
    whom: Annotated[
        str, typer.Argument(metavar="FILE|ID", help="A file from `reperform identity`, or an ed25519: id.")
    ],
    role: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="author, grader or standards. Repeatable. Default: as the file says."
        ),
    ] = None,
    operator: Operator = None,
    as_json: AsJson = False,
) -> None:
    """Trust an identity. Adding one again replaces its roles."""
    from pydantic import ValidationError

    from reperform.ledger.home import Home, read_trust_file
    from reperform.standards.model import first_problem
    from reperform.verify.trust import Trusted

    if whom.startswith("ed25519:"):
        given = [{"id": whom, "roles": ("author", "grader")}]
    else:
        given = [entry.model_dump() for entry in read_trust_file(Path(whom))]
    if not given:
        raise InputError(f"{whom} names no identity", "make such a file with `reperform identity`")
    flags = {name: value for name, value in (("roles", role), ("operator", operator)) if value}
    try:
        entries = [Trusted.model_validate({**entry, **flags}) for entry in given]
    except ValidationError as error:
        raise InputError(first_problem(error), "see `reperform trust add --help`") from None
    Home.from_environment().add_trust(entries)
    if as_json:
        print_json({"added": [entry.model_dump() for entry in entries]})
    for entry in entries if not as_json else ():
        operated = f", operated by {entry.operator}" if entry.operator else ""
        say(f"trusting {entry.id} as {' and '.join(entry.roles)}{operated}")


@trust.command("list")
def list_trusted(as_json: AsJson = False) -> None:
    """List the identities that you trust."""
    from reperform.ledger.home import Home

    home = Home.from_environment()
    own = home.identity
    entries = list(home.trust().identities.values())
    if as_json:
        print_json({"identities": [entry.model_dump() | {"own": entry.id == own} for entry in entries]})
    else:
        rows = (
            (e.id, ", ".join(e.roles), e.operator or ("this installation" if e.id == own else ""))
            for e in entries
        )
        say_table(("identity", "roles", "operator"), rows)


@trust.command()
def remove(
    whom: Annotated[
        str, typer.Argument(metavar="ID|OPERATOR", help="An identity or its start, or an operator.")
    ],
    as_json: AsJson = False,
) -> None:
    """Stop trusting an identity. Its records stay in the ledger, and no longer count."""
    from reperform.ledger.home import Home

    removed = Home.from_environment().remove_trust(whom)
    if as_json:
        print_json({"removed": [entry.model_dump() for entry in removed]})
    for entry in removed if not as_json else ():
        say(f"no longer trusting {entry.id}")
