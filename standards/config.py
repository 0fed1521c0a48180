"""Parse a TOML file that somebody wrote, and say exactly what is wrong with it."""

import difflib
import tomllib
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError

from reperform.standards.errors import InputError
from reperform.standards.model import Config, first_problem
from reperform.standards.text import decode

C = TypeVar("C", bound=Config)


def parse_config(shape: type[C], content: bytes, name: str) -> C:
    try:
        return shape.model_validate(tomllib.loads(decode(content, name)))
    except ValidationError as error:
        unknown = [problem["loc"] for problem in error.errors() if problem["type"] == "extra_forbidden"]
        if unknown:
            raise _unknown_key(shape, unknown[0], name) from None
        raise InputError(f"{name}: {first_problem(error)}", "correct that value") from None
    except (ValueError, RecursionError) as error:
        pasted = "; it has no-break spaces, as text copied from a web page may" * (b"\xc2\xa0" in content)
        raise InputError(f"{name} is not valid TOML: {error}{pasted}", "correct that line") from None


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
