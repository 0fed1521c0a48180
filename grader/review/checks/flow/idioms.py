"""The names in idioms.toml."""

import tomllib
from importlib.resources import files

_TEXT = files("reperform.grader.review.checks.flow").joinpath("idioms.toml").read_text("utf-8")
IDIOMS = {group: frozenset(names.split()) for group, names in tomllib.loads(_TEXT).items()}
