"""The commands about standards."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reperform.cli.terminal import AsJson, harmless, print_json, say, say_table
from reperform.standards.errors import InputError

if TYPE_CHECKING:
    from reperform.standards.standard import Standard

standard = typer.Typer(help="Read and write the rules that runs are judged by.", no_args_is_help=True)


@standard.command("list")
def list_standards(as_json: AsJson = False) -> None:
    """List the built-in standards."""
    from reperform.standards.standard import BUILT_IN, built_in

    found = [built_in(name) for name in BUILT_IN]
    if as_json:
        print_json({"standards": [_described(each) for each in found]})
    else:
        say_table(
            ("name", "digest", "description"),
            ((s.terms.name, s.digest[:12], s.terms.description) for s in found),
        )


@standard.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME|FILE", help="A built-in standard, or a TOML file.")],
    as_json: AsJson = False,
) -> None:
    """Check a standard, and print it. The JSON also has the values that it leaves to their defaults."""
    from reperform.ledger.home import load_standard
    from reperform.standards.text import decode

    found = load_standard(name)
    if as_json:
        print_json(_described(found))
    else:
        print(f"# SHA-256 {found.digest}" + ", looser than default" * found.looser_than_default)
        print(harmless(decode(found.content, name)).rstrip("\n"))


@standard.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call it.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: NAME.toml.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a commented standard to edit, starting from the values of `default`."""
    from reperform.ledger.files import write_durably
    from reperform.standards.standard import draft_standard

    draft, path = (
        draft_standard(name.removesuffix(".toml")),
        output or Path(f"{name.removesuffix('.toml')}.toml"),
    )
    if path.exists():
        raise InputError(f"{path} exists already", "give -o another name")
    write_durably(path, draft.content)
    if as_json:
        print_json({"file": str(path), **_described(draft)})
    else:
        say(f"wrote {path}; edit it, and pass it to `run --standard`")


def _described(found: "Standard") -> dict[str, object]:
    terms = found.terms
    # A limit that the standard does not state is the installation's, so its default would mislead.
    limits = terms.limits.model_dump(exclude_unset=True)
    facts = {"digest": found.digest, "looser_than_default": found.looser_than_default}
    return {**terms.model_dump(mode="json"), "limits": limits, **facts}
