"""Look for a run's code where the run says that it came from."""

import re
from pathlib import Path

from reperform.ledger.guard import Refused
from reperform.runs.sources.code import fetch_archived
from reperform.runs.sources.git import Repository
from reperform.runs.sources.parts import with_parts
from reperform.runs.sources.release import fetch_release
from reperform.runs.sources.tree import Tree
from reperform.sandbox.workshop import Workshop
from reperform.standards.errors import InfrastructureError, InputError, IntegrityError, LimitError
from reperform.standards.origins import allows
from reperform.verify.records.grading import Upstream
from reperform.verify.records.recipe import Code


def find_upstream(
    workshop: Workshop, code: Code | None, scratch: Path, *, with_its_parts: bool
) -> tuple[Upstream, Tree | None]:
    """The address is a stranger's, so only the grader's own index and listed hosts are ever asked."""
    if code is None:
        return "unchecked", None
    host = re.fullmatch(r"https://([a-z0-9.-]+(?::\d+)?)/[\w./~-]+", code.repository, re.ASCII)
    try:
        if code.kind == "release":
            tree = fetch_release(workshop, code.repository, code.file)
        elif code.kind == "archive" and allows(workshop.home.settings.upstream_hosts, code.repository):
            tree = fetch_archived(workshop, code.repository, scratch)
        elif code.commit and host and host[1] in workshop.home.settings.upstream_hosts:
            workshop.progress(f"looking for commit {code.commit[:12]} at {code.repository}")
            repository, commit = Repository.fetched(
                code.repository,
                code.commit,
                scratch / "git",
                workshop.limits,
                workshop.guard,
                redirects=False,
            )
            tree = repository.snapshot(commit, code.repository, scratch / "upstream.tar", workshop.limits)
            if code.parts and with_its_parts:
                tree = with_parts(workshop, tree, None, code.repository, scratch)[0]
        else:
            return "unchecked", None
    except (InfrastructureError, IntegrityError, LimitError, Refused):
        return "unchecked", None
    except InputError:
        return "not_found", None
    return ("found", tree) if tree.code.tree == code.tree else ("different", None)
