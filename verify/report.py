"""Answer the reader's three questions of a bundle: is it intact, attributed, and confirmed?"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reperform.standards.judging import rejudge
from reperform.standards.standard import Standard
from reperform.standards.verdicts import Finding, Verdict, leading_cause
from reperform.verify.bundle import Bundle, Inspection
from reperform.verify.checks.outcome import Check, counted
from reperform.verify.evidence import Records
from reperform.verify.keys import abbreviated
from reperform.verify.records.grading import Grading
from reperform.verify.records.header import Header
from reperform.verify.records.record import Record
from reperform.verify.records.run import Run
from reperform.verify.standing import Standing, standing
from reperform.verify.trust import Role, Trust


@dataclass(frozen=True)
class Report:
    """Nothing is said of a bundle that is not intact, but which check failed."""

    checks: tuple[Check, ...]
    bundle: Bundle | None = None
    signers: tuple[str, ...] = ()
    attributed: bool = False
    complete: bool = False
    standard: Standard | None = None
    standing: Standing | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def intact(self) -> bool:
        return self.bundle is not None

    @property
    def confirmed(self) -> bool:
        return self.standing is not None and self.standing.confirmed

    @property
    def verdict(self) -> Verdict | None:
        return leading_cause(self.findings).verdict if self.standard else None

    @property
    def checked(self) -> bool:
        """Whether this version could check the conclusions of the bundle's own record and of its run."""
        run = self.bundle.run if self.bundle else None
        return bool(self.bundle and run and self.bundle.main.checkable and run.checkable)

    @property
    def exit_status(self) -> int:
        if not self.intact:
            return 1
        stands = (
            self.standing
            and self.standing.meets_quorum
            and self.standing.status in ("unconfirmed", "confirmed")
        )
        return 0 if self.attributed and stands and self.complete and self.checked else 3


def reports(
    inspections: Sequence[Inspection], trust: Trust, now: datetime, standard: Standard | None = None
) -> list[Report]:
    """A grading in any intact bundle counts for its run in all of them. `standard` replaces the author's."""
    by_run: dict[str, list[Bundle]] = {}
    for bundle in (inspection.bundle for inspection in inspections):
        if bundle and bundle.run:
            by_run.setdefault(bundle.run.id, []).append(bundle)
    return [_report(inspection, by_run, trust, now, standard) for inspection in inspections]


def _report(
    inspection: Inspection,
    by_run: dict[str, list[Bundle]],
    trust: Trust,
    now: datetime,
    applied: Standard | None,
) -> Report:
    bundle = inspection.bundle
    if bundle is None:
        return Report(inspection.checks)
    run, signers = bundle.run, tuple(bundle.records.signers_of(bundle.main))
    if run is None or bundle.standard is None:
        return Report(inspection.checks, bundle, signers)
    together = by_run[run.id]
    records = sum((other.records for other in together if other is not bundle), bundle.records)
    standard, findings = applied or bundle.standard, run.body.findings
    if applied:
        findings = tuple(rejudge(finding, run.body.attempts, applied.terms.tolerance) for finding in findings)
    stands = standing(run, standard.terms, records, trust, now)
    attribution = _attribution(run, bundle.main.of(Grading), records, trust)
    complete = any(other.listing.log == run.body.log for other in together)
    checks = (*inspection.checks, attribution, _quorum(stands))
    return Report(
        checks, bundle, signers, attribution.result == "passed", complete, standard, stands, findings
    )


def _attribution(run: Record[Run], grading: Record[Grading] | None, records: Records, trust: Trust) -> Check:
    """A grading's bundle states the run's verdict too, so both must be attributed."""
    parts: list[tuple[Record[Header], Role]] = [(run, "author")]
    if grading:
        parts.append((grading, "grader"))
    said, everyone = [], True
    for record, role in parts:
        signers = records.signers_of(record)
        trusted = trust.as_role(signers, role)
        everyone = everyone and bool(trusted)
        if trusted:
            said.append(
                f"the {record.kind} is attested by {abbreviated(trusted[0])}, whom you trust as {role}"
            )
        elif signers:
            said.append(f"the {record.kind} is attested by {signers[0]}, whom you do not trust as {role}")
        else:
            said.append(f"none of the signers that the {record.kind} names has attested it")
    return Check("attribution", "passed" if everyone else "unchecked", "; ".join(said))


def _quorum(stands: Standing) -> Check:
    agreeing, dissenting = len(stands.operators(agrees=True)), len(stands.operators(agrees=False))
    uncounted = sum(vote.not_counted is not None for vote in stands.votes)
    tally = f"{agreeing} agreeing and {dissenting} dissenting operators, of {stands.quorum} demanded"
    detail = tally + (f"; {counted(uncounted, 'grading')} not counted" if uncounted else "")
    return Check("quorum", "passed" if stands.confirmed else "unchecked", detail)
