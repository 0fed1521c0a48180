"""What a job's process does on the server's own machine: make the record, and file it exactly once."""

from collections.abc import Sequence
from dataclasses import dataclass

from reperform.jobs.child import Progress
from reperform.jobs.orders import RunOrder
from reperform.jobs.requests import request_for
from reperform.jobs.table import Claim, JobTable
from reperform.jobs.workplace import Workplace
from reperform.ledger.files import locked
from reperform.ledger.history import PastRun, past_run
from reperform.ledger.home import Home
from reperform.ledger.ledger import Ledger
from reperform.ledger.signed_standards import offered_standard
from reperform.runs import pipeline
from reperform.runs.reverify import from_source, reverify
from reperform.standards.errors import ReperformError
from reperform.verify.records.header import Header
from reperform.verify.records.listing import Entry
from reperform.verify.records.provenance import Provenance
from reperform.verify.records.record import Record


@dataclass(frozen=True)
class Outcome:
    run: str
    verdict: str
    cached: bool = False


def carry_out(workplace: Workplace, claim: Claim, progress: Progress) -> Outcome | None:
    """None if it was only to be looked up, and the ledger has no answer."""
    workshop, order = workplace.workshop(progress), claim.order
    ledger = JobsLedger(workshop.home, claim)
    if isinstance(order, RunOrder):
        request = request_for(order, offered_standard(ledger, order.standard), workshop.home)
        answer = (pipeline.look_up if claim.lane == "lookup" else pipeline.run)(workshop, ledger, request)
        return _outcome(answer.run, answer.cached) if answer else None
    return _outcome((from_source if order.afresh else reverify)(workshop, ledger, order.run))


def filed_by(ledger: Ledger, jobs: JobTable, record: str | None) -> Outcome | None:
    """What came of the record that a try said it would file. A try that is filing it now is waited for."""
    if record is None:
        return None
    with locked(jobs.folder / "filing.lock"), ledger.catalog() as catalog:
        return _outcome(past_run(ledger, record)) if catalog.with_id(record) else None


class JobsLedger(Ledger):
    """Says in the job table which record it will file, so that after a crash the log can be asked."""

    def __init__(self, home: Home, claim: Claim) -> None:
        super().__init__(home)
        self._claim = claim

    def file(self, signed: Sequence[Record[Header] | Provenance]) -> list[Entry]:
        jobs = JobTable(self.home)
        with locked(jobs.folder / "filing.lock"):
            if not jobs.update(self._claim, filing=signed[0].id):
                raise ReperformError("the job was cancelled or taken over")
            return super().file(signed)


def _outcome(past: PastRun, cached: bool = False) -> Outcome:
    return Outcome(past.record.id, past.record.body.verdict, cached)
