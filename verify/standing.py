"""Where a run stands with a reader: who confirms it, who dissents, and who does not count."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from reperform.standards.model import moment
from reperform.standards.standard import Terms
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
    authors = {trust.operator_of(identity) for identity in run.body.signers}
    gradings = sorted(records.of(Grading), key=lambda grading: (grading.body.time, grading.id))
    votes = [_vote(g, records, trust, authors) for g in gradings if g.body.about == run.id]
    expires = expiry(run.body, terms)
    return Standing(tuple(votes), terms.quorum, expires is not None and now >= expires)


def _vote(grading: Record[Grading], records: Records, trust: Trust, authors: set[str]) -> Vote:
    signers = records.signers_of(grading)
    trusted = trust.as_role(signers, "grader")
    grader = next(iter(trusted or signers), None)
    if grader is None:
        reason = "nobody attests it"
    elif any(trust.operator_of(signer) in authors for signer in signers):
        reason = "the author's own operator made it"
    elif not trusted:
        reason = "you do not trust its signer as a grader"
    elif not grading.checkable:
        reason = "this version cannot check its rules"
    elif grading.body.agrees is None:
        reason = "it could not regrade"
    else:
        reason = None
    return Vote(grading.id, grader, grader and trust.operator_of(grader), grading.body.agrees, reason)
