"""Parse a TOML file that somebody wrote, and say exactly what is wrong with it."""

import difflib
import re
import tomllib
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError

from reperform.standards.errors import InputError
from reperform.standards.model import Config, first_problem
from reperform.standards.text import decode

C = TypeVar("C", bound=Config)

_SLIPS = (
    ("\xa0", "it has no-break spaces, as text copied from a web page may"),
    (r"=\s*-?\d+,\d", "a number takes a decimal point, and no comma"),
    (r"=\s*\[?[“”„‘’]", "it has curly quotation marks, where TOML takes straight ones"),
    (r'=\s*"[^"]*\\', "a backslash starts an escape, so write a path with / or in 'single quotes'"),
    (r"^\s*```", "that line is Markdown's fence, and no part of the file"),
    (r"^\s*[\w-]+\s*:", "a key is followed by =, not by a colon"),
)


def parse_config(shape: type[C], content: bytes, name: str) -> C:
    text = decode(content, name)
    try:
        return shape.model_validate(tomllib.loads(text))
    except ValidationError as error:
        unknown = [problem["loc"] for problem in error.errors() if problem["type"] == "extra_forbidden"]
        if unknown:
            raise _unknown_key(shape, unknown[0], name) from None
        raise InputError(f"{name}: {first_problem(error)}", "correct that value") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid TOML: {error}{_slip(text, error)}", "correct that line"
        ) from None


def _slip(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n")
    line = lines[int(place[1]) - 1 if place else -1][:1000]
    return next((f"; {cause}" for pattern, cause in _SLIPS if re.search(pattern, line)), "")


def _unknown_key(shape: type[BaseModel], place: tuple[str | int, ...], name: str) -> InputError:
    for part in place[:-1]:
        if isinstance(part, str):
            annotation = shape.model_fields[part].annotation
            options = (annotation, *get_args(annotation))
            shape = next(o for o in options if isinstance(o, type) and issubclass(o, BaseModel))
    known = list(shape.model_fields)
    close = difflib.get_close_matches(str(place[-1]), known, n=1)
    return InputError(
        f"{name}: unknown key `{'.'.join(map(str, place))}`",
        f"did you mean `{close[0]}`?" if close else f"use one of: {', '.join(known)}",
    )
