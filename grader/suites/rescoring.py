"""Probe a scored submission again, for a grader who has the private half or a revealed suite."""

from dataclasses import dataclass
from pathlib import Path

from reperform.grader.suites.private import PrivateHalf
from reperform.grader.suites.probing import probe
from reperform.runs.rebuild import CannotRebuild, tree_of
from reperform.runs.sources.tree import Tree
from reperform.sandbox.workshop import Workshop
from reperform.standards.limits import RunLimits
from reperform.verify.bundle import Bundle
from reperform.verify.checks.suites import LARGEST_OPENING, cited
from reperform.verify.records.record import Record
from reperform.verify.records.run import Run
from reperform.verify.records.score import Score
from reperform.verify.records.suite import Reveal, Suite
from reperform.verify.scoring import Opening, marked, opened, score_of, sealed


@dataclass(frozen=True)
class Rescoring:
    score: Score
    sheet: bytes


def rescore(
    workshop: Workshop,
    bundle: Bundle,
    run: Run,
    private: PrivateHalf | None,
    upstream: Tree | None,
    caps: RunLimits,
    scratch: Path,
) -> Rescoring:
    assert run.scoring is not None
    suite = cited(bundle.records, run.scoring.suite, Suite)
    opening = private.opening_of(suite) if private else _revealed(bundle, suite)
    tree = tree_of(workshop, run, bundle.objects, upstream, scratch)
    if run.scoring.score is None or tree is None:
        raise CannotRebuild(f"the run has no score: {run.cause.meaning}")
    probing = probe(workshop, suite, bundle.objects, tree, caps)
    # This machine may only be slower.
    if probing.outcome != run.scoring.outcome == "answered":
        raise CannotRebuild(f"there was no answer here: {probing.detail}")
    score = score_of(marked(probing.sheet, opening), opening, suite.body)
    return Rescoring(score, sealed(probing.sheet, suite.body))


def _revealed(bundle: Bundle, suite: Record[Suite]) -> Opening:
    for reveal in (r for r in bundle.records.of(Reveal) if r.body.about == suite.id):
        return opened(bundle.objects.read(reveal.body.opening, LARGEST_OPENING), suite.body)
    raise CannotRebuild("the expected results are not revealed; --private gives the suite's private half")
