"""Write docs/cli.md from the program's own help."""

import typer

from reperform.cli.main import app

INTRODUCTION = """# Commands

Each command takes `--json`, which prints one object on standard output; an error is then
`{"error": …, "remedy": …}`. Progress and errors go to standard error. Ids may be cut to four digits.
"""


def pages(command, name, parent=None):
    context = typer.Context(
        command, info_name=name, parent=parent, terminal_width=100, **command.context_settings
    )
    yield context.command_path, command.get_help(context)
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from pages(inner, inner_name, context)


def reference():
    found = pages(typer.main.get_command(app), "reperform")
    return INTRODUCTION + "".join(f"\n## {path}\n\n```text\n{text}\n```\n" for path, text in found)


if __name__ == "__main__":
    print(reference(), end="")
