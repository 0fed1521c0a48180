"""Answer the reader's three questions of a bundle: is it intact, attributed, and confirmed?"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from reperform.standards.judging import rejudge
from reperform.standards.standard import Standard
from reperform.standards.verdicts import Finding, Verdict, leading_cause
from reperform.verify.bundle import Bundle, Inspection
from reperform.verify.checks.outcome import Check, counted
from reperform.verify.keys import abbreviated
from reperform.verify.records.grading import Grading
from reperform.verify.standing import Standing, standing
from reperform.verify.trust import Role, Trust


@dataclass(frozen=True)
class Report:
    """Nothing is said of a bundle that is not intact, but which check failed."""

    checks: tuple[Check, ...]
    bundle: Bundle | None = None
    signers: tuple[str, ...] = ()
    attributed: bool = False
    run_attributed: bool = False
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
    def complete(self) -> bool:
        return any(check.name == "completeness" and check.result == "passed" for check in self.checks)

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
    role: Role = "grader" if isinstance(bundle.main.body, Grading) else "author"
    signers = bundle.records.signers_of(bundle.main)
    attributed = bool(trust.as_role(signers, role))
    checks = (*inspection.checks, _attribution(signers, trust, role))
    run = bundle.run
    if run is None or bundle.standard is None:
        return Report(checks, bundle, tuple(signers), attributed)
    records = sum((other.records for other in by_run[run.id] if other is not bundle), bundle.records)
    standard = applied or bundle.standard
    findings = run.body.findings
    if applied:
        findings = tuple(rejudge(finding, run.body.attempts, applied.terms.tolerance) for finding in findings)
    stands = standing(run, standard.terms, records, trust, now)
    run_attributed = bool(trust.as_role(records.signers_of(run), "author"))
    checks = (*checks, _quorum(stands))
    return Report(checks, bundle, tuple(signers), attributed, run_attributed, standard, stands, findings)


def _attribution(signers: list[str], trust: Trust, role: Role) -> Check:
    if trusted := trust.as_role(signers, role):
        return Check(
            "attribution", "passed", f"attested by {abbreviated(trusted[0])}, whom you trust as {role}"
        )
    if signers:
        return Check("attribution", "unchecked", f"attested by {signers[0]}, whom you do not trust as {role}")
    return Check("attribution", "unchecked", "none of the signers that it names has attested it")


def _quorum(stands: Standing) -> Check:
    agreeing, dissenting = len(stands.operators(agrees=True)), len(stands.operators(agrees=False))
    uncounted = sum(vote.not_counted is not None for vote in stands.votes)
    tally = f"{agreeing} agreeing and {dissenting} dissenting operators, of {stands.quorum} demanded"
    detail = tally + (f"; {counted(uncounted, 'grading')} not counted" if uncounted else "")
    return Check("quorum", "passed" if stands.confirmed else "unchecked", detail)
