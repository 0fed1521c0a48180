"""Import and build only the command that is run, since building them all takes longer than most of them do."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup


def start_quickly() -> None:
    # Imports make many objects and no garbage, so the first collection is put off, and the last left out.
    gc.set_threshold(200_000)
    gc.callbacks.append(lambda phase, details: gc.set_threshold(10_000))
    atexit.register(gc.freeze)
    # pydantic would look for plugins in every installed package, and show them every record.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def lazy_group(sections: Mapping[str, Mapping[str, str]]) -> type[TyperGroup]:
    """A group whose commands are found, when they are first needed, at their places in this package."""
    places = {name: place for section in sections.values() for name, place in section.items()}

    class Commands(Mapping[str, Any]):
        def __getitem__(self, name: str) -> Any:
            return _built(name, places[name])

        def __iter__(self) -> Iterator[str]:
            return iter(places)

        def __len__(self) -> int:
            return len(places)

    class Group(TyperGroup):
        def __init__(self, **settings: Any) -> None:
            settings["commands"] = Commands()
            super().__init__(**settings)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            return self.commands[cmd_name] if cmd_name in places else None

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            width = max(map(len, places))
            for heading, names in sections.items():
                with formatter.section(heading):
                    formatter.write_dl([(n.ljust(width), self.commands[n].short_help) for n in names])

    return Group


@cache
def _built(name: str, places: str) -> Any:
    first, *additions = map(_found, places.split())
    for addition in additions:
        _add(first, addition)
    holder = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    _add(holder, first, name)
    return _summarised(typer.main.get_group(holder).commands[name])


def _summarised(command: Any) -> Any:
    # A list of commands would otherwise cut each one's first sentence to fit a line.
    command.short_help = command.get_short_help_str(limit=sys.maxsize)
    for inner in getattr(command, "commands", {}).values():
        _summarised(inner)
    return command


def _found(place: str) -> Any:
    module, _, name = place.rpartition(".")
    return getattr(import_module(f"{__package__}.{module}"), name)


def _add(group: typer.Typer, member: Any, name: str | None = None) -> None:
    if isinstance(member, typer.Typer):
        group.add_typer(member, name=name)
    else:
        group.command(name)(member)
