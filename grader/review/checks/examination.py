"""Make every check on one run."""

from pathlib import Path

from reperform.grader.review.checks.results import CHECKS, Examination, Ran
from reperform.sandbox.workshop import Workshop
from reperform.verify.evidence import Objects
from reperform.verify.records.run import Run


def examine(
    workshop: Workshop, run: Run, objects: Objects, scratch: Path, *, control: bool = True
) -> Examination:
    return Examination((), tuple(Ran(check, "not_made", "this version lacks the check") for check in CHECKS))
