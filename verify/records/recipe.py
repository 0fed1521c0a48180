"""The recipe: everything that a grader needs to run the same thing again."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from reperform.standards.limits import RunLimits
from reperform.standards.model import Digest, Model, Timestamp
from reperform.verify.canonical import canonical, sha256


def is_inner_path(path: str) -> bool:
    """Whether a path is relative and stays below its root, in one spelling."""
    return "\0" not in path and all(part not in ("", ".", "..") for part in path.split("/"))


def _inner_path(path: str) -> str:
    if not is_inner_path(path):
        raise ValueError("must be a path inside the repository")
    return path


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


InnerPath = Annotated[str, AfterValidator(_inner_path)]
Argument = Annotated[str, StringConstraints(max_length=100_000), AfterValidator(_no_nul)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,99}$")]
FileName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+!-]{0,200}$")]
ArchiveFormat = Literal["tar", "tar.gz", "zip"]


class Code(Model):
    """The code that was examined. `tree` is the SHA-256 of the archive that holds it."""

    kind: Literal["git", "release", "folder"]
    repository: str
    tree: Digest
    format: ArchiveFormat
    date: Timestamp
    commit: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")] | None = None
    commit_object: Digest | None = None
    file: FileName | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if {self.commit is not None, self.commit_object is not None} != {self.kind == "git"}:
            raise ValueError("git code, and only git code, names a commit and its object")
        if (self.file is not None) != (self.kind == "release"):
            raise ValueError("a release, and only a release, names its file")
        return self


class Image(Model):
    digest: Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]
    lock: Digest
    platform: str
    python: Annotated[str, StringConstraints(pattern=r"^[0-9]\.[0-9]{1,2}$")]


class Patch(Model):
    diff: Digest
    reason: str


class Recipe(Model):
    image: Image
    packages: Digest | None
    example: Digest | None
    patches: tuple[Patch, ...]
    command: Argument
    directory: InnerPath | None
    variables: dict[VariableName, Argument] = Field(max_length=200)
    limits: RunLimits


def recipe_digest(code: Code | None, recipe: Recipe) -> str:
    return sha256(
        canonical({"code": code and code.model_dump(mode="json"), **recipe.model_dump(mode="json")})
    )


class Pointer(Model):
    """Where a person said that the value is to be read."""

    file: InnerPath | None = None
    pattern: Annotated[str, StringConstraints(max_length=500)] | None = None

    @model_validator(mode="after")
    def _pattern_has_one_group(self) -> Self:
        try:
            if self.pattern is not None and re.compile(self.pattern).groups != 1:
                raise ValueError("the pattern needs exactly one (group), around the value")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"the pattern is not a regular expression: {error}") from None
        return self
