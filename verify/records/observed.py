"""A workflow on GitHub that can sign nothing, and what a suite's judge saw of one of its runs."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from reperform.standards.identities import github_identity
from reperform.standards.model import Count, Digest, Model

_PINNED = re.compile(
    r"github:([\w-]{1,100}/[\w.-]{1,100})#(?:\.github/workflows/)?([\w.-]{1,100}\.ya?ml)@([0-9a-fA-F]{40})",
    re.ASCII,
)


def workflow_parts(pinned: str) -> tuple[str, str, str]:
    """Its repository, file and commit."""
    match = _PINNED.fullmatch(pinned)
    if match is None:
        raise ValueError(f"{pinned[:100]!r} is not github:OWNER/REPOSITORY#FILE.yml@COMMIT, with a full SHA")
    return match[1].lower(), match[2], match[3].lower()


def in_one_spelling(pinned: str) -> str:
    repository, file, commit = workflow_parts(pinned)
    return f"{github_identity(repository, file)}@{commit}"


PinnedWorkflow = Annotated[str, AfterValidator(in_one_spelling)]


class Observed(Model):
    """`api` is the server that the judge asked, and `bundle` the digest of what the workflow was given.

    Answers that were not `encrypted` could be read by whoever can read the repository's artifacts.
    """

    api: Annotated[str, StringConstraints(max_length=300)]
    workflow: PinnedWorkflow
    event: Literal["workflow_dispatch"]
    run: Count
    run_attempt: Count
    attempt: Annotated[str, StringConstraints(max_length=64)]
    bundle: Digest
    artifact: Count
    artifact_digest: Digest
    encrypted: bool

    @property
    def title(self) -> str:
        return f"run {self.run} of {self.workflow[:-28]}"
