"""Import and build only the command that is run, since building them all takes longer than most of them do."""

import atexit
import gc
import os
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


def lazy_group(places: Mapping[str, str]) -> type[TyperGroup]:
    """A group whose commands are found, when they are first needed, at their `places` in this package."""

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

    return Group


@cache
def _built(name: str, places: str) -> Any:
    first, *additions = map(_found, places.split())
    for addition in additions:
        _add(first, addition)
    holder = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    _add(holder, first, name)
    return typer.main.get_group(holder).commands[name]


def _found(place: str) -> Any:
    module, _, name = place.rpartition(".")
    return getattr(import_module(f"{__package__}.{module}"), name)


def _add(group: typer.Typer, member: Any, name: str | None = None) -> None:
    if isinstance(member, typer.Typer):
        group.add_typer(member, name=name)
    else:
        group.command(name)(member)
