"""Hold a run to the logs that it withheld, when a rerun has made the same bytes again."""

from typing import IO

from reperform.ledger.signing import Attachments
from reperform.standards.errors import NotIntact
from reperform.verify.bundle import Bundle
from reperform.verify.checks.observations import observations
from reperform.verify.checks.outcome import attempt
from reperform.verify.evidence import Objects


def require_not_belied(bundle: Bundle, made: Attachments) -> None:
    """Once filed, such an output would fail the grader's own audit, and every bundle of its dissent."""
    regained = {pin.digest for pin in made.pins}.intersection(bundle.listing.withheld)
    if not regained:
        return
    ours = made.objects(bundle.objects.limits)

    def opened(digest: str) -> IO[bytes]:
        return (ours if digest in regained else bundle.objects).open(digest)

    check = attempt("observations", lambda: observations(bundle.records, Objects(opened, ours.limits)))
    if check.result == "failed":
        run = bundle.run or bundle.main
        raise NotIntact(
            f"{run.title} is not intact: the rerun gave the very log that it withholds, and {check.detail}",
            f"no grading was filed; say so with `reperform dispute {run.id[:12]} --reason TEXT`",
        )
