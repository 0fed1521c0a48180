"""Where a run stands with a reader: who confirms it, who dissents, and who does not count."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from reperform.standards.agreement import agrees_on, overall_agreement
from reperform.standards.judging import rejudge
from reperform.standards.model import moment
from reperform.standards.standard import Terms, Tolerance
from reperform.verify.evidence import Records
from reperform.verify.records.grading import Grading
from reperform.verify.records.record import Record
from reperform.verify.records.run import Run
from reperform.verify.trust import Trust

Status = Literal["unconfirmed", "confirmed", "disputed", "expired"]


@dataclass(frozen=True)
class Vote:
    grading: str
    grader: str | None
    operator: str | None
    agrees: bool | None
    not_counted: str | None


@dataclass(frozen=True)
class Standing:
    votes: tuple[Vote, ...]
    quorum: int
    expired: bool

    def operators(self, agrees: bool) -> set[str | None]:
        return {vote.operator for vote in self.votes if vote.not_counted is None and vote.agrees is agrees}

    @property
    def meets_quorum(self) -> bool:
        return len(self.operators(agrees=True)) >= self.quorum

    @property
    def confirmed(self) -> bool:
        return self.meets_quorum and bool(self.operators(agrees=True)) and not self.operators(agrees=False)

    @property
    def status(self) -> Status:
        # The view `runs` computes the same in SQL, and a test holds the two together.
        if self.operators(agrees=False):
            return "disputed"
        if self.expired:
            return "expired"
        return "confirmed" if self.confirmed else "unconfirmed"


def expiry(run: Run, terms: Terms) -> datetime | None:
    return moment(run.time) + timedelta(days=terms.valid_days) if terms.valid_days else None


def standing(run: Record[Run], terms: Terms, records: Records, trust: Trust, now: datetime) -> Standing:
    """Agreement is worked out afresh under `terms`, which may be a reader's and stricter than the author's."""
    gradings = sorted(records.of(Grading), key=lambda grading: (grading.body.time, grading.id))
    votes = [_vote(g, run, terms, records, trust) for g in gradings if g.body.about == run.id]
    expires = expiry(run.body, terms)
    return Standing(tuple(votes), terms.quorum, expires is not None and now >= expires)


def _vote(grading: Record[Grading], run: Record[Run], terms: Terms, records: Records, trust: Trust) -> Vote:
    agrees = _agreement(run.body, grading.body, terms.tolerance) if grading.checkable else grading.body.agrees
    # Being named is enough to lose a say in favour. It must not be enough to silence a dissenter.
    authors = records.signers_of(run) if agrees is False else run.body.signers
    signers = records.signers_of(grading)
    trusted = trust.as_role(signers, "grader")
    grader = next(iter(trusted or signers), None)
    if grader is None:
        reason = "nobody attests it"
    elif set(map(trust.operator_of, signers)) & set(map(trust.operator_of, authors)):
        reason = "the author's own operator made it"
    elif not trusted:
        reason = "you do not trust its signer as a grader"
    elif not grading.checkable:
        reason = "this version cannot check its rules"
    elif agrees is None:
        reason = "it could not regrade"
    else:
        reason = None
    return Vote(grading.id, grader, grader and trust.operator_of(grader), agrees, reason)


def _agreement(run: Run, grading: Grading, tolerance: Tolerance) -> bool | None:
    authors, graders = (
        [rejudge(f, each.attempts, tolerance) for f in each.findings] for each in (run, grading)
    )
    return overall_agreement([agrees_on(*pair, tolerance) for pair in zip(authors, graders, strict=False)])
