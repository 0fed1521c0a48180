"""Run the recipe of one's own run again, and file the result as its next revision."""

from reperform.ledger.history import PastRun, past_run, revisable
from reperform.ledger.ledger import Ledger
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.runs.execution import authors_observer, measure
from reperform.runs.rebuild import CannotRebuild, rebuild
from reperform.sandbox.downloads.store import Downloads
from reperform.sandbox.workshop import Workshop
from reperform.standards.errors import InputError
from reperform.standards.verdicts import leading_cause
from reperform.standards.version import VERSION
from reperform.verify.records.run import Run

_AS_BEFORE = (
    "request",
    "source",
    "code",
    "recipe",
    "recipe_digest",
    "repairs",
    "pointer",
    "standard",
    "notes",
    "model",
)


def reverify(workshop: Workshop, ledger: Ledger, name: str) -> PastRun:
    ledger.require_writable()
    latest = revisable(ledger, name)
    run, attachments = latest.record.body, Attachments()
    afresh = f"to start from the source, use `reperform run SOURCE --revises {latest.record.id[:12]}`"
    if run.recipe is None:
        raise InputError(f"{latest.record.title} has no recipe to run again: {run.cause.meaning}", afresh)
    for pin in (pin for pin in run.objects if pin.role != "output"):
        if not ledger.store.holds_intact(pin.digest):
            raise InputError(f"this ledger lacks the {pin.role} of {latest.record.title}", afresh)
        attachments.add(pin.role, ledger.store.path(pin.digest))
    claims = [finding.claim for finding in run.findings]
    with workshop.cache.scratch() as scratch:
        try:
            bench = rebuild(
                workshop, run, ledger.objects, None, run.recipe.limits, Downloads(workshop, None), scratch
            )
        except CannotRebuild as reason:
            raise InputError(f"cannot rebuild {latest.record.title}: {reason}", afresh) from None
        observer = authors_observer(claims[0].id, run.pointer)
        # A claim that the last revision answered must not drop out of sight for want of an answer.
        attempts, findings = measure(
            bench, claims, observer, latest.standard.terms, attachments, keep_unanswered=True
        )
    cause = leading_cause(findings)
    revision = file_new(
        ledger,
        Run,
        attachments,
        Authorship(),
        **{name: getattr(run, name) for name in _AS_BEFORE},
        previous=latest.record.id,
        attempts=tuple(attempts),
        findings=tuple(findings),
        verdict=cause.verdict,
        cause=cause,
        machine=bench.machine,
        tool=VERSION,
    )
    return past_run(ledger, revision.id)
